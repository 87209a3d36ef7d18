"""What a table means: its columns become facts in the graph, or raw findings."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from urllib.parse import quote

import numpy as np

from reasoner.graph.documents import Library
from reasoner.graph.readings import Readings, Signature
from reasoner.graph.sheet import Column, Sheet
from reasoner.graph.terms import XSD, iri, is_built_in, literal, plain
from reasoner.graph.times import format_time
from reasoner.graph.units import convert
from reasoner.graph.vocabulary import Names, UnknownName, Vocabulary, expand, loosely
from reasoner.model.arrays import Flags, Floats, Ints, distinct
from reasoner.model.errors import Faults, InputError, listing

ANCHORS = frozenset({"entity", "step", "time", "type", "run"})
DEFAULT_NAMESPACE = "urn:maritime-reasoner:entity#"
TRUTH = dict.fromkeys(["true", "yes", "y", "t", "1"], "true") | dict.fromkeys(["false", "no", "n", "f", "0"], "false")
_SEVERAL = re.compile(r"\s*[;,|]\s*")


@dataclass(frozen=True)
class TableOptions:
    exclude: Collection[str] = ()
    run: str | None = None
    dayfirst: bool | None = None


class Table:
    """A sheet whose columns have been matched with properties."""

    def __init__(
        self,
        sheet: Sheet,
        vocabulary: Vocabulary,
        library: Library,
        signatures: Mapping[str, Signature],
        options: TableOptions,
        faults: Faults,
    ) -> None:
        self._sheet, self._vocabulary, self._library, self._graph = sheet, vocabulary, library, vocabulary.graph
        self._signatures, self._options, self._faults = signatures, options, faults
        self._keys: dict[str, Column] = {}
        self._findings: list[tuple[str, Column]] = []
        self.facts: list[tuple[str, Column]] = []
        random, excluded = Names(signatures, "property"), set(map(loosely, options.exclude))
        for column in sheet.columns:
            key = loosely(column.name)
            with faults.collect():
                if key in excluded:
                    continue
                if key == "type":
                    self.facts.append((iri("rdf:type"), column))
                elif key in ANCHORS or re.fullmatch(r"entity[1-9]", key):
                    self._keys["entity" if key == "entity1" else key] = column
                else:
                    name = self._property(column, random)
                    (self._findings if name in signatures else self.facts).append((name, column))
        self._rows = self._chosen_run()

    def _property(self, column: Column, random: Names) -> str:
        prefixes, names = self._graph.prefixes, self._vocabulary.properties
        home, built_in = prefixes.get("", ""), {"label": iri("rdfs:label"), "comment": iri("rdfs:comment")}
        try:
            return (
                random.get(column.name, prefixes, home)
                or names.get(column.name, prefixes, home)
                or random.get(column.name, prefixes, home, loose=True)
                or built_in.get(loosely(column.name).removeprefix("rdfs:"))
                or names.find(column.name, prefixes, home, loose=True)
            )
        except UnknownName as error:
            remedy = f"To leave it out, use --exclude '{column.name}' (exclude= in Python)"
            raise InputError(f"{self._sheet.source}: the column {str(error).rstrip('?')}. {remedy}") from None

    def _chosen_run(self) -> Flags:
        runs, wanted = self._keys.get("run"), self._options.run
        if runs is None or (wanted is None and len(runs.values) <= 1):
            return np.ones(len(self._sheet.lines), bool)
        if wanted not in runs.values:
            problem = "holds separate runs" if wanted is None else f"has no run {wanted}"
            raise InputError(
                f"{self._sheet.source} {problem}. Choose one of {listing(runs.values, 'or')} "
                "with --run (run= in Python)"
            )
        return (runs.codes == runs.values.index(wanted)) | (runs.codes < 0)

    def _place(self, column: Column, code: int) -> str:
        return f"{self._sheet.place(int(np.argmax(column.codes == code)))}, column {column.name}"

    def _filled(self, column: Column, *keys: str) -> Ints:
        """The rows with a value in this column, each of which must also have the keys."""
        rows = np.flatnonzero(self._rows & (column.codes >= 0))
        for key in keys if len(rows) else ():
            if key not in self._keys:
                raise InputError(f"{self._sheet.source}: the column {column.name} needs a column {key}")
            for row in rows[self._keys[key].codes[rows] < 0][:1]:
                raise InputError(f"{self._sheet.place(row)}: there is a value for {column.name}, but no {key}")
        return rows

    def _entity(self, name: str, column: Column, code: int, created: dict[str, str] | None = None) -> str:
        """The entity with this name. Given `created`, an unknown name makes a new one."""
        names, prefixes = self._vocabulary.entities, self._graph.prefixes
        try:
            if created is None:
                return names.find(name, prefixes, loose=True)
            if known := names.get(name, prefixes, loose=True):
                return known
        except UnknownName as error:
            raise InputError(f"{self._place(column, code)}: {error}") from None
        full = expand(name, prefixes)
        if full and not re.fullmatch(r'<[A-Za-z][\w+.-]*:[^<>"{}|^`\\\x00-\x20]*>', full):
            raise InputError(f"{self._place(column, code)}: {name} is not a valid IRI")
        local = re.sub(r"[^\w.~-]", lambda match: quote(match[0]), name)
        return full or created.setdefault(name.casefold(), f"<{prefixes.setdefault('', DEFAULT_NAMESPACE)}{local}>")

    def add_facts(self) -> None:
        created: dict[str, str] = {}
        triples: list[tuple[str, str, str]] = []
        subjects: dict[int, str] = {}
        for name, column in self.facts:
            with self._faults.collect():
                rows = self._filled(column, "entity")
                if not len(rows):
                    continue
                entity = self._keys["entity"]
                rows = rows[distinct(entity.codes[rows], column.codes[rows])[0]]
                for code in np.unique(entity.codes[rows]).tolist():
                    if code not in subjects:
                        subjects[code] = self._entity(entity.values[code], entity, code, created)
                values = self._fact_values(name, column, created)
                pairs = zip(entity.codes[rows].tolist(), column.codes[rows].tolist(), strict=True)
                triples += [(subjects[subject], name, term) for subject, code in pairs for term in values[code]]
        try:
            self._graph.add(triples)
        except SyntaxError as error:
            raise InputError(f"{self._sheet.source}: a name cannot be made an IRI: {error.msg}") from None
        if triples:
            linked = (term for _, name, term in triples if name in self._vocabulary.object_properties)
            self._vocabulary.entities.extend({*subjects.values(), *linked})

    def _fact_values(self, name: str, column: Column, created: dict[str, str]) -> list[list[str]]:
        """The terms that each distinct cell stands for."""
        if name != iri("rdf:type") and name not in self._vocabulary.object_properties:
            return [[term] for term in self._literals(name, column)]
        values: list[list[str]] = []
        for code, cell in enumerate(column.values):
            values.append([])
            for part in filter(None, _SEVERAL.split(cell)):
                with self._faults.collect():
                    is_type = name == iri("rdf:type")
                    values[-1].append(
                        self._class(part, column, code) if is_type else self._entity(part, column, code, created)
                    )
        return values

    def _class(self, name: str, column: Column, code: int) -> str:
        prefixes = self._graph.prefixes
        try:
            return self._vocabulary.classes.find(name, prefixes, prefixes.get("", ""), loose=True)
        except UnknownName as error:
            raise InputError(f"{self._place(column, code)}: {error}") from None

    def _literals(self, name: str, column: Column) -> list[str]:
        kind = next((plain(kind) for kind in self._vocabulary.ranges_of(name) if kind.startswith(f"<{XSD}")), "")
        unit = self._library.unit_of(name)
        if is_built_in(name) or kind in ("string", "anyURI", "token", "date", "duration"):
            suffix = f"^^<{XSD}{kind}>" if kind else ""
            return [literal(cell) + suffix for cell in column.values]
        if kind.startswith("dateTime"):
            times = self._sheet.seconds(column, self._options.dayfirst)
            return [f'"{format_time(time)}"^^<{XSD}dateTime>' for time in times.tolist()]
        numbers = np.full(len(column.values), np.nan) if kind == "boolean" else self._sheet.numbers(column)
        if column.unit:
            numbers = in_unit(numbers, column.unit, unit, f"{self._sheet.source}, column {column.name}")
        terms = []
        for code, (cell, value) in enumerate(zip(column.values, numbers.tolist(), strict=True)):
            if value == value:
                digits = np.format_float_positional(value, trim="-")
                terms.append(f'"{value!r}"^^<{XSD}{kind}>' if kind in ("double", "float") else digits)
            elif cell.lower() in (TRUTH if kind == "boolean" else () if kind else ("true", "false")):
                terms.append(TRUTH[cell.lower()])
            elif kind or unit:
                wanted = "true or false" if kind == "boolean" else "a number"
                raise InputError(f"{self._place(column, code)}: '{cell}' is not {wanted}")
            else:
                terms.append(literal(cell))
        return terms

    def readings(self) -> Iterator[Readings]:
        steps = seconds = None
        if (step := self._keys.get("step")) and self._findings:
            numbers = self._sheet.numbers(step)
            for code in np.flatnonzero(np.isnan(numbers))[:1]:
                raise InputError(f"{self._place(step, code)}: '{step.values[code]}' is not a step number")
            steps = _by_row(numbers, step)
        if (time := self._keys.get("time")) and self._findings:
            seconds = _by_row(self._sheet.seconds(time, self._options.dayfirst), time)
        known: dict[str, Ints] = {}
        for name, column in self._findings:
            with self._faults.collect():
                readings = self._column_readings(name, column, known)
                rows = self._filled(column)
                readings.steps = None if steps is None else steps[rows]
                readings.seconds = None if seconds is None else seconds[rows]
                if len(rows):
                    yield readings

    def _column_readings(self, name: str, column: Column, known: dict[str, Ints]) -> Readings:
        signature = self._signatures[name]
        names_the_other = signature.is_relation and "entity2" not in self._keys
        keys = ["entity", *(f"entity{n}" for n in range(2, 10))][: signature.arity - names_the_other]
        rows = self._filled(column, *keys)
        entities = [self._entities(self._keys[key], rows, known) for key in keys if len(rows)]

        def place(row: int) -> str:
            return self._sheet.place(rows[row])

        if names_the_other:
            entities.append(self._entities(column, rows, known))
            return Readings(name, entities, ["true"], np.array([np.nan]), np.zeros(len(rows), np.int64), place)
        numbers = self._sheet.numbers(column)
        return Readings(name, entities, column.values, numbers, column.codes[rows], place, unit=column.unit)

    def _entities(self, column: Column, rows: Ints, known: dict[str, Ints]) -> Ints:
        """The numbered entities that a column names in these rows. `known` saves looking a name up twice."""
        terms = known.setdefault(column.name, np.full(len(column.values), -1))
        codes, faults = np.unique(column.codes[rows]), Faults()
        codes, found = codes[terms[codes] < 0], []
        for code in codes.tolist():
            try:
                found.append(self._entity(column.values[code], column, code))
            except InputError as error:
                faults.add(error)
                if len(faults.errors) == Faults.SHOWN:
                    break
        faults.raise_any()
        terms[codes] = self._graph.terms.number(found)
        return terms[column.codes[rows]]


def in_unit(numbers: Floats, given: str, wanted: str, place: str) -> Floats:
    """Numbers that declare a unit, in the unit of their property."""
    if not wanted:
        raise InputError(f"{place}: the values are in {given}, but the property has no mebn:unit to convert them to")
    try:
        return convert(numbers, given, wanted)
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def _by_row(values: Floats, column: Column) -> Floats:
    return np.append(values, np.nan)[column.codes]
