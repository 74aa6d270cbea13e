"""The one test behind `check --baseline`, `compare` and `sweep`: worse, no worse, or inconclusive."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from statistics import fmean
from typing import Literal

from evalscope_niah.analysis import losses
from evalscope_niah.analysis.drift import drift_findings
from evalscope_niah.analysis.lengths import Threshold
from evalscope_niah.analysis.losses import Finding
from evalscope_niah.core.errors import InputError
from evalscope_niah.core.models import FrozenModel
from evalscope_niah.core.rows import Row
from evalscope_niah.core.run import Run
from evalscope_niah.stats.drops import Drop, Place, find_drops
from evalscope_niah.stats.intervals import Difference, Sample, paired_difference, unpaired_difference
from evalscope_niah.store.scores import (
    Scores,
    by_text,
    comparable,
    is_context_only,
    on_grid,
    prompt_scores,
    was_searched,
)

DecisionOutcome = Literal["no_worse", "inconclusive", "worse"]
FALSE_ALARMS = 0.03
SEARCH_FALSE_ALARMS = 0.01
"""For each of the two tests that searched runs get. A search picks cells by their results, which adds alarms."""
FAULT_FALSE_ALARMS = 0.005
SUSPECT = 0.15
"""A drop beyond the margin with this p-value is no finding, but rules out `no_worse`."""
# About what the worst of many regions needs to reach FALSE_ALARMS.
_DECISIVE_Z = 2.8
_NOT_FOR_SEEDS = ("lacking", "unsent", "lost_cells", "no_drift")
_MOST_SEEDS = 10_000


@dataclass(frozen=True)
class Rules:
    threshold: Threshold = field(default_factory=Threshold)
    paired: bool = True
    max_drop: float = 0.05
    max_drift: float | None = None
    max_unscored: float = 0.05

    def __post_init__(self) -> None:
        if not 0 < self.max_drop <= 1:
            raise InputError(f"--max-drop is {self.max_drop:g}. Allowed: above 0 and at most 1.")
        if self.max_drift is not None and not self.max_drift >= 0:
            raise InputError(f"--max-drift is {self.max_drift:g}. Allowed: 0 or more.")


class Change(FrozenModel):
    """The two means on what both runs scored, and the candidate's less the baseline's."""

    baseline: float | None = None
    candidate: float | None = None
    difference: float | None = None
    low: float | None = None
    high: float | None = None
    cells: int = 0

    @classmethod
    def of(cls, scores: "Compared") -> "Change":
        if not scores.old:
            return cls()
        means = {"baseline": fmean(scores.old.values()), "candidate": fmean(scores.new.values())}
        return cls(cells=len(scores.new), **means, **dict(scores.difference()))


class Compared:
    """Two runs' scores where they are `comparable`: by cell, and by text, which is what the tests count."""

    def __init__(self, before: Sequence[Row], after: Sequence[Row], paired: bool) -> None:
        self.old, self.new = comparable(prompt_scores(before), prompt_scores(after), paired)
        self._paired, self._texts = paired, (by_text(self.old, before), by_text(self.new, after))

    def by_place(self) -> list[dict[Place, list[float]]]:
        return [by_place({text: sample.score for text, sample in side.items()}) for side in self._texts]

    def difference(self, times: float = 1) -> Difference:
        old, new = self._texts
        if self._paired:
            return paired_difference(
                [Sample(new[text].score - was.score, was.weight) for text, was in old.items()], times
            )
        return unpaired_difference(list(old.values()), list(new.values()), times)

    def in_cells(self, found: Finding) -> Finding:
        """For a finding that has counted texts."""
        cells = sum(
            found.subset in (None, prompt.subset)
            and found.task in (None, prompt.task)
            and (found.shortest or 0) <= prompt.context_length <= (found.longest or 0)
            for prompt in self.new
        )
        return found.model_copy(update={"cells": cells})


class Decision(FrozenModel):
    outcome: DecisionOutcome
    max_drop: float
    overall: Change
    findings: list[Finding]
    """What makes it `worse`."""
    doubts: list[Finding]
    """What looks worse, or cannot be told, without being a finding."""
    more_seeds: int | None
    """For each run, to decide an `inconclusive` if the scores hold."""
    searched: bool


