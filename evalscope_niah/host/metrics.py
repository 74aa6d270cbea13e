"""A run in the host's own reports: its metrics, its heatmaps, and a prediction and a review for each cell."""

import base64
import os
from collections.abc import Iterable, Sequence
from dataclasses import fields
from html import escape
from operator import attrgetter
from pathlib import Path
from statistics import fmean
from typing import Any
from urllib.parse import quote

from evalscope.api.dataset import DatasetDict, MemoryDataset, Sample
from evalscope.api.evaluator import CacheManager, TaskState
from evalscope.api.messages import ChatMessageUser
from evalscope.api.metric import AggScore, SampleScore, Score
from evalscope.api.model import ModelOutput
from evalscope.api.registry import get_benchmark
from evalscope.constants import ScoreStatus
from evalscope.report import ExecutionSubset, ExecutionSummary, Report, gen_html_report_file

from evalscope_niah.analysis.figures import ScoreSummary
from evalscope_niah.analysis.summary import SubsetSummary, Summary
from evalscope_niah.core.cell import Cell
from evalscope_niah.core.grouping import grouped
from evalscope_niah.core.models import Table
from evalscope_niah.core.rows import Row
from evalscope_niah.core.run import Run
from evalscope_niah.host.names import NAME
from evalscope_niah.host.registration import require_supported_host
from evalscope_niah.planning.plan import Plan
from evalscope_niah.report.render.terminal import table_lines
from evalscope_niah.report.wording import coverage
from evalscope_niah.store.scores import on_grid

# Every metric costs the console table several lines.
_MOST_LENGTHS = 40


def host_report(
    benchmark: Any, model_id: str, run: Run, summary: Summary, paths: Sequence[Path], per_cell: bool
) -> Report:
    """`paths` are our own reports, in the model's folder."""
    folder = paths[-1].parent
    if scores := _aggregate(run, summary, per_cell):
        report = benchmark.generate_report(scores, model_id, str(folder))
    else:
        report = Report(name=NAME, dataset_name=NAME, model_name=model_id, dataset_description=benchmark.description)
    for metric in report.metrics:
        if metric.identity.name == "effective_length":
            _as_the_shortest(metric)
        if metric.identity.name != "accuracy" or "task" in metric.identity.dimensions:
            _without_weight(metric)
    report.execution_summary = _execution_summary(run)
    report.analysis = _analysis(summary, paths, folder.parent)
    return report


def rewrite_host_report(run: Run, summary: Summary, paths: Sequence[Path]) -> None:
    """Writes the host's report again, after `report` has changed the threshold and with it the effective lengths."""
    require_supported_host()
    file = str(paths[-1].with_name(f"{NAME}.json"))
    old, per_cell = Report.from_json(file), bool(run.info.settings.get("cell_metrics"))
    report = host_report(get_benchmark(NAME), old.model_name, run, summary, paths, per_cell)
    report.perf_metrics = old.perf_metrics
    report.to_json(file)
    if paths[-1].parent.with_name("report.html").is_file():
        gen_html_report_file(str(paths[-1].parent.parent))


def _aggregate(run: Run, summary: Summary, per_cell: bool) -> dict[str, list[AggScore]]:
    """The metrics of each subset that has any."""
    scores: dict[str, list[AggScore]] = {}
    for name, subset in summary.subsets.items():
        part = subset.part
        if part.score is None:
            if "ok" in summary.statuses and (of_tasks := _lengths_and_tasks(subset, 1)):
                scores[name] = of_tasks
            continue
        rows = [row for row in on_grid(run.rows) if row.subset == name and row.is_scored]
        rows = [row for row in rows if row.report_label in part.pooled_tasks]
        metrics = scores[name] = [_accuracy(part.score, len(rows), scope="overall")]
        measured = [entry for entry in part.by_length if entry.score is not None]
        if len(measured) <= _MOST_LENGTHS:
            metrics += [_accuracy(entry.score, entry.cells, context_length=entry.context_length) for entry in measured]
        metrics += _lengths_and_tasks(subset, len(rows))
        if per_cell:
            for (length, depth), here in sorted(grouped(rows, attrgetter("context_length", "depth_percent")).items()):
                score = fmean(row.score or 0 for row in here)
                metrics.append(_accuracy(score, len(here), context_length=length, depth_percent=depth))
    return scores


def _lengths_and_tasks(subset: SubsetSummary, cells: int) -> list[AggScore]:
    """The subset's effective length, and each task's figures."""

    def length(part: ScoreSummary, **dimensions: Any) -> list[AggScore]:
        if part.judge_fault or not part.effective_length.is_measured:
            return []
        tokens = part.effective_length.tokens or 0
        return [AggScore(metric_name="effective_length", score=tokens, num=cells, dimensions=dimensions)]

    metrics = length(subset.part)
    for task, own in subset.tasks.items():
        part = own.part
        if subset.skills and part.score is not None:
            metrics += [_accuracy(part.score, part.statuses["ok"], task=task), *length(part, task=task)]
        for scope, figure in (("base", part.base), ("area", part.area if subset.skills or part.base else None)):
            if figure:
                metrics.append(_accuracy(figure.score, cells, task=task, scope=scope))
    return metrics


