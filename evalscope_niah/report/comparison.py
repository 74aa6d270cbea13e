"""A comparison as files and in the terminal."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rich.console import Console

from evalscope_niah.analysis.comparison import change
from evalscope_niah.analysis.lengths import Threshold, measure_curve
from evalscope_niah.core.rows import Row
from evalscope_niah.report import sentences
from evalscope_niah.report.output import file_name, write_json
from evalscope_niah.report.score_grid import ScoreGrid, Tile, places
from evalscope_niah.report.terminal import print_table, say
from evalscope_niah.results.cells_file import Run
from evalscope_niah.results.intervals import estimate
from evalscope_niah.results.selection import grouped

MOST_FLIPS = 20


def write_comparison(runs: Sequence[Run], comparison: dict[str, Any], folder: Path) -> list[Path]:
    from evalscope_niah.report.canvas import Caption
    from evalscope_niah.report.curves import draw_curves
    from evalscope_niah.report.heatmap import DIFFERENCE_SCALE, draw_heatmap

    folder.mkdir(parents=True, exist_ok=True)
    paths = [write_json(comparison, folder / "needle_haystack_comparison.json")]
    subsets = [grouped(run.rows, lambda row: row.subset) for run in runs]
    threshold = Threshold.of(runs[0])
    notes = ["; ".join([f"{run['label']}: {run['coverage']}", *run["substitutions"]]) for run in comparison["runs"]]
    for subset in subsets[0]:
        curves = {
            run["label"]: [
                {"context_length": length.tokens, **estimate(length.scores)}
                for length in measure_curve(own[subset], threshold).lengths
            ]
            for run, own in zip(comparison["runs"], subsets, strict=True)
            if subset in own
        }
        paths.append(folder / f"needle_haystack_curves_{file_name(subset)}.png")
        caption = Caption(f"Score by length, {subset}", notes=notes)
        draw_curves(paths[-1], curves, caption, None if threshold.relative else threshold.value)
    for index, pair in enumerate(comparison["comparisons"], 1):
        for subset, part in pair["subsets"].items():
            grid = _differences(subsets[0][subset], subsets[index][subset], pair["pairing"] != "unpaired")
            if not grid.at:
                continue
            names = [subset, str(index + 1)] if len(runs) > 2 else [subset]
            paths.append(folder / f"needle_haystack_difference_{file_name(*names)}.png")
            title = f"{pair['candidate']} minus {pair['baseline']}"
            caption = Caption(title, [f"{subset}: {_overall(part)}"], [notes[0], notes[index], *pair["notes"]])
            draw_heatmap(paths[-1], grid, caption, scale=DIFFERENCE_SCALE)
    return paths


def print_comparison(comparison: dict[str, Any], paths: Sequence[Path], console: Console) -> None:
    for run in comparison["runs"]:
        say(console, "; ".join([f"{run['label']}: {run['coverage']}", *run["substitutions"], str(run["path"])]))
    for pair in comparison["comparisons"]:
        console.print()
        say(console, f"{pair['candidate']} against the baseline {pair['baseline']}", "bold")
        for note in pair["notes"]:
            say(console, note, "yellow")
        for subset, part in pair["subsets"].items():
            say(console, f"{subset}: {_overall(part)}", "bold")
            for side, effective in part["effective_length"].items():
                say(console, f"  {side}: {sentences.reach(effective)}")
            _print_changes(console, "context_length", part["by_length"])
            if len(part["by_task"]) > 1:
                _print_changes(console, "task", part["by_task"])
            _print_flips(console, part["flipped"])
    console.print()
    for path in paths:
        say(console, str(path))


def _overall(part: dict[str, Any]) -> str:
    if not part["cells"]:
        return "nothing was scored by both runs"
    reading = "better" if part["low"] > 0 else "worse" if part["high"] < 0 else "within noise"
    cells = sentences.plural(part["cells"], "cell")
    return f"{part['difference']:+.3f} (95% interval {sentences.span(part, '+')}) on {cells}: {reading}"


def _print_changes(console: Console, field: str, entries: list[dict[str, Any]]) -> None:
    rows = [
        [
            *(entry[key] for key in (field, "baseline", "candidate", "difference")),
            sentences.span(entry, "+"),
            entry["cells"],
        ]
        for entry in entries
    ]
    print_table(console, [field.split("_")[-1], "baseline", "candidate", "difference", "95% interval", "cells"], rows)


def _print_flips(console: Console, flipped: list[dict[str, Any]]) -> None:
    if flipped:
        say(console, f"  {sentences.plural(len(flipped), 'cell')} flipped:")
    for cell in flipped[:MOST_FLIPS]:
        record = "" if cell["item"] is None else f", record {cell['item']}"
        place = (
            f"{cell['task']}, {cell['context_length']:,} tokens, depth {cell['depth_percent']:g}%, seed {cell['seed']}"
        )
        outcomes = " -> ".join(sentences.table_value(cell[side]) for side in ("baseline", "candidate"))
        say(console, f"    {place}{record}: {outcomes}")
    if len(flipped) > MOST_FLIPS:
        say(console, f"    The JSON file lists the other {len(flipped) - MOST_FLIPS:,}.")


def _differences(before: list[Row], after: list[Row], paired: bool) -> ScoreGrid:
    old, new = places(before), places(after)
    at = {}
    for place in (place for place in old if place in new):
        difference = change(old[place], new[place], paired)["difference"]
        at[place] = Tile(difference, Tile.of([*old[place], *new[place]]).gap)
    return ScoreGrid(at, any(row.uses_depth for row in before))
