"""The figures of an audit, from its cells alone: its findings, and whether each condition was really met."""

from collections.abc import Sequence
from itertools import pairwise
from statistics import median
from typing import Literal

from evalscope_niah.analysis.effective import EffectiveLength, effective_length
from evalscope_niah.analysis.lengths import Threshold
from evalscope_niah.audit.findings import COVERED_BY, DOUBT, Suspicion, cold_twins, suspicions, twin_key
from evalscope_niah.core.cell import CONDITIONS, Condition
from evalscope_niah.core.grouping import grouped
from evalscope_niah.core.models import FrozenModel
from evalscope_niah.core.rows import FailureKind, Row
from evalscope_niah.core.run import Run
from evalscope_niah.core.states import State, Status
from evalscope_niah.core.timing import JITTER_SECONDS, Timing, came_from_a_cache
from evalscope_niah.stats.intervals import Estimate
from evalscope_niah.store.scores import (
    RIGHT,
    PromptKey,
    count_failures,
    count_statuses,
    is_too_many_lost,
    mean_score,
    median_ttft,
    on_grid,
)

Result = Literal["failed", "passed", "not exercised", "inconclusive"]
Doubt = Literal["covered", "incomplete", "weak_model"]
_LEAST_ANSWERED = 0.25
LEAST_RIGHT = 8
"""With fewer right answers when cold, even their total loss would prove nothing."""
Twins = tuple[Row, Row]
"""An answered row, and its cold twin."""


class AuditFinding(FrozenModel):
    condition: Condition
    kind: FailureKind | Literal["crash"]
    context_length: int
    """The shortest at which it shows."""
    rows: list[int]
    """The spoilt ones, by their number in the cells file."""
    of: int
    """The requests from that length on. For a drop, those that were right cold."""
    server_died: bool
    asked_again: bool

    @property
    def reproducer(self) -> str:
        """Relative to the cells file."""
        return f"reproduce/{self.condition}_{self.kind}/run.sh"


class ConditionLength(Estimate):
    context_length: int
    cells: int
    right: int
    statuses: dict[Status, int]
    failures: dict[FailureKind, int]
    exercised: bool
    shed: int
    changed_replies: int
    """Those with the score of their cold twin, in other words."""
    ttft_seconds: float | None
    prefill_tokens_per_second: float | None
    """Of cold requests only."""
    decode_tokens_per_second: float | None


class ConditionResult(FrozenModel):
    status: Result
    doubt: Doubt | None
    """What keeps it from a pass, if it has no finding."""
    effective_length: EffectiveLength
    by_length: list[ConditionLength]


class Audit(FrozenModel):
    findings: list[AuditFinding]
    unconfirmed: list[AuditFinding]
    """Seen, but too rarely for a finding."""
    conditions: dict[Condition, ConditionResult]
    concurrency: int | None
    right_cold: int
    earlier_crashes: list[str]
    """Before a resume, in which the request was sent again."""


def audit_of(run: Run, threshold: Threshold) -> Audit | None:
    conditions = grouped(on_grid(run.rows), lambda row: row.condition)
    if "cold" not in conditions:
        return None
    suspected = suspicions(run.rows)
    findings = [_finding(each) for each in suspected if each.is_confirmed]
    doubted = (each for each in suspected if each.test != "drop" or each.evidence(each.strongest) >= DOUBT)
    right = sum((row.score or 0) >= RIGHT for row in conditions["cold"])
    return Audit(
        findings=findings,
        unconfirmed=[_finding(each) for each in doubted if not each.is_confirmed],
        conditions={
            name: _condition(name, conditions[name], conditions["cold"], findings, right, threshold)
            for name in CONDITIONS
            if name in conditions
        },
        concurrency=run.info.settings.get("concurrency"),
        right_cold=right,
        earlier_crashes=[notice.text for notice in run.info.notices if notice.code == "earlier_crash"],
    )


def _finding(suspicion: Suspicion) -> AuditFinding:
    bad = suspicion.bad
    return AuditFinding(
        condition=suspicion.condition,
        kind=suspicion.kind,
        context_length=bad[0].row.context_length,
        rows=[trial.number for trial in bad],
        of=sum(trial.result != "gained" for trial in suspicion.strongest),
        asked_again=any(trial.row.confirmation for trial in suspicion.trials),
        server_died=any(trial.row.state is State.SERVER_DIED for trial in bad),
    )


