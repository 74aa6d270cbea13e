"""The figures of one task, and of several together: scores, curve, effective length and weak spots."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from pydantic import Field

from evalscope_niah.analysis import accounting, questions, weak_spots
from evalscope_niah.analysis.curve import Curve, CurvePoint
from evalscope_niah.analysis.effective import EffectiveLength, more_seeds, of_curve, weakest
from evalscope_niah.analysis.judge_faults import JudgeFault, judge_fault
from evalscope_niah.analysis.lengths import Length, LengthOutcome, Threshold, lengths_of
from evalscope_niah.core.models import FrozenModel
from evalscope_niah.core.rows import FailureKind, ReadBy, Row
from evalscope_niah.core.states import State, Status
from evalscope_niah.stats.intervals import Estimate, unpaired_difference
from evalscope_niah.store.scores import (
    by_haystack,
    count_failures,
    count_statuses,
    mean_score,
    median_ttft,
    on_grid,
    on_measured_records,
    on_same_records,
    prompt_scores,
    was_searched,
)

_WORST_FIRST: tuple[LengthOutcome, ...] = ("window", "fail", "missing", "unsettled", "pass", "untested")


class LengthScore(Estimate):
    context_length: int
    cells: int
    statuses: dict[Status, int]
    failures: dict[FailureKind, int]
    gaps: dict[State, int] = Field(exclude=True)
    """The unscored cells, by their cause."""
    outcome: LengthOutcome
    more_seeds: int | None
    ttft_seconds: float | None
    """The median time to the first token, where the server shows it."""


class WeakestTasks(FrozenModel):
    """The tasks whose scores end the shortest effective length, where others reach further."""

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
    base: Estimate | None = None
    """One task's score with no haystack. Several tasks have no base, curve or area."""
    base_cells: int = 0
    base_failures: dict[FailureKind, int]
    base_statuses: dict[Status, int] = Field(default_factory=dict)
    reference_length: int | None = None
    """The length whose score a relative threshold is a share of, where that is not the base."""
    curve: list[CurvePoint] = Field(default_factory=list)
    area: Estimate | None = None
    pooled_tasks: list[str]
    """Those in its scores: all but the ones that are beyond the model."""
    tasks_beyond: list[str] = Field(default_factory=list)
    lengths_differ: bool = False
    """Whether those were asked unlike, so that a mean over them by length and depth would mislead."""
    stopped_by_cap: bool
    answerable: questions.Answerable | None
    judge_fault: JudgeFault | None
    weakest_tasks: WeakestTasks | None = None
    weakest: "ScoreSummary | None" = Field(None, exclude=True)
    """Of several tasks, the figures of the one whose effective length this is."""
    unmeasured_tasks: list[str] = Field(default_factory=list)
    """Of several tasks, those that the model may be able to do, but that have no effective length."""
    lowest_task: TaskScore | None = None
    """The task with the lowest score, where the tasks' scores differ."""
    rise: Rise | None = None
    learns_in_context: bool = False
    statuses: dict[Status, int]
    withheld: int = Field(exclude=True)
    """The cells that have a reply but no score."""
    failures: dict[FailureKind, int]
    read_by: dict[ReadBy, int]
    sampled: bool
    records: Records | None
    scorers: dict[str, int]
    providers: dict[str, int]
    """The scored replies of each, where a gateway names them."""
    token_ratio: float | None
    uses_depth: bool
    tasks_without_depth: list[str]
    weak_depths: weak_spots.WeakDepths | None
    weak_needle: weak_spots.WeakNeedle | None
    by_length: list[LengthScore]
    by_depth: list[weak_spots.DepthScore]
    by_needle: list[weak_spots.NeedleRecall]


def of_task(rows: list[Row], threshold: Threshold, is_capped: bool) -> ScoreSummary:
    curve = Curve.of(rows, threshold)
    effective = of_curve(curve)
    outcomes = dict(zip(curve.tested, curve.outcomes, strict=True))
    by_length = []
    for length in curve.lengths:
        outcome, seeds = outcomes.get(length, "untested"), None
        if outcome in ("pass", "fail"):
            is_decided = not effective.low < length.tokens <= effective.high
            seeds = 0 if is_decided else more_seeds(length, curve.pass_mark)
        by_length.append(_length(length, length.score, outcome, seeds))
    return ScoreSummary(
        **_of_cells(rows, rows, effective, is_capped),
        base=curve.base_score,
        base_cells=curve.base.answers,
        base_failures=count_failures(curve.base.rows),
        base_statuses=count_statuses(curve.base.rows),
        reference_length=(curve.reference.tokens or None) if curve.reference else None,
        curve=curve.points,
        area=curve.area,
        rise=_rise(curve) if effective.tokens is None and effective.falls_short else None,
        learns_in_context=curve.may_rise,
        by_length=by_length,
    )