def table(run: Run, summary: Summary) -> str:
    """The metrics of whole subsets for the console, in place of the host's own long table."""
    rows: dict[str, dict[str, str]] = {}
    for subset, scores in _aggregate(run, summary, per_cell=False).items():
        for each in (each for each in scores if "task" not in each.dimensions):
            if each.metric_name == "effective_length":
                rows.setdefault("Effective length", {})[subset] = f"{each.score:.0f}"
            else:
                length = each.dimensions.get("context_length")
                scope = f"Context {length}" if length else "Overall"
                rows.setdefault(f"Accuracy · {scope}", {})[subset] = f"{each.score:.1%}"
    listed = [[label, *map(row.get, summary.subsets)] for label, row in rows.items()]
    return "\n".join(table_lines(Table("", [NAME, *summary.subsets], listed)))


def _execution_summary(run: Run) -> ExecutionSummary:
    """Only scored cells count as succeeded. Those that the search left out were never requested."""
    subsets: dict[str, ExecutionSubset] = {}
    for row in run.rows:
        subset = subsets.setdefault(row.subset, ExecutionSubset())
        subset.requested += row.counts_as != "search"
        subset.succeeded += row.is_scored
        subset.errored += row.was_sent and not row.is_scored
    totals = {name: sum(getattr(subset, name) for subset in subsets.values()) for name in ExecutionSubset.model_fields}
    return ExecutionSummary(**totals, incomplete=totals["succeeded"] < totals["requested"], subsets=subsets)


def _as_the_shortest(metric: Any) -> None:
    """Gives a length the least of its subsets. The host takes their mean, at which one of them fails."""
    for category in metric.categories:
        category.score = category.macro_score = min(subset.score for subset in category.subsets)
    metric.score = metric.macro_score = min(category.score for category in metric.categories)


def _without_weight(metric: Any) -> None:
    """Keeps a length, or a task whose cells are counted already, out of scripts that average the metrics by `num`."""
    for part in (metric, *metric.categories, *(subset for each in metric.categories for subset in each.subsets)):
        part.num = 0


def _analysis(summary: Summary, paths: Sequence[Path], folder: Path) -> str:
    """Markdown for the host's page in `folder`, which shows only embedded images. Our page is the last path."""
    link = quote(Path(os.path.relpath(paths[-1], folder)).as_posix())
    parts = [
        f'<p>{escape(coverage(summary.statuses))}. The full verdict is in <a href="{link}">{paths[-1].name}</a>.</p>'
    ]
    for name in summary.subsets:
        for path in paths:
            if path.name == f"{NAME}_heatmap_{name}.png":
                picture = base64.b64encode(path.read_bytes()).decode()
                parts.append(f'<p><img alt="{name}" style="max-width:100%" src="data:image/png;base64,{picture}"></p>')
    return "\n\n".join(parts)


def _accuracy(score: float | None, cells: int, **dimensions: Any) -> AggScore:
    return AggScore(metric_name="accuracy", aggregation="mean", score=score, num=cells, dimensions=dimensions)


def stand_in_samples(plan: Plan) -> DatasetDict:
    rows = (plan.row(cell, plan.problem(cell)) for cell in plan.cells)
    subsets = grouped(rows, lambda row: row.subset)
    return DatasetDict({subset: MemoryDataset(_samples(own), name=subset) for subset, own in subsets.items()})


def write_records(run: Run, cache: CacheManager) -> None:
    """Writes the predictions and reviews of the host's dashboard. They hold a stand-in for each prompt."""
    for subset, rows in grouped(run.rows, lambda row: row.subset).items():
        for path in (cache.get_prediction_cache_path(subset), cache.get_review_cache_path(subset)):
            Path(path).unlink(missing_ok=True)
        for row, sample in zip(rows, _samples(rows), strict=True):
            if row.was_sent:
                output = ModelOutput.from_content(run.model, row.response or "", error=row.reason)
                state = TaskState(run.model, sample, [*sample.input, output.message], output, completed=True)
                cache.save_prediction_cache(subset, state)
                cache.save_review_cache(subset, state, _sample_score(row, sample))
    cache.close()


def _samples(rows: Iterable[Row]) -> list[Sample]:
    return [
        Sample(
            id=number,
            group_id=number,
            input=[ChatMessageUser(content=f"[a haystack of {row.context_length:,} tokens]\n\n{row.question}")],
            target=row.expected,
            metadata=row.model_dump(include={"status", *(field.name for field in fields(Cell))}),
        )
        for number, row in enumerate(rows)
    ]


def _sample_score(row: Row, sample: Sample) -> SampleScore:
    score = Score(
        value={} if row.score is None else {"acc": row.score},
        status=ScoreStatus.EXCLUDED if row.score is None else ScoreStatus.SUCCESS,
        prediction=row.response,
        extracted_prediction=row.response,
        explanation=row.reason or (row.judge.reason if row.judge else None),
        main_score_name="acc",
    )
    return SampleScore(score=score, sample_id=sample.id, group_id=sample.id, sample_metadata=sample.metadata)
