"""How far two runs' replies to the same prompts differ. That means "differs", and not "worse"."""

import math
from collections.abc import Iterator, Sequence
from statistics import fmean

from evalscope_niah.analysis.losses import Finding
from evalscope_niah.core.grouping import grouped
from evalscope_niah.core.models import FrozenModel
from evalscope_niah.core.rows import Row
from evalscope_niah.stats.intervals import TAIL
from evalscope_niah.store.scores import PromptKey, haystack_of

ReplyPair = tuple[Row, Row]


class Drift(FrozenModel):
    """The mean absolute change in log-probability over the tokens before two replies part, averaged over cells."""

    mean: float
    low: float | None
    high: float | None
    cells: int


class ReplyChange(FrozenModel):
    compared: int
    changed: int
    drift: Drift | None


def pairs_of(before: Sequence[Row], after: Sequence[Row]) -> list[ReplyPair]:
    """The cells that both runs have a reply to. Repeats are not independent, so the first stands for all."""
    old = {row.key: row for row in before if row.response is not None and not row.repeat}
    return [(twin, row) for row in after if row.response is not None and (twin := old.get(row.key))]


def repeats_of(rows: Sequence[Row]) -> list[ReplyPair]:
    return pairs_of(rows, [row.with_(repeat=0) for row in rows if row.repeat == 1])


def reply_change(pairs: Sequence[ReplyPair]) -> ReplyChange | None:
    if not pairs:
        return None
    changed = sum(old.response != new.response for old, new in pairs)
    drifts: dict[PromptKey, list[float]] = {}
    for old, new in pairs:
        if (drift := _drift(old, new)) is not None:
            drifts.setdefault(haystack_of(old), []).append(drift)
    mean = _mean(list(map(fmean, drifts.values())), sum(map(len, drifts.values()))) if drifts else None
    return ReplyChange(compared=len(pairs), changed=changed, drift=mean)


def by_length(pairs: Sequence[ReplyPair]) -> dict[tuple[str, int], list[ReplyPair]]:
    return grouped(pairs, lambda pair: (pair[0].subset, pair[0].context_length))


def drift_findings(before: Sequence[Row], after: Sequence[Row], limit: float) -> Iterator[Finding]:
    """Where the mean drift over all cells passes the limit, or that of one length clearly does."""
    pairs = pairs_of(before, after)
    whole = reply_change(pairs)
    if whole is None or whole.drift is None:
        yield Finding(code="no_drift")
    elif whole.drift.mean > limit:
        yield Finding(code="drift", cells=whole.drift.cells, before=limit, after=whole.drift.mean)
    elif 2 * whole.drift.cells < whole.compared:
        yield Finding(code="no_drift", cells=whole.drift.cells)
    else:
        for (subset, length), of_length in sorted(by_length(pairs).items()):
            if (change := reply_change(of_length)) and (drift := change.drift) and (drift.low or 0) > limit:
                found = Finding(code="drift", cells=drift.cells, before=limit, after=drift.mean)
                yield found.model_copy(update={"subset": subset, "shortest": length, "longest": length})


def _drift(old: Row, new: Row) -> float | None:
    if not (old.logprobs and new.logprobs) or old.prompt_sha256 != new.prompt_sha256:
        return None
    tokens = zip(old.logprobs.tokens, new.logprobs.tokens, strict=False)
    shared = next((index for index, (was, now) in enumerate(tokens) if was != now), None)
    changes = [abs(was - now) for was, now in zip(old.logprobs.values[:shared], new.logprobs.values, strict=False)]
    return fmean(changes) if changes else None


def _mean(values: Sequence[float], cells: int) -> Drift:
    """The mean with Student's interval, of one value for each haystack."""
    from scipy.special import stdtrit

    count, mean = len(values), fmean(values)
    if count < 2:
        return Drift(mean=mean, low=None, high=None, cells=cells)
    variance = math.fsum((value - mean) ** 2 for value in values) / (count - 1)
    margin = float(stdtrit(count - 1, 1 - TAIL)) * math.sqrt(variance / count)
    return Drift(mean=mean, low=max(0.0, mean - margin), high=mean + margin, cells=cells)
