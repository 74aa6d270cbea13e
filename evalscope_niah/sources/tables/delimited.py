"""CSV and TSV. Every cell stays text, so `007`, `NA` and `1,5` are what they say."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from itertools import islice

from evalscope_niah.core.errors import InputError
from evalscope_niah.core.sources import FileFormat
from evalscope_niah.sources.tables.header import SEARCHED_ROWS, find_header, is_empty, known_names, table_from_rows
from evalscope_niah.sources.tables.table import SourceTable

_DELIMITERS = ",;\t|，"
_EXCEL_TEXT = re.compile(r'="(.*)"')


def read_delimited(
    source: str, text: str, delimiter: str | None, known: Collection[str], found: FileFormat
) -> SourceTable:
    csv.field_size_limit(max(csv.field_size_limit(), min(len(text) + 1, 2**31 - 1)))
    if declared := re.match(r'"?sep=(.)"?[,;\t]*\n', text, re.IGNORECASE):
        delimiter, text = delimiter or declared[1], "\n" + text[declared.end() :]
    delimiter = delimiter or found.delimiter or max(_DELIMITERS, key=lambda each: _fitness(text, each, known))
    found.delimiter = delimiter
    try:
        rows = list(_rows(source, text, delimiter))
    except InputError:
        # Programs that write TSV often do not quote at all, and people leave a space after a closing quote.
        if delimiter == "\t" and len({line.count("\t") for line in text.split("\n") if line.strip()}) == 1:
            rows = list(_rows(source, text, delimiter, quoted=False))
        else:
            rows = list(_rows(source, re.sub(f'" +(?={re.escape(delimiter)}|\n|$)', '"', text), delimiter))
    return table_from_rows(source, rows, known)


def _fitness(text: str, delimiter: str, known: Collection[str]) -> tuple[int, bool, float]:
    """How many known names the header shows, whether it has several columns, and how many rows agree with it."""
    parsed = csv.reader(io.StringIO(text[:2_000_000]), delimiter=delimiter, skipinitialspace=True)
    rows = list(islice((("", cells) for cells in parsed if not all(map(is_empty, cells))), SEARCHED_ROWS))
    if not rows:
        return 0, False, 0
    at = find_header(rows, known)
    header = rows[at][1]
    agreeing = sum(len(cells) == len(header) for _, cells in rows[at:]) / len(rows)
    return known_names(header, known), len(header) > 1, agreeing


def _rows(source: str, text: str, delimiter: str, quoted: bool = True) -> Iterator[tuple[str, list[str]]]:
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
