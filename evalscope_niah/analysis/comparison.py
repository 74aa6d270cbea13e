"""Runs side by side, and the later ones against the first: their scores, flipped cells and speed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from statistics import fmean, median
from typing import Any, get_args

from evalscope_niah.analysis import drift
from evalscope_niah.analysis.curve import RunCurves
from evalscope_niah.analysis.decision import (
    Change,
    Compared,
    Decision,
    DecisionOutcome,
    Rules,
    curves_to_compare,
    decide,
)
from evalscope_niah.analysis.drift import ReplyChange, ReplyPair, reply_change
from evalscope_niah.analysis.effective import EffectiveLength, of_curve, weakest
from evalscope_niah.analysis.standings import Entry, Ranking, contenders, rank, table_of
from evalscope_niah.core.errors import InputError
from evalscope_niah.core.grouping import grouped
from evalscope_niah.core.models import FrozenModel
from evalscope_niah.core.rows import FailureKind, Row
from evalscope_niah.core.run import Run
from evalscope_niah.stats.intervals import TOLERANCE
from evalscope_niah.store.pairing import Pairing, PairingKind, pair_runs, pair_to_compare
from evalscope_niah.store.scores import (
    PromptKey,
    count_failures,
    is_context_only,
    median_ttft,
    on_grid,
    prompt_of,
    set_aside,
)

FLIP = 0.5
SIDES = ("baseline", "candidate")
Sides = tuple[list[Row], list[Row]]


class Timing(FrozenModel):
    """The median times of some cells."""

    cells: int
    seconds: float
    ttft_seconds: float | None


class Speed(FrozenModel):
    uncached: Timing | None
    cached: Timing | None
    unreported: Timing | None
    """The requests of a server that does not say what its cache served."""


def _speed(rows: Sequence[Row]) -> Speed:
    def kind(row: Row) -> str:
        if row.usage.cached_tokens is None:
            return "unreported"
        return "cached" if row.usage.is_cache_hit else "uncached"

    timed = grouped((row for row in rows if row.is_scored and row.duration_seconds), kind)
    return Speed(**{name: _timing(timed.get(name, [])) for name in Speed.model_fields})


def _timing(rows: Sequence[Row]) -> Timing | None:
    if not rows:
        return None
    seconds = median(row.duration_seconds or 0 for row in rows)
    return Timing(cells=len(rows), seconds=seconds, ttft_seconds=median_ttft(rows))


class Flip(FrozenModel):
    subset: str
    task: str
    context_length: int
    depth_percent: int | float
    seed: int
    item: int | None
    condition: str | None
    baseline: float | str
    """A score, or the status of a cell that the server refused or failed on."""
    candidate: float | str
    record: str | None
    """Its place in the user's file."""
    question: str
    expected: list[str]
    baseline_row: int
    candidate_row: int
    baseline_response: str | None
    """For a status, its reason."""
    candidate_response: str | None


def _flipped(baseline: Run, candidate: Run) -> list[Flip]:
    """The cells whose score moved by `FLIP`, or that only one run scored. The worst losses come first."""
    old, new = _results(baseline), _results(candidate)
    flips = []
    for prompt in (prompt for prompt in old if prompt in new):
        (was, old_number), (now, new_number) = old[prompt], new[prompt]
        moved = (now if isinstance(now, float) else 0) - (was if isinstance(was, float) else 0)
        if type(was) is not type(now) or abs(moved) >= FLIP - TOLERANCE:
            first, second = baseline.rows[old_number], candidate.rows[new_number]
            flip = Flip(
                **prompt._asdict(),
                baseline=was,
                candidate=now,
                record=str(first.details["record"]) if "record" in first.details else None,
                question=first.question or second.question,
                expected=first.expected or second.expected,
                baseline_row=old_number,
                candidate_row=new_number,
                baseline_response=first.reason or first.response,
                candidate_response=second.reason or second.response,
            )
            flips.append((moved, flip))
    return [flip for _, flip in sorted(flips, key=lambda pair: pair[0])]


def _results(run: Run) -> dict[PromptKey, tuple[float | str, int]]:
    """Each cell's score or status, with the number of its row. Of repeats, that is the one nearest to their mean."""
    results: dict[PromptKey, tuple[float | str, int]] = {}
    repeats: dict[PromptKey, list[tuple[float, int]]] = {}
    for number, row in enumerate(run.rows):
        if row.variant is None and row.score is not None:
            repeats.setdefault(prompt_of(row), []).append((row.score, number))
        elif row.variant is None and (row.was_sent or row.counts_as == "window"):
            results[prompt_of(row)] = row.status, number
    for prompt, scored in repeats.items():
        mean = fmean(score for score, _ in scored) if len(scored) > 1 else float(scored[0][0])
        results[prompt] = mean, min((abs(score - mean), number) for score, number in scored)[1]
    return results


class LengthChange(Change):
    context_length: int
    failures: dict[str, dict[FailureKind, int]]
    """Of the baseline and of the candidate."""
    speed: dict[str, Speed]
    replies: ReplyChange | None
    noise_floor: ReplyChange | None
    """The same between the baseline and a repeat of it."""


class TaskChange(Change):
    task: str


class SubsetChange(Change):
    effective_length: dict[str, EffectiveLength]
    by_length: list[LengthChange]
    by_task: list[TaskChange]
    flipped: list[Flip]