def of_tasks(rows: list[Row], parts: Mapping[str, ScoreSummary], is_capped: bool) -> ScoreSummary:
    tasks = {name: parts[name] for name in dict.fromkeys(row.report_label for row in rows)}
    if len(tasks) == 1:
        return parts[rows[0].report_label]
    effective = weakest({name: part.effective_length for name, part in tasks.items()})
    able = {name: part for name, part in tasks.items() if part.effective_length.limited_by != "task"} or tasks
    pooled, is_sampled = [row for row in rows if row.report_label in able], was_searched(rows)
    scored = {name: part for name, part in able.items() if part.score is not None}
    by_tokens = {name: {entry.context_length: entry for entry in part.by_length} for name, part in able.items()}
    by_length = []
    for length in lengths_of(pooled):
        own = {name: entries[length.tokens] for name, entries in by_tokens.items() if length.tokens in entries}
        counted = [own[name] for name in scored if name in own and own[name].score is not None]
        # A mean that lacks a task, or weighs one more, would rise where a weak task was asked less.
        score = Estimate()
        if counted and len(counted) == len(scored):
            score = length.score if not is_sampled and not length.lost else _mean_of(counted)
        worst = min(own.values(), key=lambda entry: (_WORST_FIRST.index(entry.outcome), entry.score or 0))
        by_length.append(_length(length, score, worst.outcome, worst.more_seeds))
    measured = {name: part for name, part in scored.items() if part.effective_length.is_measured}
    means = {name: part.score or 0 for name, part in measured.items()}
    lowest = min(means, key=means.__getitem__) if len(set(means.values())) > 1 and not is_sampled else None
    has_gaps = any(entry.cells and entry.score is None for entry in by_length)
    return ScoreSummary(
        **_of_cells(rows, pooled, effective, is_capped),
        base_failures=sum((Counter(part.base_failures) for part in tasks.values()), Counter()),
        tasks_beyond=[name for name in tasks if name not in able],
        lengths_differ=len(able) > 1 and (is_sampled or has_gaps),
        weakest_tasks=_weakest_tasks(measured, effective),
        weakest=tasks.get(effective.weakest_task or ""),
        unmeasured_tasks=[name for name in able if name not in measured] if measured else [],
        lowest_task=TaskScore(task=lowest, score=means[lowest]) if lowest else None,
        by_length=by_length,
    )


def _of_cells(rows: list[Row], pooled: list[Row], effective: EffectiveLength, is_capped: bool) -> dict[str, Any]:
    """The fields that one task and several have alike. The scores are of the `pooled` rows, and the counts of all."""
    compared = on_measured_records(pooled)
    of_one_task = compared if len({row.task for row in rows}) == 1 else []
    records, kept = _count_records(on_grid(rows)), _count_records(on_same_records(rows))
    return {
        **dict(mean_score(pooled)),
        "effective_length": effective,
        "pooled_tasks": list(dict.fromkeys(row.report_label for row in pooled)),
        "stopped_by_cap": is_capped,
        "answerable": questions.answerable(pooled, effective),
        "judge_fault": judge_fault(rows),
        "statuses": count_statuses(rows),
        "withheld": sum(row.has_unscored_reply for row in on_grid(rows)),
        "failures": count_failures(rows),
        "read_by": Counter(row.read_by for row in on_grid(rows) if row.read_by),
        "sampled": was_searched(rows),
        "records": Records(compared=kept, all=records) if kept < records else None,
        "scorers": accounting.scorers(rows),
        "providers": accounting.providers(rows),
        "token_ratio": accounting.token_ratio(rows),
        "uses_depth": any(row.uses_depth for row in pooled),
        "tasks_without_depth": list(dict.fromkeys(row.task for row in pooled if not row.uses_depth)),
        "weak_depths": weak_spots.weak_depths(compared),
        "weak_needle": weak_spots.weak_needle(of_one_task),
        "by_depth": weak_spots.by_depth(compared),
        "by_needle": weak_spots.by_needle(of_one_task),
    }


def _mean_of(tasks: Sequence[Estimate]) -> Estimate:
    """The mean in which each task weighs the same. Their errors are independent, so they add as squares."""
    scores = [each.score or 0 for each in tasks]
    below = math.dist(scores, [each.low or 0 for each in tasks]) / len(tasks)
    above = math.dist(scores, [each.high or 0 for each in tasks]) / len(tasks)
    return Estimate(score=fmean(scores), low=fmean(scores) - below, high=fmean(scores) + above)


def _weakest_tasks(measured: Mapping[str, ScoreSummary], shortest: EffectiveLength) -> WeakestTasks | None:
    names = [
        name
        for name, part in sorted(measured.items(), key=lambda pair: pair[0] != shortest.weakest_task)
        if part.effective_length.falls_short and part.effective_length.tokens == shortest.tokens
    ]
    return WeakestTasks(tasks=names, tokens=shortest.tokens) if 0 < len(names) < len(measured) else None


def _rise(curve: Curve) -> Rise | None:
    shortest, best = curve.scored[0], max(curve.scored, key=lambda length: round(length.mean, 9))
    if best is shortest:
        return None
    before, after = (list(by_haystack(prompt_scores(each.rows), each.rows).values()) for each in (shortest, best))
    return Rise(
        shortest=shortest.tokens,
        shortest_score=shortest.mean,
        best=best.tokens,
        best_score=best.mean,
        clear=unpaired_difference(before, after).low > 0,
    )


def _length(length: Length, score: Estimate, outcome: LengthOutcome, seeds: int | None) -> LengthScore:
    return LengthScore(
        context_length=length.tokens,
        **dict(score),
        cells=sum(row.is_scored for row in length.rows),
        statuses=count_statuses(length.rows),
        failures=count_failures(length.rows),
        gaps=Counter(row.state for row in length.rows if not row.is_scored),
        outcome=outcome,
        more_seeds=seeds,
        ttft_seconds=median_ttft(length.rows),
    )


def _count_records(rows: Sequence[Row]) -> int:
    return len({(row.task, row.item) for row in rows if row.item is not None})
