"""The figures of an audit, from its cells alone: its findings, and whether each condition was really met."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median, mode
from typing import Any, Literal

from evalscope_niah.analysis.effective import EffectiveLength, effective_length
from evalscope_niah.analysis.lengths import Threshold
from evalscope_niah.audit.baseline import AgainstBaseline, against_baseline, lost_answers
from evalscope_niah.audit.findings import (
    COVERED_BY,
    DOUBT,
    Kind,
    Suspicion,
    cold_twins,
    has_replied,
    suspicions,
    twin_key,
)
from evalscope_niah.core.cell import CONDITIONS, Condition
from evalscope_niah.core.grouping import grouped
from evalscope_niah.core.models import FrozenModel
from evalscope_niah.core.rows import FailureKind, Row
from evalscope_niah.core.run import Run
from evalscope_niah.core.states import State, Status
from evalscope_niah.server.cache import JITTER_SECONDS, Timing, came_from_a_cache
from evalscope_niah.stats.intervals import Estimate
from evalscope_niah.store.scores import (
    RIGHT,
    count_failures,
    count_statuses,
    is_too_many_lost,
    mean_score,
    median_ttft,
    on_grid,
)
from evalscope_niah.text.lexicon import STOP_WORDS

Result = Literal["failed", "passed", "not exercised", "inconclusive"]
Doubt = Literal["covered", "incomplete", "weak_model", "off_topic"]
_LEAST_ANSWERED, _LEAST_NEW = 0.25, 0.1
_TIME_OF_A_SECOND_HALF = 0.85
"""At most, of the whole prompt's. It attends to the first half too, so it may take three quarters."""
_DECLINING = "^no[ ,.]|^none|sorry|unable|unknown|cannot|n't| not |answer|没有|未|无法|不知|找不|答案"
ATTEMPT_WORDS = 12
LEAST_RIGHT = 8
"""With fewer right answers when cold, even their total loss would prove nothing."""
Twins = tuple[Row, Row]
"""An answered row, and its cold twin."""


class AuditFinding(FrozenModel):
    condition: Condition
    kind: Kind
    context_length: int
    """The shortest at which it shows."""
    rows: list[int]
    """The spoilt ones, by their number in the cells file."""
    of: int
    """The requests from that length on. For a drop, those that were right cold."""
    server_died: bool
    asked_again: bool
    against_baseline: bool = False
    """Whether the replies are set against the baseline's, and not against the cold ones."""

    @property
    def reproducer(self) -> str:
        """Relative to the cells file."""
        return f"reproduce/{self.condition}_{self.kind}/run.sh"


class ConditionLength(Estimate):
    context_length: int
    status: Result
    doubt: Doubt | None
    cells: int
    right: int
    statuses: dict[Status, int]
    failures: dict[FailureKind, int]
    exercised: bool
    unsent: int
    """At a cap, or as the audit was stopped."""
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
    baseline: AgainstBaseline | None


def audit_of(run: Run, threshold: Threshold) -> Audit | None:
    conditions = grouped(on_grid(run.rows), lambda row: row.condition)
    if "cold" not in conditions:
        return None
    suspected = suspicions(run.rows, run.info.server.published_window)
    findings = [_finding(each) for each in suspected if each.is_confirmed]
    doubted = (each for each in suspected if each.test != "drop" or each.evidence(each.strongest) >= DOUBT)
    baseline = against_baseline(run, threshold)
    if baseline and baseline.has_fallen and not any(found.condition == "cold" for found in findings):
        findings = [*_fall_from_the_baseline(run), *findings]
    return Audit(
        findings=findings,
        unconfirmed=[_finding(each) for each in doubted if not each.is_confirmed],
        conditions={
            name: _condition(name, conditions, run, findings, threshold) for name in CONDITIONS if name in conditions
        },
        baseline=baseline,
        concurrency=run.info.settings.get("concurrency"),
        right_cold=_count_right(conditions["cold"]),
        earlier_crashes=[notice.text for notice in run.info.notices if notice.code == "earlier_crash"],
    )


def _count_right(rows: Sequence[Row]) -> int:
    return sum((row.score or 0) >= RIGHT for row in rows)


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


def _fall_from_the_baseline(run: Run) -> Iterator[AuditFinding]:
    numbers, of = lost_answers(run)
    if lost := [run.rows[number] for number in numbers]:
        yield AuditFinding(
            condition="cold",
            kind=mode(row.failure or "miss" for row in lost),
            context_length=lost[0].context_length,
            rows=numbers,
            of=of,
            asked_again=False,
            server_died=False,
            against_baseline=True,
        )


def _condition(
    name: Condition, conditions: dict[Any, list[Row]], run: Run, findings: list[AuditFinding], threshold: Threshold
) -> ConditionResult:
    rows, cold = conditions[name], conditions["cold"]
    spoilt = {run.rows[number].context_length for found in findings if found.condition == name for number in found.rows}
    causes = [found for found in findings if found.condition in COVERED_BY[name] and not found.against_baseline]
    covered_from = min((found.context_length for found in causes), default=math.inf)
    colds, lengths = grouped(cold, lambda row: row.context_length), []
    for tokens, own in sorted(grouped(rows, lambda row: row.context_length).items()):
        its_cold = colds.get(tokens, [])
        doubt = "covered" if tokens >= covered_from else _doubt(name, own, its_cold)
        lengths.append(_length(name, own, its_cold, tokens in spoilt, doubt))
    doubts = {length.doubt for length in lengths}
    # A server may shed load, but the few replies that it then leaves prove nothing.
    answered, shed = sum(length.cells for length in lengths), sum(length.shed for length in lengths)
    if causes:
        doubt = "covered"
    elif "incomplete" in doubts or answered <= _LEAST_ANSWERED * (answered + shed):
        doubt = "incomplete"
    elif name != "cold" and _count_right(cold) < LEAST_RIGHT:
        doubt = "weak_model"
        unproven = {"status": "inconclusive", "doubt": doubt}
        lengths = [each.model_copy(update=unproven) if each.status == "passed" else each for each in lengths]
    else:
        doubt = "off_topic" if "off_topic" in doubts else None
    status = _status(bool(spoilt), doubt, any(length.exercised for length in lengths))
    return ConditionResult(
        status=status,
        doubt=doubt if status == "inconclusive" else None,
        effective_length=effective_length(rows, threshold),
        by_length=lengths,
    )


