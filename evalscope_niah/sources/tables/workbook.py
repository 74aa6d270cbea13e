"""Excel workbooks, with each cell read as the text that the sheet shows."""

import re
import warnings
from collections.abc import Collection
from datetime import datetime, time
from pathlib import Path
from typing import Any

from evalscope_niah.core.errors import InputError, suggest
from evalscope_niah.sources.tables.header import SEARCHED_ROWS, is_empty, known_names, table_from_rows
from evalscope_niah.sources.tables.table import Table, Unreadable


def read_workbook(path: Path, sheet: str | None, known: Collection[str]) -> Table:
    import openpyxl

    try:
        with path.open("rb") as file, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            book = openpyxl.load_workbook(file, data_only=True)
    except Exception as error:
        raise InputError(f"{path} is not an xlsx workbook that can be opened ({error}).") from None
    if sheet is not None and sheet not in book.sheetnames:
        raise InputError(f"task_args.sheet: {path} has no sheet {sheet!r}. {suggest(sheet, book.sheetnames)}")
    chosen = book[sheet] if sheet is not None else _data_sheet(path, book, known)
    grid = [[_shown(cell) for cell in row] for row in chosen.iter_rows(min_row=1, min_col=1)]
    for merged in chosen.merged_cells.ranges:  # One context beside several questions.
        for row in grid[merged.min_row : merged.max_row]:
            row[merged.min_col - 1] = grid[merged.min_row - 1][merged.min_col - 1]
    source = f"{path} (sheet {chosen.title!r})" if len(book.worksheets) > 1 else str(path)
    return table_from_rows(source, [(f"row {number}", cells) for number, cells in enumerate(grid, 1)], known)


def _data_sheet(path: Path, book: Any, known: Collection[str]) -> Any:
    fits = {}
    for sheet in book.worksheets:
        top = list(sheet.iter_rows(max_row=min(SEARCHED_ROWS, sheet.max_row), values_only=True))
        if sheet.sheet_state == "visible" and not all(is_empty(cell) for row in top for cell in row):
            fits[sheet.title] = min(2, max(known_names(row, known) for row in top))
    best = [title for title, fit in fits.items() if fit == max(fits.values())]
    if len(best) > 1:
        raise InputError(f"{path} has several sheets with data: {', '.join(best)}. Choose one with task_args.sheet.")
    return book[best[0]] if best else book.worksheets[0]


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
