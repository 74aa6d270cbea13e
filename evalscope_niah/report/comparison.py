"""A comparison as files and in the terminal."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from rich.console import Console

from evalscope_niah.analysis.comparison import Change, Comparison, Flip, change
from evalscope_niah.analysis.lengths import Threshold, measure_curve
from evalscope_niah.core.rows import SCHEMA_VERSION, Row
from evalscope_niah.report import sentences
from evalscope_niah.report.output import file_name, write_json
from evalscope_niah.report.score_grid import ScoreGrid, Tile, places
from evalscope_niah.report.terminal import print_table, say
from evalscope_niah.results.cells_file import Run
from evalscope_niah.results.intervals import estimate
from evalscope_niah.results.selection import count_statuses, grouped

MOST_FLIPS = 20


def comparison_json(runs: Sequence[Run], comparisons: Sequence[Comparison]) -> dict[str, Any]:
    labels = _labels(runs)
    return {
        "schema_version": SCHEMA_VERSION,
        "runs": [
            {"label": label, "model": run.model, "path": run.path and str(run.path), "coverage": _coverage(run)}
            | run.info.model_dump(include={"simulated", "substitutions"})
            for label, run in zip(labels, runs, strict=True)
        ],
        "comparisons": [
            {"baseline": labels[0], "candidate": label, **pair.model_dump()}
            for label, pair in zip(labels[1:], comparisons, strict=True)
        ],
    }


def write_comparison(runs: Sequence[Run], comparisons: Sequence[Comparison], folder: Path) -> list[Path]:
    from evalscope_niah.report.canvas import Caption
    from evalscope_niah.report.curves import draw_curves
    from evalscope_niah.report.heatmap import DIFFERENCE_SCALE, draw_heatmap

    folder.mkdir(parents=True, exist_ok=True)
    paths = [write_json(comparison_json(runs, comparisons), folder / "needle_haystack_comparison.json")]
    subsets = [grouped(run.rows, lambda row: row.subset) for run in runs]
    threshold = Threshold.of(runs[0])
    labels, notes = _labels(runs), _descriptions(runs)
    for subset in subsets[0]:
        curves = {
            label: {length.tokens: estimate(length.scores) for length in measure_curve(own[subset], threshold).lengths}
            for label, own in zip(labels, subsets, strict=True)
            if subset in own
        }
        paths.append(folder / f"needle_haystack_curves_{file_name(subset)}.png")
        caption = Caption(f"Score by length, {subset}", notes=notes)
        draw_curves(paths[-1], curves, caption, None if threshold.relative else threshold.value)
    for index, pair in enumerate(comparisons, 1):
        for subset, part in pair.subsets.items():
            grid = _differences(subsets[0][subset], subsets[index][subset], pair.pairing != "unpaired")
            if not grid.at:
                continue
            names = [subset, str(index + 1)] if len(runs) > 2 else [subset]
            paths.append(folder / f"needle_haystack_difference_{file_name(*names)}.png")
            title = f"{labels[index]} minus {labels[0]}"
            caption = Caption(title, [f"{subset}: {_overall(part)}"], [notes[0], notes[index], *pair.notes])
            draw_heatmap(paths[-1], grid, caption, scale=DIFFERENCE_SCALE)
    return paths


def print_comparison(
    runs: Sequence[Run], comparisons: Sequence[Comparison], paths: Sequence[Path], console: Console
) -> None:
    for run, description in zip(runs, _descriptions(runs), strict=True):
        say(console, f"{description}; {run.path}")
    baseline, *candidates = _labels(runs)
    for candidate, pair in zip(candidates, comparisons, strict=True):
        console.print()
        say(console, f"{candidate} against the baseline {baseline}", "bold")
        for note in pair.notes:
            say(console, note, "yellow")
        for subset, part in pair.subsets.items():
            say(console, f"{subset}: {_overall(part)}", "bold")
            for side, effective in part.effective_length.items():
                say(console, f"  {side}: {sentences.reach(effective)}")
            _print_changes(console, "length", {at.context_length: at for at in part.by_length})
            failed = [
                [at.context_length, *map(sentences.failure_counts, at.failures.values())] for at in part.by_length
            ]
            if failed := [row for row in failed if any(row[1:])]:
                print_table(console, ["length", "baseline's failures", "candidate's failures"], failed)
            if len(part.by_task) > 1:
                _print_changes(console, "task", {at.task: at for at in part.by_task})
            _print_flips(console, part.flipped)
    console.print()
    for path in paths:
        say(console, str(path))


def _labels(runs: Sequence[Run]) -> list[str]:
    models = [sentences.model_label(run.model, run.info.simulated) for run in runs]
    return [model if models.count(model) == 1 else f"{model} #{number}" for number, model in enumerate(models, 1)]


def _coverage(run: Run) -> str:
    return sentences.coverage(count_statuses(run.rows))


def _descriptions(runs: Sequence[Run]) -> list[str]:
    labelled = zip(_labels(runs), runs, strict=True)
    return ["; ".join([f"{label}: {_coverage(run)}", *run.info.substitutions]) for label, run in labelled]


def _overall(part: Change) -> str:
    if part.low is None or part.high is None:
        return "nothing was scored by both runs"
    reading = "better" if part.low > 0 else "worse" if part.high < 0 else "within noise"
    cells = sentences.plural(part.cells, "cell")
    return f"{part.difference:+.3f} (95% interval {sentences.span(part, '+')}) on {cells}: {reading}"


def _print_changes(console: Console, heading: str, changes: Mapping[int, Change] | Mapping[str, Change]) -> None:
    rows = [[at, c.baseline, c.candidate, c.difference, sentences.span(c, "+"), c.cells] for at, c in changes.items()]
    print_table(console, [heading, "baseline", "candidate", "difference", "95% interval", "cells"], rows)


def _print_flips(console: Console, flipped: list[Flip]) -> None:
    if flipped:
        say(console, f"  {sentences.plural(len(flipped), 'cell')} flipped:")
    for cell in flipped[:MOST_FLIPS]:
        record = "" if cell.item is None else f", record {cell.item}"
        place = f"{cell.task}, {cell.context_length:,} tokens, depth {cell.depth_percent:g}%, seed {cell.seed}"
        outcomes = " -> ".join(sentences.table_value(side) for side in (cell.baseline, cell.candidate))
        say(console, f"    {place}{record}: {outcomes}")
    if len(flipped) > MOST_FLIPS:
        say(console, f"    The JSON file lists the other {len(flipped) - MOST_FLIPS:,}.")


def _differences(before: list[Row], after: list[Row], paired: bool) -> ScoreGrid:
    old, new = places(before), places(after)
    at = {}
    for place in (place for place in old if place in new):
        difference = change(old[place], new[place], paired).difference
        at[place] = Tile(difference, Tile.of([*old[place], *new[place]]).gap)
    return ScoreGrid(at, any(row.uses_depth for row in before))
