"""The shipped ontologies, read as plain RDF with no help from the reasoner."""

import re
from collections import defaultdict
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

import pytest
from rdflib import OWL, RDF, RDFS, SKOS, Graph, Literal, Namespace, URIRef
from rdflib.plugins.sparql import prepareQuery

ROOT = Path(__file__).parent.parent
MEBN = Namespace("https://w3id.org/maritime-reasoner/mebn#")
MAR = Namespace("https://w3id.org/maritime-reasoner/maritime#")

LIBRARY = sorted([*ROOT.glob("ontology/*.ttl"), *ROOT.glob("fragments/*.ttl")])
MODELS = [*LIBRARY, ROOT / "examples/starter/model.ttl"]
FILES = [*MODELS, ROOT / "examples/starter/world.ttl"]
CATALOGS = [ROOT / folder / "catalog-v001.xml" for folder in ("ontology", "fragments")]
QUERIES = sorted(ROOT.glob("queries/*.rq"))

PROPERTY_KINDS = {OWL.ObjectProperty, OWL.DatatypeProperty, OWL.AnnotationProperty}
KINDS = PROPERTY_KINDS | {OWL.Class, OWL.NamedIndividual, RDFS.Datatype}
BUILT_IN = (str(OWL), str(RDF), str(RDFS), "http://www.w3.org/2001/XMLSchema#")
FUNCTIONS = {MEBN[name] for name in ("probability", "mostLikely", "entropy", "expected", "latest")}
RESERVED = {
    *("all", "and", "any", "cast", "count", "dt", "else", "exp", "false", "forbid", "if", "initially", "latest", "max"),
    *("min", "mix", "noisy_max", "noisy_or", "not", "or", "rest", "same", "t", "table", "then", "true", "uniform"),
}


def each(paths: list[Path]) -> pytest.MarkDecorator:
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.relative_to(ROOT).as_posix())


@cache
def read(path: Path) -> Graph:
    return Graph().parse(path, format="turtle")


def ontology_iri(path: Path) -> URIRef:
    (iri,) = read(path).subjects(RDF.type, OWL.Ontology)
    return iri


def imports(path: Path) -> set[Path]:
    """The files that this one imports, directly or not."""
    files = {ontology_iri(file): file for file in FILES}
    direct = {files[iri] for iri in read(path).objects(None, OWL.imports)}
    return direct.union(*map(imports, direct))


def declared(*paths: Path, kinds: set[URIRef] = KINDS) -> set[URIRef]:
    terms = (term for path in paths for kind in kinds for term in read(path).subjects(RDF.type, kind))
    return {term for term in terms if isinstance(term, URIRef)}


def catalog_entries(path: Path) -> dict[URIRef, Path]:
    entries = ElementTree.parse(path).iter("{urn:oasis:names:tc:entity:xmlns:xml:catalog}uri")
    return {URIRef(entry.attrib["name"]): path.parent / entry.attrib["uri"] for entry in entries}


def named_in(text: str) -> set[URIRef]:
    """The shipped terms that a context, a resident or a query names by prefix."""
    namespaces = {"mar": MAR, "mebn": MEBN, "sosa": Namespace("http://www.w3.org/ns/sosa/")}
    return {namespaces[prefix][name] for prefix, name in re.findall(r"\b(mar|mebn|sosa):(\w+)", text)}


@each(MODELS)
@pytest.mark.parametrize("annotation", [RDFS.label, SKOS.definition], ids=["label", "definition"])
def test_every_term_has_one_label_and_one_definition(path, annotation):
    terms = declared(path) - declared(*imports(path))
    assert terms
    assert {term for term in terms if len(list(read(path).objects(term, annotation))) != 1} == set()


@each(FILES)
def test_every_iri_is_declared_in_the_file_or_its_imports(path):
    closure = {path, *imports(path)}
    known = declared(*closure) | {ontology_iri(file) for file in closure}
    used = {node for triple in read(path) for node in triple if isinstance(node, URIRef)}
    for annotation in (MEBN.context, MEBN.resident):
        used.update(*map(named_in, read(path).objects(None, annotation)))
    assert {iri for iri in used - known if not str(iri).startswith(BUILT_IN)} == set()


def test_no_property_is_of_two_kinds():
    kinds = defaultdict(set)
    for kind in PROPERTY_KINDS:
        for term in declared(*FILES, kinds={kind}):
            kinds[term].add(kind)
    assert {term: found for term, found in kinds.items() if len(found) > 1} == {}


def test_local_names_are_unique_ignoring_case_and_not_reserved():
    terms = defaultdict(set)
    for term in declared(*FILES):
        terms[re.split("[#/]", term)[-1].lower()].add(term)
    assert {name: found for name, found in terms.items() if len(found) > 1 or name in RESERVED} == {}


@each(MODELS)
def test_every_banded_property_has_a_unit(path):
    closure = {path, *imports(path)}
    with_unit = {term for file in closure for term in read(file).subjects(MEBN.unit)}
    assert set(read(path).subjects(MEBN.bands)) <= with_unit


def test_mission_readings_say_how_to_combine_those_of_a_step():
    mission = read(ROOT / "fragments/mission.ttl")
    assert set(mission.subjects(MEBN.bands)) <= set(mission.subjects(MEBN.combine))


def test_threat_readings_keep_the_worst_value_of_a_step():
    threat = read(ROOT / "fragments/threat.ttl")
    for reading in {*threat.subjects(MEBN.bands), MAR.leakAlarm, MAR.faultReported}:
        assert threat.value(reading, MEBN.combine) in (Literal("min"), Literal("max")), reading


@each(CATALOGS)
def test_catalog_entries_point_at_the_ontologies_that_they_name(path):
    for iri, file in catalog_entries(path).items():
        assert file.is_file()
        assert ontology_iri(file) == iri


@each(LIBRARY)
def test_the_catalog_beside_a_file_resolves_it_and_all_its_imports(path):
    needed = {ontology_iri(file) for file in {path, *imports(path)}}
    assert needed <= catalog_entries(path.with_name("catalog-v001.xml")).keys()


@each(QUERIES)
def test_saved_queries_are_described_and_use_declared_terms(path):
    text = path.read_text(encoding="utf-8")
    assert re.match(r"# \S.*\.\n", text)
    prepareQuery(text)
    assert named_in(text) <= declared(*LIBRARY) | FUNCTIONS
