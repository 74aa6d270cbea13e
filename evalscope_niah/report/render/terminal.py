"""Blocks in the terminal. No line is wrapped, so that a path or a command can be copied whole."""

import sys
from collections.abc import Iterator, Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from evalscope_niah.core.models import Table
from evalscope_niah.report.blocks import Block, Command, Heading, Line
from evalscope_niah.report.wording import table_value
from evalscope_niah.text.printable import printable

_STYLES = {"headline": "bold", "warning": "yellow"}
_GAP = "  "
_LONGEST_ALIGNED = 30


def print_blocks(blocks: Sequence[Block], console: Console | None = None) -> None:
    console = console or Console()
    width = console.width if console.is_terminal else sys.maxsize
    items = [block for block in blocks if isinstance(block, Line) and block.style == "item" and block.label]
    column = max((len(item.label) for item in items if len(item.label) < _LONGEST_ALIGNED), default=0)
    for block in blocks:
        if isinstance(block, Line) and block.style == "item" and block.label:
            block = Line(f"{block.label:<{column}}{_GAP}{block.text}", "item")
        for line, style in _lines(block, width, console.encoding):
            console.print(Text(printable(line, console.encoding), style), soft_wrap=True)


def _lines(block: Block, width: int, encoding: str) -> list[tuple[str, str]]:
    match block:
        case Heading():
            return [("", ""), (block.text, "bold")]
        case Line():
            text = f"{block.label}: {block.text}" if block.label else block.text
            return [(_GAP + text if block.style in ("remark", "item") else text, _STYLES.get(block.style, ""))]
        case Command():
            return [(f"{block.purpose}:", ""), (f"{_GAP}{block}", "")]
        case Table():
            return [(line, "") for line in (*table_lines(block, width, encoding), "")]
    return []


def table_lines(table: Table, width: int = sys.maxsize, encoding: str = "utf-8") -> Iterator[str]:
    """The table in aligned lines. One that is too wide goes on below, with its first column again."""
    rows = [[printable(table_value(value), encoding) for value in row] for row in (table.columns, *table.rows)]
    widths = [max(cell_len(row[index]) for row in rows if len(row) == len(rows[0])) for index in range(len(rows[0]))]
    parts = [[0]]
    for index in range(1, len(widths)):
        if len(parts[-1]) > 1 and sum(widths[each] + len(_GAP) for each in parts[-1]) + widths[index] > width:
            parts.append([0])
        parts[-1].append(index)
    if table.title:
        yield table.title
    for part in parts:
        if part is not parts[0]:
            yield ""
        for row in rows:
            padded = (row[index] + " " * (widths[index] - cell_len(row[index])) for index in part if index < len(row))
            yield _GAP.join(padded).rstrip()
