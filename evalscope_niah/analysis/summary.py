"""The figures of a run's verdict, from its cells alone."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from statistics import fmean
from typing import Any

from evalscope_niah.analysis import accounting, questions, weak_spots
from evalscope_niah.analysis.effective import EffectiveLength, effective_length, more_seeds
from evalscope_niah.analysis.judge_faults import JudgeFault, judge_fault
from evalscope_niah.analysis.lengths import Curve, Length, LengthOutcome, Threshold, measure_curve
from evalscope_niah.analysis.questions import Label, Question
from evalscope_niah.core.grouping import grouped
from evalscope_niah.core.models import FrozenModel, Insights, Table
from evalscope_niah.core.rows import FailureKind, ReadBy, Row
from evalscope_niah.core.run import Run, RunInfo
from evalscope_niah.core.states import State, Status
from evalscope_niah.stats.intervals import Estimate, unpaired_difference
from evalscope_niah.store.scores import (
    RIGHT,
    count_failures,
    count_statuses,
    mean_score,
    median_ttft,
    on_grid,
    on_measured_records,
    on_same_records,
    was_searched,
)
from evalscope_niah.tasks.optional import HasInsights
from evalscope_niah.tasks.registry import built_in

LEARNING = "in-context learning"


class LengthScore(Estimate):
    context_length: int
    cells: int
    statuses: dict[Status, int]
    failures: dict[FailureKind, int]
    outcome: LengthOutcome
    more_seeds: int | None
    ttft_seconds: float | None
    """The median time to the first token, where the server shows it."""


class WeakestTasks(FrozenModel):
    """The tasks with the shortest effective length, where the mean over tasks hides them."""

    tasks: list[str]
    tokens: int | None


class TaskScore(FrozenModel):
    task: str
    score: float


class Rise(FrozenModel):
    """The best length, where it beats a shortest one that fails."""

    shortest: int
    shortest_score: float
    best: int
    best_score: float
    clear: bool
    """Whether by more than noise."""


class Records(FrozenModel):
    compared: int
    all: int


class ScoreSummary(Estimate):
    """The figures of a subset, a skill or a task."""

    effective_length: EffectiveLength
    answerable: questions.Answerable | None
    judge_fault: JudgeFault | None
    weakest_tasks: WeakestTasks | None
    lowest_task: TaskScore | None
    """The task with the lowest score, where the tasks' scores differ."""
    reliable_tasks: int
    """How many of several tasks have an effective length."""
    rise: Rise | None
    learns_in_context: bool
    statuses: dict[Status, int]
    failures: dict[FailureKind, int]
    read_by: dict[ReadBy, int]
    sampled: bool
    records: Records | None
    scorers: dict[str, int]
    token_ratio: float | None
    uses_depth: bool
    tasks_without_depth: list[str]
    weak_depths: weak_spots.WeakDepths | None
    weak_needle: weak_spots.WeakNeedle | None
    by_length: list[LengthScore]
    by_depth: list[weak_spots.DepthScore]
    by_needle: list[weak_spots.NeedleRecall]


@dataclass(frozen=True)
class TaskSummary:
    part: ScoreSummary
    skill: str
    insights: Insights | None
    questions: list[Question]
    labels: list[Label]


@dataclass(frozen=True)
class SubsetSummary:
    part: ScoreSummary
    tasks: dict[str, TaskSummary]
    skills: dict[str, ScoreSummary] = field(default_factory=dict)
    """Empty where there is one task."""

    def tasks_of(self, skill: str) -> list[str]:
        return [name for name, task in self.tasks.items() if task.skill == skill]


@dataclass(frozen=True)
class DesignVerdict:
    """What a design such as the audit concludes. The reports show it in place of the effective lengths."""

    headline: str
    lines: list[str]
    remarks: list[str]
    table: Table
    reproducers: dict[str, str]
    """By finding, a script's path from the reports folder."""
    stored: dict[str, Any]
    """Its fields in the summary's file."""


@dataclass(frozen=True)
class Summary:
    model: str
    info: RunInfo
    threshold: Threshold
    show_score: bool
    statuses: dict[Status, int]
    scorers: dict[str, int]
    grader_versions: list[int]
    spending: accounting.Spending
    sharing: accounting.Sharing | None
    unscored: dict[State, accounting.Unscored]
    replies_without_usage: int
    lacks_logprobs: bool
    """They were asked for, and no reply has them."""
    misses_at_output_limit: int
    first_garbage: Row | None
    """At the shortest length that has any."""
    subsets: dict[str, SubsetSummary]
    design_verdict: DesignVerdict | None = None


def summarise(
    run: Run, threshold: float | None = None, threshold_mode: str | None = None, show_score: bool | None = None
) -> Summary:
    """The options default to the run's own settings."""
    bar = Threshold.of(run, threshold, threshold_mode)
    scored = [row for row in run.rows if row.is_scored]
    misses = [row for row in on_grid(scored) if (row.score or 0) < RIGHT]
    return Summary(
        model=run.model,
        info=run.info,
        threshold=bar,
        show_score=bool(run.info.settings.get("show_score")) if show_score is None else show_score,
        statuses=count_statuses(run.rows),
        scorers=accounting.scorers(run.rows),
        grader_versions=sorted({row.grader_version for row in scored if row.grader_version}),
        spending=accounting.account(run),
        sharing=accounting.sharing(run.rows),
        unscored=accounting.unscored(on_grid(run.rows)),
        replies_without_usage=sum(not row.usage.input_tokens for row in scored),
        lacks_logprobs=bool(scored and run.info.settings.get("logprobs")) and not any(row.logprobs for row in scored),
        misses_at_output_limit=sum(row.finish_reason == "length" for row in misses if row.failure != "garbage"),
        first_garbage=min(
            (r for r in misses if r.failure == "garbage"), key=attrgetter("context_length"), default=None
        ),
        subsets={name: _subset(rows, bar) for name, rows in grouped(run.rows, lambda row: row.subset).items()},
    )