class Comparison(Decision):
    pairing: PairingKind
    notes: list[str]
    replies: ReplyChange | None
    noise_floor: ReplyChange | None
    subsets: dict[str, SubsetChange]


@dataclass(frozen=True)
class SideBySide:
    runs: Sequence[Run]
    labels: Sequence[str]
    rules: Rules
    table: list[Entry]
    ranking: Ranking
    comparisons: list[Comparison]
    """One for each run after the first."""

    @property
    def outcome(self) -> DecisionOutcome:
        """The worst of the later runs' outcomes."""
        outcomes = (pair.outcome for pair in self.comparisons)
        return max(outcomes, key=get_args(DecisionOutcome).index, default="inconclusive")


def compare(
    runs: Sequence[Run],
    labels: Sequence[str],
    rules: Rules,
    at: int | None = None,
    repeat: Run | None = None,
    swept: bool = False,
) -> SideBySide:
    """Sets the runs side by side. `repeat` is the baseline run again. `swept` runs may differ in their wording."""
    pairings = [pair_to_compare(runs[0], run, not rules.paired, swept) for run in runs[1:]]
    before = on_grid(runs[0].rows)
    if repeat:
        pair_runs(runs[0], repeat)
    repeats = drift.pairs_of(before, on_grid(repeat.rows)) if repeat else drift.repeats_of(before)
    own = contenders(runs, labels, rules.threshold)
    comparisons = []
    for run, contender, pairing in zip(runs[1:], own[1:], pairings, strict=True):
        curves = [own[0].curves, contender.curves]
        if any(map(is_context_only, (*runs[0].rows, *run.rows))):
            curves = curves_to_compare(runs[0], run, rules.threshold)
        its_rules = replace(rules, paired=pairing.kind != "unpaired")
        comparisons.append(_compare_two(runs[0], run, its_rules, pairing, curves, repeats))
    return SideBySide(runs, labels, rules, table_of(own, at), rank(own, at), comparisons)


def _compare_two(
    baseline: Run, candidate: Run, rules: Rules, pairing: Pairing, curves: Sequence[RunCurves], repeats: list[ReplyPair]
) -> Comparison:
    rows = [on_grid(baseline.rows), on_grid(candidate.rows)]
    before, after = (grouped(side, lambda row: row.subset) for side in rows)
    if not before.keys() & after.keys():
        raise InputError(f"The runs share no subset: {', '.join(before)} against {', '.join(after)}.")
    notes = [*pairing.notes, *(f"Only one run has the subset {name}." for name in sorted(before.keys() ^ after.keys()))]
    decision = decide(baseline, candidate, rules, curves)
    if decision.searched:
        notes.append("A search skipped cells, so the differences cover only those that both runs were asked.")
    if aside := set_aside(baseline.rows):
        notes.append(f"The curves leave out the questions that the baseline never could answer: {len(aside):,}.")
    answered = drift.pairs_of(*rows) if rules.paired else []
    replies = reply_change(answered)
    if any(run.info.settings.get("logprobs") for run in (baseline, candidate)) and not (replies and replies.drift):
        notes.append("Drift is not shown: it needs the same prompts, and log-probabilities from both servers.")
    flips = grouped(_flipped(baseline, candidate) if rules.paired else [], lambda flip: flip.subset)
    pairs_at, repeats_at = drift.by_length(answered), drift.by_length(repeats)

    def change(old: list[Row], new: list[Row]) -> dict[str, Any]:
        return dict(Compared(old, new, rules.paired).change())

    def at_length(subset: str, length: int, sides: Sides) -> LengthChange:
        return LengthChange(
            context_length=length,
            failures=dict(zip(SIDES, map(count_failures, sides), strict=True)),
            speed=dict(zip(SIDES, map(_speed, sides), strict=True)),
            replies=reply_change(pairs_at.get((subset, length), [])),
            noise_floor=reply_change(repeats_at.get((subset, length), [])),
            **change(*sides),
        )

    def of_subset(name: str, sides: Sides) -> SubsetChange:
        # Most comparisons have one subset and one task, whose change is then the overall one.
        whole = dict(decision.overall) if len(before) == len(after) == 1 else change(*sides)
        tasks = _split(sides, "report_label")
        reaches = ({task: of_curve(curve) for (subset, task), curve in own.items() if subset == name} for own in curves)
        return SubsetChange(
            **whole,
            effective_length=dict(zip(SIDES, map(weakest, reaches), strict=True)),
            by_length=[at_length(name, length, own) for length, own in _split(sides, "context_length").items()],
            by_task=[TaskChange(task=task, **change(*own) if len(tasks) > 1 else whole) for task, own in tasks.items()],
            flipped=flips.get(name, []),
        )

    return Comparison(
        **dict(decision),
        pairing=pairing.kind,
        notes=notes,
        replies=replies,
        noise_floor=reply_change(repeats),
        subsets={name: of_subset(name, (before[name], after[name])) for name in before if name in after},
    )


def _split(sides: Sides, field: str) -> dict[Any, Sides]:
    """Both runs' rows, by the values that either has in this field."""
    old, new = (grouped(rows, attrgetter(field)) for rows in sides)
    return {value: (old.get(value, []), new.get(value, [])) for value in sorted(old.keys() | new.keys())}
