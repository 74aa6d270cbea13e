"""JSON, JSON Lines and inline records, which may be nested. Numbers stay as they were written."""

import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from evalscope_niah.core.errors import InputError
from evalscope_niah.sources.tables.table import (
    Names,
    SourceTable,
    Unreadable,
    as_rows,
    column_key,
    holds,
    parsed,
    text_of,
)
from evalscope_niah.sources.yaml_text import TOO_DEEP, is_too_deep

_GAP = re.compile(r"[\s\ufeff,]*")
_Fields = dict[str, tuple[str, Any]]
"""By column key, the name and the value."""


def read_json(source: str, text: str, known: Names) -> SourceTable:
    values = list(_values(source, text))
    if len(values) == 1:
        return table_from_value(source, values[0][1], known)
    return _table(source, [(f"line {line}", value) for line, value in values])


def table_from_value(source: str, value: Any, known: Names) -> SourceTable:
    notes: list[str] = []
    return replace(table_from_objects(source, _unwrapped(source, value, known, notes)), notes=notes)


def table_from_objects(source: str, objects: Sequence[Any]) -> SourceTable:
    return _table(source, [(f"record {number}", value) for number, value in enumerate(objects, 1)])


def _table(source: str, placed: list[tuple[str, Any]]) -> SourceTable:
    table = SourceTable(source)
    for place, value in placed:
        if is_too_deep(value):
            raise InputError(f"{source}, {place}: {TOO_DEEP}.")
        if not isinstance(value, Mapping):
            raise InputError(f"{source}, {place}: expected an object with named fields, not {str(value)[:60]!r}.")
        table.add(place, value.items())
    return table


def _values(source: str, text: str) -> Iterator[tuple[int, Any]]:
    """Each top-level value with its line, so one reader serves JSON and JSON Lines under either name."""
    decoder = json.JSONDecoder(
        parse_float=str, parse_int=str, parse_constant=lambda _: None, object_pairs_hook=_object, strict=False
    )
    line, counted, position = 1, 0, 0
    while (gap := _GAP.match(text, position)) and gap.end() < len(text):
        line, counted = line + text.count("\n", counted, gap.end()), gap.end()
        try:
            value, position = decoder.raw_decode(text, gap.end())
        except json.JSONDecodeError as error:
            opened = f" The value begins on line {line}." if error.lineno != line and line > 1 else ""
            raise InputError(
                f"{source}, line {error.lineno}, column {error.colno}: not valid JSON ({error.msg}).{opened}"
            ) from None
        except RecursionError:
            raise InputError(f"{source}, line {line}: {TOO_DEEP}.") from None
        yield line, value


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in pairs:
        differs = name in fields and fields[name] != value
        fields[name] = Unreadable("the field is given twice, with different values.") if differs else value
    return fields


def _unwrapped(source: str, value: Any, known: Names, notes: list[str]) -> Sequence[Any]:
    """The records of a list, of `{"data": [...]}`, of an object of records, or one record by itself."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    lists = [name for name, item in value.items() if isinstance(item, list) and item and isinstance(item[0], dict)]
    own = [column_key(name) for name, item in value.items() if column_key(name) in known.all and isinstance(item, str)]
    if own and (not lists or {"question", "context"} & {*own}):
        return [value]
    if len(lists) > 1:
        if len(wanted := [name for name in lists if holds(value[name], known.leading)]) != 1:
            raise InputError(f"{source} holds several lists of records: {', '.join(lists)}. Save one to its own file.")
        notes.append(f"{source}: of its {len(lists):,} lists only {wanted[0]!r} is read.")
        lists = wanted
    if lists:
        return list(value[lists[0]])
    if value and all(isinstance(item, dict) for item in value.values()):
        if not any(column_key(name) in known.all for name in value):
            return list(value.values())
        rows = dict.fromkeys(row for column in value.values() for row in column)  # As pandas writes a frame.
        return [{name: column.get(row) for name, column in value.items()} for row in rows]
    if value and all(isinstance(item, list) for item in value.values()):
        if len({len(item) for item in value.values()}) > 1:
            raise InputError(f"{source}: its columns {', '.join(value)} differ in length.")
        return [dict(zip(value, row, strict=True)) for row in zip(*value.values(), strict=True)]
    return [value]


def flattened(table: SourceTable, leading: Collection[str], parallel: Collection[str]) -> SourceTable:
    """One record for each question, from data that nests its questions or lists them side by side.

    An inner record has the fields of those around it. The `parallel` columns list values beside the `leading` one.
    """

    def records(place: str, fields: _Fields) -> Iterator[tuple[str, _Fields]]:
        lead = next((key for key in fields if key in leading), None)
        nested = [key for key, (_, value) in fields.items() if holds(value if lead else parsed(value), leading)]
        if lead is not None and lead not in nested:
            yield from side_by_side(place, fields, lead)
        elif len(nested) > 1:
            names = " and ".join(repr(fields[key][0]) for key in nested)
            raise InputError(f"{table.source}, {place}: both {names} hold questions. Remove one.")
        elif nested:
            name, value = fields[nested[0]]
            around = {key: field for key, field in fields.items() if key != nested[0]}
            for number, item in enumerate(as_rows(parsed(value)) or (), 1):
                if not isinstance(item, Mapping):
                    raise InputError(f"{table.source}, {place}, {name} {number}: expected an object with named fields.")
                own = {column_key(inner): (inner, field) for inner, field in item.items()}
                yield from records(f"{place}, {name} {number}", around | own)
        elif not any(value == [] for _, value in fields.values()):
            yield place, fields

    def side_by_side(place: str, fields: _Fields, lead: str) -> Iterator[tuple[str, _Fields]]:
        questions = as_rows(parsed(fields[lead][1]))
        if questions is None:
            yield place, fields
            return
        lists = {key: own for key in fields if key in parallel and (own := as_rows(parsed(fields[key][1]))) is not None}
        if odd := [key for key, values in lists.items() if len(values) != len(questions) != 1]:
            counts = f"{len(questions)} in {fields[lead][0]!r}, but {len(lists[odd[0]])} in {fields[odd[0]][0]!r}"
            raise InputError(f"{table.source}, {place}: the lists differ in length: {counts}.")
        for index, question in enumerate(questions):
            own_values = {
                key: (fields[key][0], values[index]) for key, values in lists.items() if len(values) == len(questions)
            }
            yield f"{place}, item {index + 1}", fields | own_values | {lead: (fields[lead][0], text_of(question))}

    flat = SourceTable(table.source, doubled=table.doubled, notes=table.notes, resolved=table.resolved)
    for record in table.records:
        named = {key: (table.columns[key], value) for key, value in record.values.items()}
        for place, fields in records(record.place, named):
            flat.add(place, fields.values())
    return flat if flat.records else table
