"""Writes a run's summary, pictures and page."""

from pathlib import Path

from evalscope_niah.analysis.figures import ScoreSummary
from evalscope_niah.analysis.summary import Summary
from evalscope_niah.core.grouping import grouped
from evalscope_niah.core.rows import Row
from evalscope_niah.core.run import Run
from evalscope_niah.report import charts, verdict
from evalscope_niah.report.notices import all_notices
from evalscope_niah.report.output import file_name, write_json
from evalscope_niah.report.render.html import write_page
from evalscope_niah.report.score_grid import ScoreGrid
from evalscope_niah.report.sentences import caveats, failures_line, headline, interruption, task_line
from evalscope_niah.report.summary_file import summary_json
from evalscope_niah.report.wording import benchmark_mean, coverage, style_of, threshold_label

SUMMARY_NAME = "needle_haystack_summary.json"
PAGE_NAME = "needle_haystack_report.html"


def write_reports(run: Run, summary: Summary, folder: Path) -> list[Path]:
    """Returns the paths of the summary, the pictures and the page."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = [write_json(summary_json(summary), folder / SUMMARY_NAME)]
    for subset, rows in grouped(run.rows, lambda row: row.subset).items():
        whole = summary.subsets[subset]
        pooled = [row for row in rows if row.report_label in whole.part.pooled_tasks]
        paths.append(_draw(folder, summary, [subset], whole.part, pooled))
        if len(whole.tasks) > 1:
            for task, task_rows in grouped(rows, lambda row: row.report_label).items():
                paths.append(_draw(folder, summary, [subset, task], whole.tasks[task].part, task_rows))
    return [*paths, write_run_page(run, summary, folder / PAGE_NAME)]


def write_run_page(run: Run, summary: Summary, path: Path) -> Path:
    return write_page(path, verdict.model_of(summary), verdict.for_page(run, summary), run)


def picture_path(folder: Path, *names: str) -> Path:
    return folder / f"needle_haystack_heatmap_{file_name(*names)}.png"


def _draw(folder: Path, summary: Summary, names: list[str], part: ScoreSummary, rows: list[Row]) -> Path:
    """Draws the picture of a subset, or of one of its tasks, as its `names` say."""
    from evalscope_niah.report.render.canvas import Caption
    from evalscope_niah.report.render.curves import draw_curves
    from evalscope_niah.report.render.heatmap import draw_heatmap

    path, style = picture_path(folder, *names), style_of(summary)
    tasks, effective = list(dict.fromkeys(row.report_label for row in rows)), part.effective_length
    score = "no score" if part.score is None else f"score {part.score:.3f}"
    facts = [
        names[0],
        tasks[0] if len(tasks) == 1 else f"{len(tasks)} tasks",
        f"scorer: {' + '.join(part.scorers) or 'none'}",
        score + (" (sampled cells)" if part.sampled else ""),
        threshold_label(summary.threshold, summary.has_bases),
    ]
    notes = [*filter(None, [failures_line(part, style)]), *caveats(part, style)]
    notes += [n.text for n in summary.info.notices if n.code == "known_answer" and n.subset == names[0]]
    if phrases := dict.fromkeys(notice.fallback for notice in all_notices(summary) if notice.fallback):
        notes.append(f"Fallbacks: {'; '.join(phrases)}.")
    every = summary.subsets[names[0]].tasks
    own = {task: every[task].part for task in names[1:] or every}
    undrawn = [task for task in own if task not in tasks or not own[task].curve]
    notes += [f"{task}: {task_line(own[task], style, False)}" for task in undrawn]
    said = headline(part, style)
    lines = [
        *filter(None, [benchmark_mean(summary.info), interruption(summary)]),
        " · ".join(facts),
        said[0].upper() + said[1:],
        coverage(part.statuses),
    ]
    caption = Caption(verdict.model_of(summary), lines, notes)

    grid = ScoreGrid.of(rows)
    is_alike = not part.lengths_differ and (effective.limited_by != "task" or part.score is not None)
    if is_alike and part.uses_depth and grid.at:
        draw_heatmap(path, grid, caption, summary.show_score, None if part.judge_fault else effective.tokens)
    elif len(tasks) == 1:
        draw_curves(path, charts.of_task("", tasks[0], own[tasks[0]]), caption)
    else:
        draw_curves(path, charts.by_length("", {task: own[task] for task in tasks}), caption)
    return path
