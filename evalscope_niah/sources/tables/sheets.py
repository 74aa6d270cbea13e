"""Tables that come as rows under a header: delimited text and Excel workbooks."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime, time
from itertools import islice
from typing import Any

from evalscope_niah.core.errors import InputError, suggest
from evalscope_niah.core.sources import FileFormat
from evalscope_niah.sources.tables.table import SourceTable, Unreadable, column_key

_DELIMITERS = ",;\t|，"
_EXCEL_TEXT = re.compile(r'="(.*)"')
_MOST_CELLS = 5_000_000
_MERGED = re.compile(rb"""<(?:\w+:)?mergeCell\s[^>]*?ref=["']([A-Z]+\d+:[A-Z]+\d+)""")
_Grid = dict[int, list[Any]]
"""By their numbers, the rows that hold a value, each up to its last one."""
_Rows = Sequence[tuple[str, Sequence[Any]]]
"""Each row's place and its cells."""
_SEARCHED_ROWS = 50


def read_delimited(
    source: str, text: str, delimiter: str | None, known: Collection[str], found: FileFormat
) -> SourceTable:
    """CSV and TSV. Every cell stays text, so `007`, `NA` and `1,5` are what they say."""
    csv.field_size_limit(max(csv.field_size_limit(), min(len(text) + 1, 2**31 - 1)))
    if declared := re.match(r'"?sep=(.)"?[,;\t]*\n', text, re.IGNORECASE):
        delimiter, text = delimiter or declared[1], "\n" + text[declared.end() :]
    delimiter = delimiter or found.delimiter or max(_DELIMITERS, key=lambda each: _fitness(text, each, known))
    found.delimiter = delimiter
    try:
        rows = list(_text_rows(source, text, delimiter))
    except InputError:
        # Programs that write TSV often do not quote at all, and people leave a space after a closing quote.
        if delimiter == "\t" and len({line.count("\t") for line in text.split("\n") if line.strip()}) == 1:
            rows = list(_text_rows(source, text, delimiter, quoted=False))
        else:
            rows = list(_text_rows(source, re.sub(f'" +(?={re.escape(delimiter)}|\n|$)', '"', text), delimiter))
    return _table_from_rows(source, rows, known)


def _fitness(text: str, delimiter: str, known: Collection[str]) -> tuple[int, bool, float]:
    """How many known names the header shows, whether it has several columns, and how many rows agree with it."""
    parsed = csv.reader(io.StringIO(text[:2_000_000]), delimiter=delimiter, skipinitialspace=True)
    rows = list(islice((("", cells) for cells in parsed if not all(map(_is_empty, cells))), _SEARCHED_ROWS))
    if not rows:
        return 0, False, 0
    at = _find_header(rows, known)
    header = rows[at][1]
    agreeing = sum(len(cells) == len(header) for _, cells in rows[at:]) / len(rows)
    return _known_names(header, known), len(header) > 1, agreeing


def _text_rows(source: str, text: str, delimiter: str, quoted: bool = True) -> Iterator[tuple[str, list[str]]]:
    reader = csv.reader(
        io.StringIO(text),
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    number = line = 1

    def place() -> str:
        return f"row {number}" if line == number else f"row {number} (line {line})"

    try:
        for cells in reader:
            yield place(), [_EXCEL_TEXT.sub(r"\1", cell) if cell.startswith('="') else cell for cell in cells]
            number, line = number + 1, reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f'{source}, {place()}: a quoted cell is not closed properly ({error}). Write a quote inside one as "".'
        ) from None


def read_workbook(path: str, data: bytes, sheet: str | None, known: Collection[str], found: FileFormat) -> SourceTable:
    """One sheet of an Excel workbook, with each cell read as the text that the sheet shows."""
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
    return _table_from_rows(source, [(f"row {number}", grid[number]) for number in sorted(grid)], known)


def _data_sheet(path: str, book: Any, known: Collection[str]) -> Any:
    fits = {}
    for sheet in book.worksheets:
        top = list(islice(_sheet_rows(sheet), _SEARCHED_ROWS))
        if sheet.sheet_state == "visible" and not all(_is_empty(cell) for row in top for cell in row):
            fits[sheet.title] = min(2, max(_known_names(row, known) for row in top))
    best = [title for title, fit in fits.items() if fit == max(fits.values())]
    if len(best) > 1:
        raise InputError(f"{path} has several sheets with data: {', '.join(best)}. Choose one with task_args.sheet.")
    return book[best[0]] if best else book.worksheets[0]


def _sheet_rows(sheet: Any) -> Iterator[list[Any]]:
    sheet.reset_dimensions()  # The size that a sheet states may be far too large, or too small.
    for row in sheet.iter_rows():
        last = max((cell.column for cell in row if cell.value is not None), default=0)
        yield [_shown(cell) for cell in row[:last]]


def _grid(path: str, sheet: Any) -> _Grid:
    from openpyxl.utils import range_boundaries

    grid: _Grid = {}
    cells = 0

    def count(more: int) -> None:
        nonlocal cells
        cells += more
        if cells > _MOST_CELLS:
            raise InputError(f"{path}: the sheet's data spans more than {_MOST_CELLS:,} cells, which is the limit.")

    for number, row in enumerate(_sheet_rows(sheet), 1):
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


def _is_empty(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def _known_names(cells: Sequence[Any], known: Collection[str]) -> int:
    return len({column_key(cell) for cell in cells if isinstance(cell, str) and len(cell) < 80} & set(known))


def _find_header(rows: _Rows, known: Collection[str]) -> int:
    """The row with the most known column names, else the first that is as wide as rows usually are."""
    top = [cells for _, cells in rows[:_SEARCHED_ROWS]]
    widths = [sum(not _is_empty(cell) for cell in cells) for cells in top]
    usual = max(Counter(widths).items(), key=lambda width: (width[1], width[0]))[0]
    first_full = next(index for index, width in enumerate(widths) if width >= usual)
    names = [_known_names(cells, known) for cells in top]
    best = names.index(max(names))
    # One known word is weak evidence: it may be a title, or a value such as the label "question".
    return best if names[best] > 1 or (names[best] and widths[best] >= usual and best <= first_full + 1) else first_full


def _table_from_rows(source: str, rows: _Rows, known: Collection[str]) -> SourceTable:
    rows = [row for row in rows if not all(map(_is_empty, row[1]))]
    table = SourceTable(source)
    if not rows:
        return table
    at = _find_header(rows, known)
    header_place, header = rows[at]
    names = [f"(column {number})" if _is_empty(name) else name for number, name in enumerate(header, 1)]
    width = max(number for number, name in enumerate(header, 1) if not _is_empty(name))
    if at:
        table.notes.append(f"{source}: the header is in {header_place}; the {at} row(s) of text above it are not read.")
    keys = list(map(column_key, header[:width]))
    for place, cells in rows[at + 1 :]:
        if extra := [cell for cell in cells[width:] if not _is_empty(cell)]:
            raise InputError(
                f"{source}, {place}: {str(extra[0])[:40]!r} lies beyond the header's last column, "
                f"{str(header[width - 1]).strip()!r}. Give its column a name, or quote a cell that holds the delimiter."
            )
        # Cells may be long, so the start of one is compared before all are.
        may_be_the_header = len(cells) >= width and column_key(str(cells[width - 1])[:80]) == keys[-1]
        if may_be_the_header and list(map(column_key, cells[:width])) == keys:
            table.notes.append(f"{source}, {place} repeats the header and is not read.")
        else:
            table.add(place, zip(names[:width], [*cells, *[None] * width], strict=False))
    return table
