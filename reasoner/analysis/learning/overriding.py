"""Learned parameters as an ontology of overriding MFrags. Only numbers change: the layout and the comments stay."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from hashlib import sha256
from itertools import count

from reasoner.analysis.learning.beliefs import Beliefs
from reasoner.analysis.learning.residents import TALLY, Parameter, Parameters, untallied, without_cases
from reasoner.analysis.parameters import sites
from reasoner.graph.documents import Library
from reasoner.graph.terms import MEBN, NUMBER, PREFIXES, iri, is_iri, literal
from reasoner.grounding.labels import Labels
from reasoner.grounding.world import World
from reasoner.language import syntax as s
from reasoner.language.grammar import IRI
from reasoner.language.theory import Fragment, Resident
from reasoner.model.arrays import Flags

_UNREAD = re.compile(rf"{IRI}|#[^\r\n]*")
_CASES = re.compile(rf"\s*@\s*{NUMBER}")
_SMALLEST_REST = 0.01  # below this, the rounding of the others would show in it


def as_turtle(
    world: World, library: Library, parameters: Parameters, beliefs: Beliefs, is_learned: Flags, comment: str
) -> str:
    """An MFrag for each one with a learned parameter. It lies in the same namespace, so its names mean the same."""
    labels, of_resident = Labels(world), defaultdict[Resident, list[int]](list)
    for i, parameter in enumerate(parameters):
        of_resident[parameter.resident].append(i)
    learned: dict[Fragment, list[str]] = defaultdict(list)
    for resident, numbers in of_resident.items():
        if is_learned[numbers].any():
            learned[resident.fragment].append(_rewritten(resident, labels, parameters, numbers, beliefs))
    parts, taken, mentioned = [], {fragment.term for fragment in world.theory.fragments}, set[str]()
    for fragment, residents in learned.items():
        stem = re.sub(r"_learned\d*$", "", fragment.term[:-1])
        term = next(name for n in count(1) if (name := f"{stem}_learned{n if n > 1 else ''}>") not in taken)
        taken.add(term)
        lines = [
            f"{term} a owl:NamedIndividual, mebn:MFrag",
            f"rdfs:label {literal(labels[fragment.term].removesuffix(', learned') + ', learned')}",
            f"mebn:overrides {fragment.term}",
            *(f"mebn:partOf {theory}" for theory in fragment.theories if is_iri(theory)),
            *(f"mebn:context {_quoted(text)}" for text in [fragment.context.source.text] if text),
            *(f"mebn:resident {_quoted(text)}" for text in residents),
        ]
        parts.append(" ;\n    ".join(lines) + " .")
        # What overrode the original in special cases must override its replacement too.
        special = [other.term for other in world.theory.fragments if fragment.term in other.overrides]
        # It is declared again, or a save in Manchester syntax would drop the annotation.
        parts += [f"{other} a owl:NamedIndividual ; mebn:overrides {term} ." for other in special]
        mentioned |= {fragment.term, *special}
    body = "\n\n".join(parts)
    header = [
        f"<urn:maritime-reasoner:learned:{sha256(body.encode()).hexdigest()[:16]}> a owl:Ontology",
        f"rdfs:comment {literal(comment)}",
        *(f"owl:imports {address}" for address in sorted(_imports(library, mentioned))),
    ]
    prefixes = "\n".join(f"@prefix {prefix}: <{PREFIXES[prefix]}> ." for prefix in ("mebn", "owl", "rdfs"))
    return "\n\n".join([prefixes, " ;\n    ".join(header) + " .", body]) + "\n"


def _imports(library: Library, fragments: set[str]) -> set[str]:
    """The ontologies that declare some MFrags, and that of the language."""
    homes = {library.stated_in.get((term, iri("rdf:type"), iri("mebn:MFrag"))) for term in fragments}
    return {f"<{MEBN[:-1]}>"} | {
        subject
        for (subject, _, kind), document in library.stated_in.items()
        if kind == iri("owl:Ontology") and document in homes and is_iri(subject)
    }


def _quoted(text: str) -> str:
    return '"""' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\r", "\\r") + '"""'


def _rewritten(resident: Resident, labels: Labels, parameters: Parameters, numbers: list[int], beliefs: Beliefs) -> str:
    text = resident.source.text
    bare = _UNREAD.sub(lambda match: ("_" if match[0][0] == "<" else " ") * len(match[0]), text)
    edits = [edit for i in numbers for edit in _edits(bare, parameters[i], beliefs, beliefs.cases[i])]
    for start, end, new in sorted(edits, reverse=True):
        text = text[:start] + new + text[end:]
    cases = {parameters[i].site.node.at: beliefs.cases[i] for i in numbers}
    places = without_cases(list(sites(resident, labels)))
    if not cases.keys() & places:
        return text
    return f"{untallied(text).rstrip()}\n        {TALLY} {' '.join(f'{cases.get(at, 0):.8g}' for at in places)}"


def _edits(bare: str, parameter: Parameter, beliefs: Beliefs, cases: float) -> Iterator[tuple[int, int, str]]:
    node = parameter.site.node
    weights = node.weights if isinstance(node, s.Row | s.Mix) else (node,)
    for weight, value in zip(weights, parameter.within(beliefs.values).tolist(), strict=False):
        if isinstance(weight, s.Number) or value < _SMALLEST_REST:
            yield weight.at, _end(bare, weight.at), _digits(value)
    if isinstance(node, s.Row):
        end = bare.index("]", weights[-1].at) + 1
        stated = _CASES.match(bare, end)
        yield end, stated.end() if stated else end, f" @ {cases:.8g}"


def _end(bare: str, start: int) -> int:
    """Where a weight ends, which may be arithmetic on numbers."""
    depth, at = 0, start
    while depth or bare[at] not in ",:;])":
        depth, at = depth + (bare[at] == "(") - (bare[at] == ")"), at + 1
    return start + len(bare[start:at].rstrip())


def _digits(value: float) -> str:
    """Six digits of the value and of its complement, so that neither becomes a zero, which would stay fixed."""
    return f"{value:.{6 + int(-math.log10(max(1 - value, 1e-11)))}g}"
