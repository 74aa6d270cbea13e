"""Whether the requests of one condition and length really met that condition."""

from collections.abc import Sequence
from itertools import pairwise

from evalscope_niah.core.cell import Condition
from evalscope_niah.core.grouping import grouped
from evalscope_niah.core.rows import Row

Twins = tuple[Row, Row]
"""An answered row, and its cold twin."""
# Below this, a difference in time may be the client's own.
_JITTER_SECONDS = 0.03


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
    streamed = row.ttft_seconds is not None and cold.ttft_seconds is not None
    warm, alone = ((at.ttft_seconds if streamed else at.duration_seconds) or 0 for at in pair)
    return warm < 0.6 * alone - _JITTER_SECONDS


def _overlapped(pairs: Sequence[Twins]) -> bool:
    """Being sent together proves nothing, as a server may queue them.

    From a queue, replies come a whole request's time apart, and the first is as quick as it is alone.
    """
    proofs = []
    for wave in grouped(sorted(pairs, key=lambda pair: pair[0].ended_at or 0), lambda pair: pair[0].wave).values():
        first, its_cold = wave[0]
        was_slowed = len(wave) > 1 and _took(first) > 2 * _took(its_cold) + 3 * _JITTER_SECONDS
        proofs.append(was_slowed or any(_ended_too_soon_for_a_queue(*both) for both in pairwise(wave)))
    return 2 * sum(proofs) >= len(proofs) > 0


def _ended_too_soon_for_a_queue(earlier: Twins, later: Twins) -> bool:
    row, cold = later
    writing = _took(row) - (row.ttft_seconds or _took(row))
    at_work = max(writing - _JITTER_SECONDS, 0.4 * min(_took(cold), _took(earlier[1])) - _JITTER_SECONDS / 10)
    return (row.ended_at or 0) - (earlier[0].ended_at or 0) < at_work


def _took(row: Row) -> float:
    return row.duration_seconds or 0
