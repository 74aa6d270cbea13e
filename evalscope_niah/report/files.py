"""Writes a run's summary, pictures and page."""

from importlib import import_module
from pathlib import Path
from typing import Any

from evalscope_niah.core.rows import Row
from evalscope_niah.report.notices import substitutions_line, without_judge_failure
from evalscope_niah.report.output import file_name, write_json
from evalscope_niah.report.page import page_template, write_page
from evalscope_niah.report.score_grid import ScoreGrid, Tile
from evalscope_niah.report.sentences import headline, model_label, threshold_label
from evalscope_niah.results.cells_file import Run
from evalscope_niah.results.selection import grouped, on_same_records

SUMMARY_NAME = "needle_haystack_summary.json"
PAGE_NAME = "needle_haystack_report.html"


def preload() -> None:
    """Does the slow imports of `write_reports` ahead, for a thread to call while the run waits on its server."""
    import_module("evalscope_niah.report.curves")
    page_template()


def write_reports(run: Run, summary: dict[str, Any], folder: Path) -> list[Path]:
    """Returns the paths of the summary, the pictures and the page."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = [write_json(summary, folder / SUMMARY_NAME)]
    for subset, rows in grouped(run.rows, lambda row: row.subset).items():
        part = summary["subsets"][subset]
        paths.append(_draw(folder, summary, [subset], part, rows))
        if len(part["tasks"]) > 1:
            for task, own in grouped(rows, lambda row: row.task).items():
                paths.append(_draw(folder, summary, [subset, task], part["tasks"][task], own))
    return [*paths, write_page(run, summary, folder / PAGE_NAME)]


def _draw(folder: Path, summary: dict[str, Any], names: list[str], part: dict[str, Any], rows: list[Row]) -> Path:
    from evalscope_niah.report.canvas import Caption
    from evalscope_niah.report.curves import draw_curves
    from evalscope_niah.report.heatmap import draw_heatmap

    path = folder / f"needle_haystack_heatmap_{file_name(*names)}.png"
    tasks, effective = list(part.get("tasks", names[1:])), part["effective_length"]
    score = "no score" if part["score"] is None else f"score {part['score']:.3f}"
    facts = [
        names[0],
        tasks[0] if len(tasks) == 1 else f"{len(tasks)} tasks",
        f"scorer: {' + '.join(part['scorers']) or 'none'}",
        score + (" (sampled cells)" if part["sampled"] else ""),
    ]
    notes = [*part["caveats"]]
    if failures := sum(bool(row.judge and row.judge.error) for row in rows):
        notes.append(f"The rule stood in for a failed judge on {failures:,} of the replies.")
    phrases = summary["substitutions"]
    notes += substitutions_line(without_judge_failure(phrases) if summary["judge_failures"] else phrases)
    verdict = f"{headline(part)}; {threshold_label(summary['settings'])}"
    lines = [" · ".join(facts), verdict[0].upper() + verdict[1:], part["coverage"]]
    caption = Caption(model_label(summary["model"], summary["simulated"]), lines, notes)

    grid = ScoreGrid.of(rows)
    if part["uses_depth"] and grid.at:
        draw_heatmap(path, grid, caption, bool(summary["settings"].get("show_score")), effective["tokens"])
    else:
        lengths = {n: Tile.of(own) for n, own in grouped(on_same_records(rows), lambda r: r.context_length).items()}
        gaps = {length: tile.gap for length, tile in lengths.items() if tile.score is None and tile.gap}
        draw_curves(path, {"mean score": part["by_length"]}, caption, effective["pass_mark"], gaps)
    return path