def _status(has_finding: bool, doubt: Doubt | None, is_met: bool) -> Result:
    if has_finding:
        return "failed"
    if doubt:
        return "inconclusive"
    return "passed" if is_met else "not exercised"


def _doubt(name: Condition, rows: list[Row], cold: list[Row]) -> Doubt | None:
    """What keeps the rows of one length from proving anything."""
    lost = [row.is_lost and not has_replied(row) for row in rows if row.counts_as != "load"]
    if is_too_many_lost(sum(lost), len(lost), 0) or any(row.counts_as == "unfinished" for row in rows):
        return "incomplete"
    replies = list(filter(has_replied, cold))
    if not (replies and any(map(has_replied, rows))) or _count_right(replies):
        return None
    return "off_topic" if name == "cold" and 2 * sum(map(_is_an_attempt, replies)) <= len(replies) else "weak_model"


def _is_an_attempt(row: Row) -> bool:
    """Whether a wrong reply gives some value, or in a few words speaks of the question or declines it."""
    opening = " ".join((row.response or "").lower().split()[:ATTEMPT_WORDS])
    return bool(row.details.get("stated") or re.search(words_of_an_attempt(row), opening))


def words_of_an_attempt(row: Row) -> str:
    """A pattern for Python and for `grep -E`, on lower case."""
    asked = [word for word in re.findall(r"[^\W\d_]{4,}", row.question.lower()) if word not in STOP_WORDS]
    return "|".join([*dict.fromkeys(asked), _DECLINING])


def _length(name: Condition, rows: list[Row], cold: list[Row], failed: bool, doubt: Doubt | None) -> ConditionLength:
    twins = cold_twins(cold)
    pairs = [(row, twins[twin_key(row)]) for row in rows if has_replied(row) and twin_key(row) in twins]
    timed = [row for row, _ in pairs if row.ttft_seconds]
    fresh = [row for row in timed if name == "cold" and not row.usage.is_cache_hit]
    is_met = _is_exercised(name, pairs)
    return ConditionLength(
        status=_status(failed, doubt, is_met),
        doubt=None if failed else doubt,
        unsent=sum(row.counts_as == "unfinished" for row in rows),
        **dict(mean_score(rows)),
        context_length=rows[0].context_length,
        cells=sum(row.is_scored for row in rows),
        right=_count_right(rows),
        statuses=count_statuses(rows),
        failures=count_failures(rows),
        exercised=is_met,
        shed=sum(row.counts_as == "load" for row in rows),
        changed_replies=sum(row.score == twin.score and row.response != twin.response for row, twin in pairs),
        ttft_seconds=median_ttft(timed),
        prefill_tokens_per_second=_rate([(row.billed.fresh_tokens, row.ttft_seconds or 0) for row in fresh]),
        decode_tokens_per_second=_rate([((row.usage.output_tokens or 1) - 1, _writing(row)) for row in timed]),
    )


def _rate(measures: Sequence[tuple[int, float]]) -> float | None:
    """The median of tokens a second. A reply that came in one piece shows no rate."""
    rates = [tokens / seconds for tokens, seconds in measures if tokens and seconds > 0.001]
    return median(rates) if rates else None


def _is_exercised(condition: Condition, pairs: Sequence[Twins]) -> bool:
    """Whether most of these requests really met their condition."""
    if condition == "concurrent":
        return _overlapped(pairs)
    return 2 * sum(_has_met(condition, *pair) for pair in pairs) > len(pairs)


def _has_met(condition: Condition, row: Row, cold: Row) -> bool:
    usage, is_partial = row.usage, condition == "partial"
    if condition == "follow_up":
        return True
    if condition == "cold":
        return not usage.is_cache_hit
    if usage.cached_tokens is not None:
        return usage.is_cache_hit and (not is_partial or usage.fresh_tokens > _LEAST_NEW * (usage.input_tokens or 0))
    timings = Timing(_took(row), row.ttft_seconds), Timing(_took(cold), cold.ttft_seconds)
    return came_from_a_cache(*timings, _TIME_OF_A_SECOND_HALF) if is_partial else came_from_a_cache(*timings)


def _overlapped(pairs: Sequence[Twins]) -> bool:
    """Whether the server worked on the waves' requests at once. It may have queued them.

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
    at_work = max(_writing(row) - JITTER_SECONDS, 0.4 * min(_took(cold), _took(earlier[1])) - JITTER_SECONDS / 10)
    return (row.ended_at or 0) - (earlier[0].ended_at or 0) < at_work


def _took(row: Row) -> float:
    return row.duration_seconds or 0


def _writing(row: Row) -> float:
    """The seconds from its first token to its end, or 0 where those are not known."""
    return _took(row) - row.ttft_seconds if row.ttft_seconds else 0
