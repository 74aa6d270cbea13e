"""The verdict in the terminal."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from evalscope_niah.analysis.summary import SubsetSummary, Summary
from evalscope_niah.core.rows import Row
from evalscope_niah.report import sentences
from evalscope_niah.report.notices import advice, all_notices, stale_score_lines
from evalscope_niah.report.output import printable
from evalscope_niah.report.score_grid import SKIPS, Tile, colours, places
from evalscope_niah.results.cells_file import Run
from evalscope_niah.results.selection import grouped

T = TypeVar("T")
MOST_BANDS, MOST_COLUMNS, MOST_TABLE_ROWS = 7, 22, 12
MARKS = {"too_long": "L", "truncated": "T", "cut_off": "C", "filtered": "F", "error": "E", SKIPS["window"]: "w"}
MARKS |= {SKIPS["budget"]: "$", SKIPS["size"]: "s", SKIPS["pending"]: "?"}


def print_verdict(run: Run, summary: Summary, paths: Sequence[Path], console: Console | None = None) -> None:
    console = console or Console()
    console.print()
    model = sentences.model_label(summary.model, summary.info.simulated)
    say(console, f"{model}, {sentences.threshold_label(summary.threshold)}", "bold")
    for subset, rows in grouped(run.rows, lambda row: row.subset).items():
        console.print()
        _print_subset(console, subset, summary.subsets[subset], rows)
    console.print()
    for line in [*(notice.text for notice in all_notices(summary)), *advice(summary), *stale_score_lines(run)]:
        say(console, line, "yellow")
    say(console, sentences.spending(summary.spending))
    for path in paths:
        say(console, str(path))


def say(console: Console, line: str, style: str = "") -> None:
    """Prints one line, unwrapped and as plain text."""
    console.print(Text(printable(line, console.encoding), style), soft_wrap=True)


def print_table(console: Console, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 1))
    for column in columns:
        table.add_column(Text(printable(column, console.encoding)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(sentences.table_value(value), console.encoding)) for value in row))
    console.print(table)


def _print_subset(console: Console, name: str, subset: SubsetSummary, rows: list[Row]) -> None:
    part = subset.part
    say(console, f"{name}: {sentences.verdict(part)}", "bold")
    if len(subset.skills) > 1:
        say(console, f"  It {sentences.skills_verdict(subset.skills)}.")
    for line in [sentences.score_line(part), *sentences.caveats(part), *sentences.remarks(part)]:
        say(console, f"  {line}")
    if read := sentences.reading_line(part):
        say(console, f"  {read}")
    _print_heatmap(console, rows)
    if failed := [[at.context_length, sentences.failure_counts(at.failures)] for at in part.by_length if at.failures]:
        print_table(console, ["tokens", "failures"], failed)
    if subset.skills:
        print_table(console, *sentences.task_table(subset))
    for task, own in subset.tasks.items():
        for line in own.insights.lines() if own.insights else ():
            say(console, f"  {task}: {line}")
        for table in own.insights.tables() if own.insights else ():
            say(console, f"  {task}: {table.title}")
            print_table(console, table.columns, table.rows[:MOST_TABLE_ROWS])
            if len(table.rows) > MOST_TABLE_ROWS:
                say(console, f"  The page has all {len(table.rows):,} rows.")


def _print_heatmap(console: Console, rows: list[Row]) -> None:
    at = places(rows)
    if not at:
        return
    uses_depth = any(row.uses_depth for row in rows)
    columns = _bins(sorted({length for length, _ in at}), MOST_COLUMNS)
    depths = sorted({band for _, band in at if not isinstance(band, str)})
    bands: list[tuple[str, Sequence[float | str]]] = [
        ("-".join(dict.fromkeys(f"{depth:.0f}" for depth in (own[0], own[-1]))) + "%" if uses_depth else "all", own)
        for own in _bins(depths, _band_count(len(depths)) if uses_depth else 1)
    ]
    strips = dict.fromkeys(band for _, band in at if isinstance(band, str))
    bands += [(printable(task, console.encoding)[-18:], [task]) for task in strips]
    margin = max(10, *(len(label) + 2 for label, _ in bands))
    labels = sentences.length_labels([lengths[-1] for lengths in columns])
    room = max(map(len, labels)) + 1
    width = max(3, min(room, (76 - margin) // len(columns)))
    step = math.ceil(room / width)
    header = "".join(label.rjust(width * step) for label in labels[step - 1 :: step])
    say(console, f"{'depth' if uses_depth else '':>{margin}} {header}", "dim")
    legend = {}
    for label, own in bands:
        line = Text(f"{label:>{margin}} ")
        for lengths in columns:
            tile = Tile.of([row for length in lengths for band in own for row in at.get((length, band), ())])
            if tile.score is not None:
                fill, ink = colours(round(tile.score * 100))
                line.append(f"{int(tile.score * 10 + 1e-9):>{width}}", f"{ink} on {fill}")
            elif tile.gap:
                legend[tile.gap] = MARKS.get(tile.gap, ".")
                line.append(legend[tile.gap].rjust(width), "dim")
            else:
                line.append(" " * width)
        console.print(line, soft_wrap=True)
    keys = ["scores in tenths", *(f"{mark} {label}" for label, mark in legend.items())]
    say(console, f"{'':>{margin}}  {', '.join(keys)}", "dim")


def _band_count(depths: int) -> int:
    """Bands hold equally many depths where they can. A short grid that does not divide keeps all its rows."""
    if depths <= MOST_BANDS:
        return depths
    return next((count for count in (5, 6, 4, 7, 3) if depths % count == 0), depths if depths < 2 * MOST_BANDS else 5)


def _bins(values: list[T], most: int) -> list[list[T]]:
    count = min(len(values), most)
    return [values[index * len(values) // count : (index + 1) * len(values) // count] for index in range(count)]
