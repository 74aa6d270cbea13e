"""One record for each question, from data that nests its questions or lists them side by side."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from evalscope_niah.core.errors import InputError
from evalscope_niah.sources.tables.table import SourceTable, as_rows, column_key, holds, parsed, text_of

Fields = dict[str, tuple[str, Any]]
"""By column key, the name and the value."""


def flattened(table: SourceTable, leading: Collection[str], parallel: Collection[str]) -> SourceTable:
    """An inner record has the fields of those around it. The `parallel` columns list values beside `leading`."""

    def records(place: str, fields: Fields) -> Iterator[tuple[str, Fields]]:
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

    def side_by_side(place: str, fields: Fields, lead: str) -> Iterator[tuple[str, Fields]]:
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
