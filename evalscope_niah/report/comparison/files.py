"""Writes a comparison's JSON, pictures and page. The page is one file with no script, and needs no network."""

import base64
import shlex
from pathlib import Path

from evalscope_niah.analysis.lengths import Threshold
from evalscope_niah.core.grouping import grouped
from evalscope_niah.core.rows import Row
from evalscope_niah.report import decision
from evalscope_niah.report.canvas import Caption
from evalscope_niah.report.comparison import view as shared
from evalscope_niah.report.comparison.view import View, difference_line
from evalscope_niah.report.curves import draw_curves
from evalscope_niah.report.decision import headline
from evalscope_niah.report.heatmap import DIFFERENCE_SCALE, draw_heatmap
from evalscope_niah.report.output import file_name, write_json
from evalscope_niah.report.page import cells_file, shortened, templates
from evalscope_niah.report.score_grid import ScoreGrid, Tile, commonest_gap, places
from evalscope_niah.stats.intervals import Estimate
from evalscope_niah.store.scores import comparable, mean_score, on_same_records, prompt_scores

Pictures = dict[tuple[int, str], Path]
"""By run and subset: the curves for the baseline, and a difference map for each other run."""
MOST_FLIPS = 500


def write_comparison(view: View, folder: Path) -> list[Path]:
    """The page comes last."""
    folder.mkdir(parents=True, exist_ok=True)
    stored = write_json(view.as_json(), folder / "needle_haystack_comparison.json")
    subsets = [grouped(run.rows, lambda row: row.subset) for run in view.runs]
    threshold, notes = Threshold.of(view.runs[0]), [view.describe(index) for index in range(len(view.runs))]
    pictures: Pictures = {}
    for subset in subsets[0]:
        curves = {
            label: _curve(by_subset[subset])
            for label, by_subset in zip(view.labels, subsets, strict=True)
            if subset in by_subset
        }
        path = pictures[0, subset] = folder / f"needle_haystack_curves_{file_name(subset)}.png"
        caption = Caption(f"Score by length, {subset}", notes=notes)
        draw_curves(path, curves, caption, None if threshold.relative else threshold.value)
    for index, label, pair in view.candidates:
        for subset, part in pair.subsets.items():
            grid = _differences(subsets[0][subset], subsets[index][subset], pair.pairing != "unpaired")
            if grid.at:
                names = [subset, str(index + 1)] if len(view.runs) > 2 else [subset]
                path = pictures[index, subset] = folder / f"needle_haystack_difference_{file_name(*names)}.png"
                lines = [headline(pair), f"{subset}: {difference_line(part)}"]
                caption = Caption(f"{label} minus {view.labels[0]}", lines, [notes[0], notes[index], *pair.notes])
                draw_heatmap(path, grid, caption, scale=DIFFERENCE_SCALE)
    return [stored, *pictures.values(), write_page(view, pictures, folder / "needle_haystack_comparison.html")]


def _curve(rows: list[Row]) -> dict[int, Estimate]:
    lengths = sorted(grouped(on_same_records(rows), lambda row: row.context_length).items())
    return {length: mean_score(length_rows) for length, length_rows in lengths}


def _differences(before: list[Row], after: list[Row], paired: bool) -> ScoreGrid:
    def tile(first: list[Row], second: list[Row]) -> Tile:
        was, now = comparable(prompt_scores(first), prompt_scores(second), paired)
        difference = sum(now.values()) / len(now) - sum(was.values()) / len(was) if was else None
        return Tile(difference, commonest_gap([*first, *second]))

    old, new = places(before), places(after)
    at = {place: tile(old[place], new[place]) for place in old if place in new}
    return ScoreGrid(at, any(row.uses_depth for row in before))


def write_page(view: shared.View, pictures: Pictures, path: Path) -> Path:
    files = [cells_file(run, path.parent) for run in view.runs]

    def command(index: int, row: int) -> str:
        file = f"./{files[index]}" if files[index].startswith("-") else files[index]
        return shlex.join(["evalscope-niah", "reconstruct", file, "--row", str(row)])

    html = (
        templates()
        .get_template("comparison.html")
        .render(
            view=view,
            shared=shared,
            decision=decision,
            pictures={key: base64.b64encode(file.read_bytes()).decode() for key, file in pictures.items()},
            command=command,
            shortened=shortened,
            most_flips=MOST_FLIPS,
        )
    )
    path.write_bytes(html.encode("utf-8", "backslashreplace"))
    return path