def _condition(
    name: Condition, rows: list[Row], cold: list[Row], findings: list[AuditFinding], right: int, threshold: Threshold
) -> ConditionResult:
    by_length = grouped(rows, lambda row: row.context_length)
    twins = cold_twins(cold)
    lengths = [_length(name, by_length[tokens], twins) for tokens in sorted(by_length)]
    at_fault = {found.condition for found in findings}
    lost = ([row.is_lost for row in length_rows if row.counts_as != "load"] for length_rows in by_length.values())
    has_holes = any(is_too_many_lost(sum(flags), len(flags), 0) for flags in lost)
    # A server may shed load, but the few replies that it then leaves prove nothing.
    answered, shed = sum(length.cells for length in lengths), sum(length.shed for length in lengths)
    is_unanswered = answered <= _LEAST_ANSWERED * (answered + shed)
    doubt: Doubt | None = None
    if at_fault.intersection(COVERED_BY[name]):
        doubt = "covered"
    elif has_holes or is_unanswered or any(row.counts_as == "unfinished" for row in rows):
        doubt = "incomplete"
    elif name != "cold" and right < LEAST_RIGHT:
        doubt = "weak_model"
    status: Result = "passed"
    if name in at_fault:
        status = "failed"
    elif doubt:
        status = "inconclusive"
    elif not any(length.exercised for length in lengths):
        status = "not exercised"
    return ConditionResult(
        status=status,
        doubt=doubt if status == "inconclusive" else None,
        effective_length=effective_length(rows, threshold),
        by_length=lengths,
    )


def _length(name: Condition, rows: list[Row], twins: dict[tuple[PromptKey, int], Row]) -> ConditionLength:
    pairs = [(row, twins[twin_key(row)]) for row in rows if row.response is not None and twin_key(row) in twins]
    timed = [row for row, _ in pairs if row.ttft_seconds]
    fresh = [row for row in timed if name == "cold" and not row.usage.is_cache_hit]
    return ConditionLength(
        **dict(mean_score(rows)),
        context_length=rows[0].context_length,
        cells=sum(row.is_scored for row in rows),
        right=sum((row.score or 0) >= RIGHT for row in rows),
        statuses=count_statuses(rows),
        failures=count_failures(rows),
        exercised=is_exercised(name, pairs),
        shed=sum(row.counts_as == "load" for row in rows),
        changed_replies=sum(row.score == twin.score and row.response != twin.response for row, twin in pairs),
        ttft_seconds=median_ttft(timed),
        prefill_tokens_per_second=_rate([(row.billed.fresh_tokens, row.ttft_seconds or 0) for row in fresh]),
        decode_tokens_per_second=_rate(
            [
                ((row.usage.output_tokens or 1) - 1, (row.duration_seconds or 0) - (row.ttft_seconds or 0))
                for row in timed
            ]
        ),
    )


def _rate(measures: Sequence[tuple[int, float]]) -> float | None:
    """A reply that came in one piece shows no rate."""
    rates = [tokens / seconds for tokens, seconds in measures if tokens and seconds > 0.001]
    return median(rates) if rates else None


def is_exercised(condition: Condition, pairs: Sequence[Twins]) -> bool:
    if condition == "concurrent":
        return _overlapped(pairs)
    if condition == "cold":
        return 2 * sum(not row.usage.is_cache_hit for row, _ in pairs) > len(pairs)
    return bool(pairs) if condition == "follow_up" else 2 * sum(map(_came_from_the_cache, pairs)) > len(pairs)


def _came_from_the_cache(pair: Twins) -> bool:
    row, cold = pair
    if row.usage.cached_tokens is not None:
        return row.usage.is_cache_hit
    return came_from_a_cache(Timing(_took(row), row.ttft_seconds), Timing(_took(cold), cold.ttft_seconds))


def _overlapped(pairs: Sequence[Twins]) -> bool:
    """Being sent together proves nothing, as a server may queue them.

    From a queue, replies come a whole request's time apart, and the first is as quick as it is alone.
    """
    proofs = []
    for wave in grouped(sorted(pairs, key=lambda pair: pair[0].ended_at or 0), lambda pair: pair[0].wave).values():
        first, its_cold = wave[0]
        was_slowed = len(wave) > 1 and _took(first) > 2 * _took(its_cold) + 3 * JITTER_SECONDS
        proofs.append(was_slowed or any(_ended_too_soon_for_a_queue(*both) for both in pairwise(wave)))
    return 2 * sum(proofs) >= len(proofs) > 0


def _ended_too_soon_for_a_queue(earlier: Twins, later: Twins) -> bool:
    row, cold = later
    writing = _took(row) - (row.ttft_seconds or _took(row))
    at_work = max(writing - JITTER_SECONDS, 0.4 * min(_took(cold), _took(earlier[1])) - JITTER_SECONDS / 10)
    return (row.ended_at or 0) - (earlier[0].ended_at or 0) < at_work


def _took(row: Row) -> float:
    return row.duration_seconds or 0