def insights(rows: Sequence[Row]) -> Insights | None:
    """For the rows of one subset and task. A cells file never makes us import a user's own task."""
    task = built_in(rows[0].task) if any(row.is_scored for row in rows) else None
    return task.insights(rows) if isinstance(task, HasInsights) else None


def _subset(rows: list[Row], threshold: Threshold) -> SubsetSummary:
    by_task = grouped(rows, lambda row: row.report_label)
    tasks = {
        name: TaskSummary(
            _part(task_rows, threshold, {}),
            task_rows[0].skill,
            insights(task_rows),
            questions.questions(task_rows),
            questions.labels(task_rows),
        )
        for name, task_rows in by_task.items()
    }
    if len(tasks) == 1:
        return SubsetSummary(tasks[rows[0].report_label].part, tasks)
    skills = {
        skill: _part(skill_rows, threshold, tasks) for skill, skill_rows in grouped(rows, lambda row: row.skill).items()
    }
    return SubsetSummary(_part(rows, threshold, tasks), tasks, skills)


def _part(rows: list[Row], threshold: Threshold, tasks: dict[str, TaskSummary]) -> ScoreSummary:
    """`tasks` holds the single tasks, where the rows are of several."""
    compared = on_measured_records(rows)
    curve = measure_curve(rows, threshold)
    of_one_task = compared if len({row.task for row in rows}) == 1 else []
    records, kept = _count_records(on_grid(rows)), _count_records(on_same_records(rows))
    effective = effective_length(rows, threshold)
    reaches = {
        row.report_label: tasks[row.report_label].part.effective_length.tokens or 0 for row in on_grid(rows) if tasks
    }
    means = {task: score for task in reaches if (score := tasks[task].part.score) is not None}
    lowest = min(means, key=means.__getitem__) if len(set(means.values())) > 1 else None
    return ScoreSummary(
        **dict(mean_score(rows)),
        effective_length=effective,
        answerable=questions.answerable(rows, effective),
        judge_fault=judge_fault(rows),
        weakest_tasks=_weakest_tasks(
            dict(sorted(reaches.items(), key=lambda pair: means.get(pair[0], 0))), effective.tokens or 0
        ),
        lowest_task=TaskScore(task=lowest, score=means[lowest]) if lowest else None,
        reliable_tasks=sum(map(bool, reaches.values())),
        rise=_rise(curve) if effective.tokens is None and effective.limited_by == "score" else None,
        learns_in_context=all(row.skill == LEARNING for row in rows),
        statuses=count_statuses(rows),
        failures=count_failures(rows),
        read_by=Counter(row.read_by for row in on_grid(rows) if row.read_by),
        sampled=was_searched(rows),
        records=Records(compared=kept, all=records) if kept < records else None,
        scorers=accounting.scorers(rows),
        token_ratio=accounting.token_ratio(rows),
        uses_depth=any(row.uses_depth for row in rows),
        tasks_without_depth=list(dict.fromkeys(row.task for row in rows if not row.uses_depth)),
        weak_depths=weak_spots.weak_depths(compared),
        weak_needle=weak_spots.weak_needle(of_one_task),
        by_length=[_length(length, curve.pass_mark) for length in curve.lengths],
        by_depth=weak_spots.by_depth(compared),
        by_needle=weak_spots.by_needle(of_one_task),
    )


def _weakest_tasks(reaches: dict[str, int], pooled: int) -> WeakestTasks | None:
    shortest = min(reaches.values(), default=pooled)
    names = [name for name, tokens in reaches.items() if tokens == shortest]
    return WeakestTasks(tasks=names, tokens=shortest or None) if shortest < pooled else None


def _rise(curve: Curve) -> Rise | None:
    scored = [length for length in curve.lengths if length.scores]
    best = max(scored, key=lambda length: round(fmean(length.scores), 9), default=None)
    if best is None or best is scored[0]:
        return None
    return Rise(
        shortest=scored[0].tokens,
        shortest_score=fmean(scored[0].scores),
        best=best.tokens,
        best_score=fmean(best.scores),
        clear=unpaired_difference(scored[0].samples, best.samples).low > 0,
    )


def _length(length: Length, pass_mark: float) -> LengthScore:
    return LengthScore(
        context_length=length.tokens,
        **dict(mean_score(length.rows)),
        cells=sum(row.is_scored for row in length.rows),
        statuses=count_statuses(length.rows),
        failures=count_failures(length.rows),
        outcome=length.outcome,
        more_seeds=more_seeds(length, pass_mark) if length.outcome in ("pass", "fail") else None,
        ttft_seconds=median_ttft(length.rows),
    )


def _count_records(rows: Sequence[Row]) -> int:
    return len({(row.task, row.item) for row in rows if row.item is not None})