def decide(baseline: Run, candidate: Run, rules: Rules) -> Decision:
    before, after = on_grid(baseline.rows), on_grid(candidate.rows)
    scores = Compared(before, after, rules.paired)
    overall, searched = Change.of(scores), was_searched(before) or was_searched(after)
    is_bounded = overall.low is not None and -overall.low < rules.max_drop
    old_places, new_places = scores.by_place()
    findings = list(map(scores.in_cells, losses.collapses(old_places, new_places)))
    doubts = list(losses.lacking(before, after)) or list(losses.unsent(after, rules.max_unscored))

    drops = find_drops(old_places, new_places, rules.paired)
    large = [drop for drop in drops if drop.before - drop.after > rules.max_drop]
    # A real drop that is surely under the margin, or far under it, is no finding.
    sizeable = [] if is_bounded else [drop for drop in drops if drop.before - drop.after > rules.max_drop / 2]
    proven = [drop for drop in (*large, *sizeable) if drop.p_value <= _level(searched)]
    suspects = [drop for drop in large[:1] if not proven and drop.p_value <= SUSPECT]
    findings += [scores.in_cells(_finding(drop)) for drop in proven[:1]]
    doubts += [scores.in_cells(_finding(drop)) for drop in suspects]
    with_bases = on_the_baselines_records(baseline, candidate)
    for lost in losses.lost_tasks(*with_bases, rules.threshold):
        (findings if (lost.p_value or 1) <= SEARCH_FALSE_ALARMS else doubts).append(lost)
    for fall, drop in losses.shorter_lengths(*with_bases, rules.threshold):
        if searched and (fall.p_value or 1) <= SEARCH_FALSE_ALARMS:
            findings.append(fall)
        elif drop > rules.max_drop and (searched or (fall.p_value or 1) <= 0.5):
            doubts.append(fall)

    findings += losses.lost_window(before, after)
    for lost in losses.lost_cells(before, after, rules.max_unscored):
        (findings if (lost.p_value or 0) <= FAULT_FALSE_ALARMS else doubts).append(lost)
    for spoilt, texts in filter(None, (losses.spoilt_replies(kind, before, after) for kind in ("garbage", "leak"))):
        if (texts > 1 and not spoilt.before) or (spoilt.p_value or 1) <= FAULT_FALSE_ALARMS:
            findings.append(spoilt)
        elif not spoilt.before:
            doubts.append(spoilt)
    for drift in drift_findings(before, after, rules.max_drift) if rules.max_drift is not None else ():
        (findings if drift.code == "drift" else doubts).append(drift)

    outcome: DecisionOutcome = "worse" if findings else "no_worse" if is_bounded and not doubts else "inconclusive"
    seeds = None
    if outcome == "inconclusive" and scores.old and not (is_bounded and all(d.code in _NOT_FOR_SEEDS for d in doubts)):
        seeds = _more_seeds(scores, rules, (large or drops)[:1], only_worse=is_bounded and bool(drops))
    return Decision(
        outcome=outcome,
        max_drop=rules.max_drop,
        overall=overall,
        findings=findings,
        doubts=doubts,
        more_seeds=seeds,
        searched=searched,
    )


def on_the_baselines_records(baseline: Run, candidate: Run) -> tuple[list[Row], list[Row]]:
    """Both runs' grids and bases. The baseline's controls set records aside for both, or a loss would hide itself."""
    series = {(row.subset, row.task) for row in candidate.rows}
    controls = [row for row in baseline.rows if is_context_only(row) and (row.subset, row.task) in series]
    return baseline.rows, [row for row in candidate.rows if row.variant is None or row.item is None] + controls


def _level(searched: bool) -> float:
    return SEARCH_FALSE_ALARMS if searched else FALSE_ALARMS


def _finding(drop: Drop) -> Finding:
    return Finding(code="score", **{name: value for name, value in asdict(drop).items() if name != "z"})


def _more_seeds(scores: Compared, rules: Rules, strongest: list[Drop], only_worse: bool) -> int:
    """Until the interval is inside the margin, or the strongest drop is a finding."""
    seeds = len({prompt.seed for prompt in scores.new})

    def is_bounded(more: int) -> bool:
        return -scores.difference(1 + more / seeds).low < rules.max_drop

    needed = [math.ceil(seeds * ((_DECISIVE_Z / drop.z) ** 2 - 1)) for drop in strongest]
    if not only_worse:
        needed.append(bisect_left(range(_MOST_SEEDS), True, key=is_bounded))
    return max(1, min(needed))


def by_place(scores: Scores) -> dict[Place, list[float]]:
    """In an order that does not depend on the file's."""
    places: dict[Place, list[float]] = {}
    for prompt in sorted(scores, key=lambda prompt: (*prompt[:5], prompt.item or 0)):
        places.setdefault((prompt.subset, prompt.task, prompt.context_length), []).append(scores[prompt])
    return places
