"""The verdict in the terminal."""

import shlex
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, TypeVar

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from evalscope_niah.analysis.summary import DesignVerdict, SubsetSummary, Summary, TaskSummary
from evalscope_niah.core.grouping import grouped
from evalscope_niah.core.notices import Notice
from evalscope_niah.core.rows import Row
from evalscope_niah.core.run import Run
from evalscope_niah.core.states import State
from evalscope_niah.report import sentences, wording
from evalscope_niah.report.notices import advice, all_notices, stale_score_lines
from evalscope_niah.store.scores import (
    count_failures,
    count_statuses,
    median_ttft,
    on_measured_records,
    prompt_scores,
)
from evalscope_niah.text.printable import printable

T = TypeVar("T")
MOST_TABLE_ROWS, MOST_QUESTIONS = 12, 3
_FAILED = ("lost", "missed", "never_could")


def print_verdict(
    run: Run, summary: Summary, paths: Sequence[Path], console: Console | None = None, said: Collection[Notice] = ()
) -> None:
    """`said` are the notices that the run printed as they arose."""
    console = console or Console()
    console.print()
    if line := sentences.interruption(summary):
        say(console, line, "bold yellow")
    model = wording.model_label(summary.model, summary.info.simulated)
    say(console, f"{model}, {wording.threshold_label(summary.threshold, summary.has_bases)}", "bold")
    if summary.design_verdict:
        print_table(console, summary.design_verdict.table.columns, summary.design_verdict.table.rows)
        for subset in summary.subsets.values():
            for task, task_summary in subset.tasks.items():
                _print_insights(console, task, task_summary)
    else:
        for name, subset in summary.subsets.items():
            _print_subset(console, name, subset)
        if not any(row.sequential for row in run.rows):  # After `settle`, the means of a few cells only mislead.
            console.print()
            _print_lengths(console, summary, run.rows)
    console.print()
    notices = (notice.text for notice in all_notices(summary) if notice not in said)
    for line in [*notices, *advice(summary), *stale_score_lines(run)]:
        say(console, line, "yellow")
    say(console, wording.spending(summary.spending))
    for path in paths:
        say(console, str(path))
    if summary.design_verdict:
        _print_design_verdict(console, summary.design_verdict, run.path)


def say(console: Console, line: str, style: str = "") -> None:
    """Prints one line, unwrapped and as plain text."""
    console.print(Text(printable(line, console.encoding), style), soft_wrap=True)


def print_table(console: Console, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 1))
    for column in columns:
        table.add_column(Text(printable(column, console.encoding)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(wording.table_value(value), console.encoding)) for value in row))
    console.print(table)


def _print_design_verdict(console: Console, found: DesignVerdict, cells: Path | None) -> None:
    for line in found.remarks:
        say(console, line)
    console.print()
    for line in [found.headline, *found.lines]:
        say(console, line, "bold")
    for script in (cells.parent / path for path in found.reproducers.values() if cells):
        if script.is_file():
            say(console, f"Reproduce, with API_URL set: {shlex.join(['sh', str(script)])}")


def _print_subset(console: Console, name: str, subset: SubsetSummary) -> None:
    part = subset.part
    say(console, f"{name}: {sentences.verdict(part)}", "bold")
    width = max(map(len, subset.tasks)) + 2
    for task, own in subset.tasks.items():
        if subset.skills or own.part.base or own.part.sampled:
            say(console, f"  {task:<{width}}{sentences.task_line(own.part, subset.has_several_lengths)}")
    if 1 < len(subset.skills) < len(subset.tasks) and (by_skill := sentences.skills_verdict(subset.skills)):
        say(console, f"  It {by_skill}.")
    of_cells = [sentences.score_line(part), sentences.reading_line(part)]
    lines = [*(of_cells if part.effective_length.settled is None else ()), *sentences.caveats(part)]
    for line in filter(None, [*lines, *sentences.remarks(part)]):
        say(console, f"  {line}")
    for task, task_summary in subset.tasks.items():
        _print_insights(console, task, task_summary)
        for question in [each for each in task_summary.questions if each.kind in _FAILED][:MOST_QUESTIONS]:
            kind, text = sentences.KINDS[question.kind or ""], wording.clipped(question.question, 90)
            say(console, f"  {question.record or task} scores {question.score:.2f}, {kind}: {text}")
        for table in task_summary.insights.tables() if task_summary.insights else ():
            say(console, f"  {task}: {table.title}")
            print_table(console, table.columns, table.rows[:MOST_TABLE_ROWS])
            if len(table.rows) > MOST_TABLE_ROWS:
                say(console, f"  The page has all {len(table.rows):,} rows.")


def _print_insights(console: Console, task: str, summary: TaskSummary) -> None:
    for line in summary.insights.lines() if summary.insights else ():
        say(console, f"  {task}: {line}")


def _print_lengths(console: Console, summary: Summary, rows: list[Row]) -> None:
    """Neighbouring lengths share a line where there are many, and so do those beyond the window.

    Tasks that were asked at other lengths stand apart, at the lengths that were asked.
    """
    lines, parts = [], {name: subset.part for name, subset in summary.subsets.items()}
    apart = {name for name, part in parts.items() if part.lengths_differ}
    rows = [row for row in on_measured_records(rows) if row.report_label in parts[row.subset].pooled_tasks]
    rows = [row for row in rows if not (row.subset in apart and row.counts_as == "search")]
    groups = grouped(rows, lambda row: f"{row.subset} {row.task}" if row.subset in apart else row.subset)
    for subset, subset_rows in groups.items():
        inside = sorted({row.context_length for row in subset_rows if row.state is not State.OVER_WINDOW})
        beyond = sorted({row.context_length for row in subset_rows} - {*inside})
        for index, lengths in enumerate([*_bins(inside, MOST_TABLE_ROWS), *_bins(beyond, 1)]):
            at = [row for row in subset_rows if row.context_length in lengths]
            scores, statuses = prompt_scores(at).values(), count_statuses(at)
            wait = median_ttft(at)
            gaps = Counter(row.state.meaning.label.partition(" (")[0] for row in at if not row.is_scored)
            failures = [wording.failure_counts(count_failures(at)), *(f"{n:,} {gap}" for gap, n in gaps.items())]
            lines.append(
                [
                    "" if index else subset,
                    "-".join(dict.fromkeys(f"{tokens:,}" for tokens in (lengths[0], lengths[-1]))),
                    fmean(scores) if scores else None,
                    f"{statuses.get('ok', 0)}/{len(at)}",
                    ", ".join(filter(None, failures)),
                    None if wait is None else f"{wait:.2f} s",
                ]
            )
    columns = ["subset", "tokens", "score", "scored", "failures", "first token"]
    shown = len(columns) if any(line[-1] for line in lines) else -1
    print_table(console, columns[:shown], [line[:shown] for line in lines])


def _bins(values: list[T], most: int) -> list[list[T]]:
    count = min(len(values), most)
    return [values[index * len(values) // count : (index + 1) * len(values) // count] for index in range(count)]
