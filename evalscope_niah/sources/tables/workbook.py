"""Excel workbooks, with each cell read as the text that the sheet shows."""

import io
import re
import warnings
from collections.abc import Collection, Iterator
from datetime import datetime, time
from itertools import islice
from typing import Any

from evalscope_niah.core.errors import InputError, suggest
from evalscope_niah.core.sources import FileFormat
from evalscope_niah.sources.tables.header import SEARCHED_ROWS, is_empty, known_names, table_from_rows
from evalscope_niah.sources.tables.table import SourceTable, Unreadable

_MOST_CELLS = 5_000_000
_MERGED = re.compile(rb"""<(?:\w+:)?mergeCell\s[^>]*?ref=["']([A-Z]+\d+:[A-Z]+\d+)""")
Grid = dict[int, list[Any]]
"""By their numbers, the rows that hold a value, each up to its last one."""


def read_workbook(path: str, data: bytes, sheet: str | None, known: Collection[str], found: FileFormat) -> SourceTable:
    import openpyxl

    try:
        with io.BytesIO(data) as file, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            # The other mode makes every cell up to the last one that has a format, which may be millions.
            book = openpyxl.load_workbook(file, data_only=True, read_only=True)
            if sheet is not None and sheet not in book.sheetnames:
                raise InputError(f"task_args.sheet: {path} has no sheet {sheet!r}. {suggest(sheet, book.sheetnames)}")
            named = found.sheet if sheet is None else sheet
            chosen = _data_sheet(path, book, known) if named is None else book[named]
            found.sheet = chosen.title
            grid = _grid(path, chosen)
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{path} is not an xlsx workbook that can be opened ({error}).") from None
    source = f"{path} (sheet {chosen.title!r})" if len(book.worksheets) > 1 else path
    return table_from_rows(source, [(f"row {number}", grid[number]) for number in sorted(grid)], known)


def _data_sheet(path: str, book: Any, known: Collection[str]) -> Any:
    fits = {}
    for sheet in book.worksheets:
        top = list(islice(_rows(sheet), SEARCHED_ROWS))
        if sheet.sheet_state == "visible" and not all(is_empty(cell) for row in top for cell in row):
            fits[sheet.title] = min(2, max(known_names(row, known) for row in top))
    best = [title for title, fit in fits.items() if fit == max(fits.values())]
    if len(best) > 1:
        raise InputError(f"{path} has several sheets with data: {', '.join(best)}. Choose one with task_args.sheet.")
    return book[best[0]] if best else book.worksheets[0]


def _rows(sheet: Any) -> Iterator[list[Any]]:
    sheet.reset_dimensions()  # The size that a sheet states may be far too large, or too small.
    for row in sheet.iter_rows():
        last = max((cell.column for cell in row if cell.value is not None), default=0)
        yield [_shown(cell) for cell in row[:last]]


def _grid(path: str, sheet: Any) -> Grid:
    from openpyxl.utils import range_boundaries

    grid: Grid = {}
    cells = 0

    def count(more: int) -> None:
        nonlocal cells
        cells += more
        if cells > _MOST_CELLS:
            raise InputError(f"{path}: the sheet's data spans more than {_MOST_CELLS:,} cells, which is the limit.")

    for number, row in enumerate(_rows(sheet), 1):
        count(len(row))
        if row:
            grid[number] = row
    with sheet._get_source() as xml:  # In this mode openpyxl does not tell which cells are merged.
        merged = [range_boundaries(found.decode()) for found in _MERGED.findall(xml.read())]
    for left, top, right, bottom in merged:
        if len(grid.get(top, ())) < left or grid[top][left - 1] is None:
            continue
        count((bottom - top) * right)
        # One context beside several questions belongs to each. What a merge has covered is not shown.
        shown = [grid[top][left - 1], *[None] * (right - left)]
        for number in range(top, bottom + 1):
            row = grid.setdefault(number, [])
            row += [None] * (right - len(row))
            row[left - 1 : right] = shown
    return grid


def _shown(cell: Any) -> str | Unreadable | None:
    value = cell.value
    if cell.data_type == "e":
        return Unreadable(f"the cell holds the Excel error {value}. If that is meant as text, format it as text.")
    if value is None or isinstance(value, str):
        return value and re.sub("_x000D_\n?", "\n", value)
    if isinstance(value, datetime):
        return value.date().isoformat() if value.time() == time() else value.isoformat(" ")
    if isinstance(value, time):
        return value.isoformat("auto" if value.second else "minutes")
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    shape = cell.number_format
    if re.fullmatch("0{2,}", shape):
        return f"{value:0{len(shape)}.0f}"
    percent = "%" if re.fullmatch(r"[#,0.]+%", shape) else ""
    value *= 100 if percent else 1
    if decimals := re.search(r"0\.(0+)(?![#0E])", shape):
        return f"{value:.{len(decimals[1])}f}{percent}"
    return f"{value if isinstance(value, int) else format(value, '.15g')}{percent}"
