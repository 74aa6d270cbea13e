"""An audit's cold replies against those of a trusted build, which shows a fault that hurts all conditions alike."""

from collections.abc import Sequence
from typing import Literal

from evalscope_niah.analysis.decision import PASSING, Decision, Rules, decide
from evalscope_niah.analysis.drift import ReplyChange, pairs_of, reply_change
from evalscope_niah.analysis.lengths import Threshold
from evalscope_niah.audit.findings import cold_twins, has_replied, twin_key
from evalscope_niah.core.cell import AFTER_COLD
from evalscope_niah.core.models import FrozenModel
from evalscope_niah.core.rows import Row
from evalscope_niah.core.run import Run
from evalscope_niah.core.states import State
from evalscope_niah.store.scores import RIGHT, on_grid

_TIMES_THE_NOISE, _LEAST_DRIFT = 2, 0.02


class AgainstBaseline(FrozenModel):
    result: Literal["worse", "differs", "alike", "undecided"]
    """`differs`: it drifts further than the baseline does from itself. `alike`: it does not, or it is no worse."""
    decision: Decision
    change: ReplyChange | None
    noise: ReplyChange | None
    """The baseline against itself, on the same haystacks under other tags."""

    @property
    def has_fallen(self) -> bool:
        return any(found.code in ("score", "collapse", "area") for found in self.decision.findings)


def rows_to_keep(baseline: Run) -> list[Row]:
    """The baseline's rows that an audit stores, without their prompts. Those of a plain run count as cold."""
    rows = (row for row in on_grid(baseline.rows) if not row.confirmation and row.condition not in AFTER_COLD)
    return [row.with_(condition=row.condition or "cold", recipe=None, needles=[], sequential=False) for row in rows]


def against_baseline(run: Run, threshold: Threshold) -> AgainstBaseline | None:
    if not (trusted := run.info.baseline_rows):
        return None
    before, after, settings = _cold(trusted), _cold(run.rows), run.info.settings
    rules = Rules(threshold, max_drop=settings.get("max_drop") or Rules.max_drop, max_drift=settings.get("max_drift"))
    decision = decide(Run("baseline", before), Run(run.model, after, run.info), rules)
    change = reply_change(pairs_of(before, after))
    again = [row.with_(condition="cold") for row in trusted if row.condition != "cold"]
    noise = reply_change(pairs_of(before, again))

    result: Literal["worse", "differs", "alike", "undecided"] = "undecided"
    limit = max(_LEAST_DRIFT, _TIMES_THE_NOISE * noise.drift.mean) if noise and noise.drift else None
    limit = limit if rules.max_drift is None else rules.max_drift
    drift = change.drift if change else None
    if decision.outcome == "worse":
        result = "worse"
    elif drift and limit and (drift.low or 0) > limit:
        result = "differs"
    elif decision.outcome in PASSING:
        result = "alike"
    elif change and drift and 2 * drift.cells >= change.compared and not decision.doubts:
        result = "alike" if drift.mean <= (limit or _LEAST_DRIFT) else "undecided"
    return AgainstBaseline(result=result, decision=decision, change=change, noise=noise)


def lost_answers(run: Run) -> tuple[list[int], int]:
    """The cold rows that are wrong where the baseline was right, by number, and how many such questions were asked."""
    right = {key for key, row in cold_twins(run.info.baseline_rows or []).items() if (row.score or 0) >= RIGHT}
    asked = [
        (number, row)
        for number, row in sorted(enumerate(run.rows), key=lambda pair: pair[1].context_length)
        if row.condition == "cold" and has_replied(row) and twin_key(row) in right
    ]
    return [number for number, row in asked if (row.score or 0) < RIGHT], len(asked)


def _cold(rows: Sequence[Row]) -> list[Row]:
    """The cold rows, with cut replies as wrong. Failures lose their kinds, as the audit has its own tests for those."""
    cold = (row.with_(failure=None) for row in on_grid(rows) if row.condition == "cold" and not row.confirmation)
    return [row.with_(state=State.OK, score=row.score or 0.0) if has_replied(row) else row for row in cold]
