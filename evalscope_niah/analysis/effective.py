"""The effective length and its range: of one task from its curve, and of several from the weakest."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from typing import Literal

from evalscope_niah.analysis.curve import Curve, Steps
from evalscope_niah.analysis.lengths import Length, Threshold
from evalscope_niah.core.grouping import grouped
from evalscope_niah.core.models import FrozenModel, optional
from evalscope_niah.core.rows import Row
from evalscope_niah.stats.intervals import estimate
from evalscope_niah.store.scores import prompt_of

MOST_SEEDS = 100
Limit = Literal["score", "dip", "task", "window", "missing", "grid"]
_LIMITS: dict[str, Limit] = {"fail": "score", "window": "window", "missing": "missing", "unsettled": "missing"}


class EffectiveLength(FrozenModel):
    tokens: int | None
    """None where not even the shortest length holds."""
    low: int
    high: int
    limited_by: Limit
    next_length: int | None
    pass_mark: float
    assumed: list[int]
    """Lengths that a search skipped, and that count as passed since a longer one did."""
    settled: bool | None = optional()
    """After `search: settle`, whether the range spans at most two steps of the grid."""
    near_threshold: tuple[int, int] | None = optional()
    """After `search: settle`, the first and last length of a wider range that is all close to the threshold."""
    weakest_task: str | None = optional()
    """Of several tasks, the one that these figures belong to."""
    prompt_tokens: int | None = optional()
    """The longest prompt at that length, where the room for the reply took more than an eighth of it."""

    @property
    def is_measured(self) -> bool:
        """Whether it says anything of length."""
        return self.tokens is not None or self.falls_short

    @property
    def falls_short(self) -> bool:
        """Whether the model's scores end it, as against the test or the server."""
        return self.limited_by in ("score", "dip")

    @property
    def is_open(self) -> bool:
        """Whether a `settle` search has more to ask."""
        return self.settled is False and self.near_threshold is None


def effective_length(rows: Sequence[Row], threshold: Threshold) -> EffectiveLength:
    """That of one subset's rows, or of some of its tasks, with their controls."""
    return weakest(by_task(rows, threshold))


def by_task(rows: Sequence[Row], threshold: Threshold) -> dict[str, EffectiveLength]:
    tasks = grouped(rows, lambda row: row.report_label)
    return {task: of_curve(Curve.of(task_rows, threshold)) for task, task_rows in tasks.items()}


def weakest(tasks: Mapping[str, EffectiveLength]) -> EffectiveLength:
    """The effective length of the measured task that reaches least far. A mean over tasks would hide it."""
    if len(tasks) == 1:
        return next(iter(tasks.values()))
    measured = {task: found for task, found in tasks.items() if found.is_measured}
    if not measured:
        return min(tasks.values(), key=lambda found: found.limited_by == "task")
    task, found = min(measured.items(), key=lambda pair: _reach(pair[1]))
    if any(other.is_open for other in tasks.values()):
        found = found.model_copy(update={"settled": False, "near_threshold": None})
    return found.model_copy(update={"weakest_task": task})


def _reach(found: EffectiveLength) -> tuple[int, bool, int, int, int]:
    return found.tokens or 0, not found.falls_short, found.high, found.low, found.next_length or 0


def of_curve(curve: Curve) -> EffectiveLength:
    if curve.is_beyond_the_model:
        return EffectiveLength(
            tokens=None,
            low=0,
            high=0,
            limited_by="task",
            next_length=None,
            pass_mark=curve.pass_mark,
            assumed=[],
            settled=True if curve.is_sequential else None,
        )
    tested, steps = curve.tested, _steps_held(curve)
    tokens, limit = [0, *(length.tokens for length in tested)], _limit(curve, steps.estimate)
    settled, near = None, None
    if curve.is_sequential:
        has_ended = limit != "missing" and (curve.contradiction is None or not curve.pass_mark)
        settled = has_ended and curve.is_narrow(steps)
        if has_ended and not settled and curve.is_near_the_mark(steps):
            near = tokens[steps.low + 1], tokens[steps.high]
    rows = tested[steps.estimate - 1].rows if steps.estimate else []
    shortened = [row.prompt_tokens or 0 for row in rows if 8 * (row.reserved_tokens or 0) > row.context_length]
    return EffectiveLength(
        tokens=tokens[steps.estimate] or None,
        low=tokens[steps.low],
        high=tokens[steps.high],
        limited_by=limit,
        next_length=tokens[steps.estimate + 1] if steps.estimate < len(tested) else None,
        pass_mark=curve.pass_mark,
        assumed=[tested[step].tokens for step in range(steps.estimate) if curve.outcomes[step] == "unsettled"],
        settled=settled,
        near_threshold=near,
        prompt_tokens=max(shortened, default=None),
    )


def _steps_held(curve: Curve) -> Steps:
    """The longest pass before the first length that does not pass, within the curve's range."""
    reached = 0
    for step, outcome in enumerate(curve.outcomes):
        if outcome == "pass":
            reached = step + 1
        elif outcome != "unsettled":
            break
    high = curve.steps.high
    if curve.pass_mark and not any(length.answers for length in curve.stretch[high:]):
        high = len(curve.stretch)  # Only answers rule a length out, and never the curve's habit of falling.
    return Steps(min(curve.steps_at_worst.low, reached), reached, max(high, reached))


def _limit(curve: Curve, reached: int) -> Limit:
    if reached == len(curve.tested):
        return "grid" if curve.tested else "missing"
    if curve.outcomes[reached] == "fail" and curve.is_dip(reached):
        return "dip"
    return _LIMITS[curve.outcomes[reached]]


def more_seeds(length: Length, threshold: float) -> int | None:
    """How many more seeds would move the interval off the threshold if the mean stayed. None for over `MOST_SEEDS`."""
    per_seed = len({prompt_of(row) for row in length.rows}) / len({row.seed for row in length.rows})

    def is_clear(seeds: int) -> bool:
        found = estimate(length.tallies, times=1 + seeds * per_seed / length.answers)
        return (found.low or 0) >= threshold or (found.high or 0) < threshold

    seeds = bisect_left(range(MOST_SEEDS + 1), True, key=is_clear)
    return seeds if seeds <= MOST_SEEDS else None
