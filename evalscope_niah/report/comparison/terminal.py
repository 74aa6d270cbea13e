"""A comparison in the terminal. It ends with the outcomes, so that they stay on the screen."""

from pathlib import Path

from rich.console import Console

from evalscope_niah.analysis.comparison import Flip
from evalscope_niah.report import sentences, wording
from evalscope_niah.report.comparison.view import View, difference_line, flip_place, replies_line, tables
from evalscope_niah.report.decision import headline
from evalscope_niah.report.terminal import print_table, say

MOST_FLIPS, MOST_ROWS = 5, 40


def print_comparison(view: View, page: Path) -> None:
    console = Console()
    for index, run in enumerate(view.runs):
        say(console, f"{view.describe(index)}; {run.path}")
    for index, label, pair in view.candidates:
        console.print()
        say(console, f"{label} against the baseline {view.labels[0]}", "bold")
        for note in view.notes(index):
            say(console, note, "yellow")
        for subset, part in pair.subsets.items():
            say(console, f"{subset}: {difference_line(part)}", "bold")
            for side, effective in part.effective_length.items():
                say(console, f"  {side}: {sentences.reach(effective)}")
            for table in tables(part):
                part_shown = f", {MOST_ROWS} of {len(table.rows):,} rows" if len(table.rows) > MOST_ROWS else ""
                say(console, f"  {table.title}{part_shown}")
                print_table(console, table.columns, table.rows[-MOST_ROWS:])
            _print_flips(console, part.flipped)
    console.print()
    for _, label, pair in view.candidates:
        say(console, f"{label}. {headline(pair)}", "bold")
        if line := replies_line(pair):
            say(console, f"  {line}")
    say(console, str(page))


def _print_flips(console: Console, flipped: list[Flip]) -> None:
    if flipped:
        say(console, f"  {wording.plural(len(flipped), 'cell')} flipped. The page has the replies.")
    for flip in flipped[:MOST_FLIPS]:
        results = " -> ".join(wording.table_value(side) for side in (flip.baseline, flip.candidate))
        say(console, f"    {flip_place(flip)}: {results} (row {flip.candidate_row})")
