"""Writes a comparison's JSON, CSV file, pictures and page."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from evalscope_niah.analysis.comparison import SideBySide
from evalscope_niah.core.grouping import grouped
from evalscope_niah.core.rows import SCHEMA_VERSION, Row
from evalscope_niah.report import charts, comparison, decision
from evalscope_niah.report.output import file_name, write_csv, write_json
from evalscope_niah.report.render import curves, heatmap
from evalscope_niah.report.render.canvas import Caption
from evalscope_niah.report.render.html import write_page
from evalscope_niah.report.score_grid import ScoreGrid, Tile, commonest_gap, places
from evalscope_niah.report.wording import coverage
from evalscope_niah.stats.intervals import Estimate
from evalscope_niah.store.scores import comparable, count_statuses, prompt_scores

NAME = "needle_haystack_comparison"


def write_comparison(runs: SideBySide, folder: Path) -> list[Path]:
    """Returns the paths of the files, with the page last."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = [
        write_json(comparison_json(runs), folder / f"{NAME}.json"),
        write_csv(records(runs), folder / f"{NAME}.csv"),
    ]
    drawn, maps, protocol = [], {}, comparison.protocol(runs)
    has_one_task = len({entry.task for entry in runs.table}) == 1
    for title, entries in comparison.by_series(runs).items():
        if not any(entry.curve for entry in entries):
            continue
        name = file_name(entries[0].subset, *([] if has_one_task else [entries[0].task]))
        by_length = charts.by_length(f"Score by length, {title}", {entry.run: entry for entry in entries})
        for kind, chart in {"curves": by_length, **charts.trends(title, entries)}.items():
            paths.append(folder / f"needle_haystack_{kind}_{name}.png")
            curves.draw_curves(paths[-1], chart, Caption(chart.title, notes=[protocol]))
            drawn.append(chart)
    subsets = [grouped(run.rows, lambda row: row.subset) for run in runs.runs]
    for index, pair in enumerate(runs.comparisons, 1):
        for subset in pair.subsets:
            grid = _differences(subsets[0][subset], subsets[index][subset], pair.pairing != "unpaired")
            if any(tile.score is not None for tile in grid.at.values()):
                names = [subset, str(index + 1)] if len(runs.runs) > 2 else [subset]
                path = maps[index, subset] = folder / f"needle_haystack_difference_{file_name(*names)}.png"
                caption = Caption(f"{runs.labels[index]} minus {runs.labels[0]}", [subset], [protocol, *pair.notes])
                heatmap.draw_heatmap(path, grid, caption, False, None, heatmap.DIFFERENCE_SCALE)
    title = " and ".join(runs.labels) if len(runs.runs) < 3 else f"{len(runs.runs)} runs side by side"
    return [*paths, *maps.values(), write_page(folder / f"{NAME}.html", title, comparison.for_page(runs, drawn, maps))]


def comparison_json(runs: SideBySide) -> dict[str, Any]:
    ranking, baseline = runs.ranking, runs.runs[0]
    return {
        "schema_version": SCHEMA_VERSION,
        "outcome": runs.outcome,
        "protocol": comparison.protocol(runs),
        "table": [entry.model_dump() for entry in runs.table],
        "best": {"run": ranking.best.run, "clear": ranking.is_clear} if ranking.at and ranking.best else None,
        "ranking": {**ranking.model_dump(mode="json"), "verdict": comparison.best_line(ranking)},
        "runs": [
            {"label": label, "model": run.model, "path": run.path and str(run.path), "simulated": run.info.simulated}
            | {"coverage": coverage(count_statuses(run.rows)), "fallbacks": run.info.fallbacks}
            | {"server": run.info.server.for_reports(), **run.info.model_dump(include={"benchmark"})}
            for label, run in zip(runs.labels, runs.runs, strict=True)
        ],
        "comparisons": [
            {"baseline": runs.labels[0], "candidate": label, **decision.decision_json(pair, baseline, run)}
            for label, run, pair in zip(runs.labels[1:], runs.runs[1:], runs.comparisons, strict=True)
        ],
    }


def records(runs: SideBySide) -> Iterator[dict[str, Any]]:
    """The table's rows, for a spreadsheet."""
    for entry in runs.table:
        found, area = entry.effective_length, entry.area or Estimate()
        ends = {"": found.tokens or 0, "_low": found.low, "_high": found.high}
        yield {
            **entry.model_dump(include={"run", "subset", "task"}),
            "base": entry.base and entry.base.score,
            **{str(at.context_length): "window" if at.basis == "window" else at.score for at in entry.by_length},
            **{f"effective_length{end}": tokens if found.is_measured else None for end, tokens in ends.items()},
            "limited_by": found.limited_by,
            "area": area.score,
            "area_low": area.low,
            "area_high": area.high,
        }


def _differences(before: list[Row], after: list[Row], paired: bool) -> ScoreGrid:
    def tile(first: list[Row], second: list[Row]) -> Tile:
        was, now = comparable(prompt_scores(first), prompt_scores(second), paired)
        difference = sum(now.values()) / len(now) - sum(was.values()) / len(was) if was else None
        return Tile(difference, commonest_gap([*first, *second]))

    old, new = places(before), places(after)
    at = {place: tile(old[place], new[place]) for place in old if place in new}
    return ScoreGrid(at, any(row.uses_depth for row in before))
