"""From a sheet's or a delimited file's rows to a table: finding the header, and checking rows against it."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

from evalscope_niah.core.errors import InputError
from evalscope_niah.sources.tables.table import SourceTable, column_key

Rows = Sequence[tuple[str, Sequence[Any]]]
"""Each row's place and its cells."""
SEARCHED_ROWS = 50


def is_empty(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def known_names(cells: Sequence[Any], known: Collection[str]) -> int:
    return len({column_key(cell) for cell in cells if isinstance(cell, str) and len(cell) < 80} & set(known))


def find_header(rows: Rows, known: Collection[str]) -> int:
    """The row with the most known column names, else the first that is as wide as rows usually are."""
    top = [cells for _, cells in rows[:SEARCHED_ROWS]]
    widths = [sum(not is_empty(cell) for cell in cells) for cells in top]
    usual = max(Counter(widths).items(), key=lambda width: (width[1], width[0]))[0]
    first_full = next(index for index, width in enumerate(widths) if width >= usual)
    names = [known_names(cells, known) for cells in top]
    best = names.index(max(names))
    # One known word is weak evidence: it may be a title, or a value such as the label "question".
    return best if names[best] > 1 or (names[best] and widths[best] >= usual and best <= first_full + 1) else first_full


def table_from_rows(source: str, rows: Rows, known: Collection[str]) -> SourceTable:
    rows = [row for row in rows if not all(map(is_empty, row[1]))]
    table = SourceTable(source)
    if not rows:
        return table
    at = find_header(rows, known)
    header_place, header = rows[at]
    names = [f"(column {number})" if is_empty(name) else name for number, name in enumerate(header, 1)]
    width = max(number for number, name in enumerate(header, 1) if not is_empty(name))
    if at:
        table.notes.append(f"{source}: the header is in {header_place}; the {at} row(s) of text above it are not read.")
    first_key = column_key(header[width - 1])
    for place, cells in rows[at + 1 :]:
        if extra := [cell for cell in cells[width:] if not is_empty(cell)]:
            raise InputError(
                f"{source}, {place}: {str(extra[0])[:40]!r} lies beyond the header's last column, "
                f"{str(header[width - 1]).strip()!r}. Give its column a name, or quote a cell that holds the delimiter."
            )
        if len(cells) >= width and column_key(str(cells[width - 1])[:80]) == first_key and _same(cells, header, width):
            table.notes.append(f"{source}, {place} repeats the header and is not read.")
        else:
            table.add(place, zip(names[:width], [*cells, *[None] * width], strict=False))
    return table


def _same(cells: Sequence[Any], header: Sequence[Any], width: int) -> bool:
    return list(map(column_key, cells[:width])) == list(map(column_key, header[:width]))
