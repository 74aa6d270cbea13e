"""The one test behind `check --baseline`, `run --baseline`, `compare` and `sweep`, and its outcome."""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from statistics import fmean
from typing import Literal

from evalscope_niah.analysis import losses
from evalscope_niah.analysis.areas import Kept, kept
from evalscope_niah.analysis.curve import RunCurves, curves_of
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
    by_haystack,
    comparable,
    count_haystacks,
    is_context_only,
    on_grid,
    prompt_scores,
    was_searched,
)

DecisionOutcome = Literal["better", "no_worse", "inconclusive", "worse"]
PASSING = ("better", "no_worse")
FALSE_ALARMS = 0.03
SEARCH_FALSE_ALARMS = 0.01
"""For each of the two tests that searched runs get. A search picks cells by their results, which adds alarms."""
EARLY_FALSE_ALARMS = 0.001
FAULT_FALSE_ALARMS = 0.005
SUSPECT = 0.15
"""A drop beyond the margin with this p-value is no finding, but rules out `no_worse`."""
# About what the worst of many regions needs to reach FALSE_ALARMS.
_DECISIVE_Z = 2.8
_MORE_THAN_ONE_MISS = 0.3
"""One miss alone has a p-value of 0.5, and two have under 0.25."""
NOT_FOR_SEEDS = ("lacking", "unsent", "lost_cells", "no_drift")
MOST_SEEDS = 200
_LONGEST_BURST = 10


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
    texts: int = 0
    """The interval counts a shared haystack once."""


class Compared:
    """Two runs' scores where they are `comparable`: by cell, and by haystack, which is what the tests count."""

    def __init__(self, before: Sequence[Row], after: Sequence[Row], paired: bool) -> None:
        self.old, self.new = comparable(prompt_scores(before), prompt_scores(after), paired)
        self._paired, self._samples = paired, (by_haystack(self.old, before), by_haystack(self.new, after))
        self.haystacks = min(map(len, self._samples))

    def change(self) -> Change:
        if not self.old:
            return Change()
        means = {"baseline": fmean(self.old.values()), "candidate": fmean(self.new.values())}
        return Change(cells=len(self.new), texts=self.haystacks, **means, **dict(self.difference()))

    def by_place(self) -> Iterator[dict[Place, list[float]]]:
        """Each run's scores by subset, task and length, in an order that does not depend on the file's."""
        for samples in self._samples:
            places: dict[Place, list[float]] = {}
            for key in sorted(samples, key=lambda key: (*key[:5], key.item or 0)):
                places.setdefault((key.subset, key.task, key.context_length), []).append(samples[key].score)
            yield places

    def difference(self, times: float = 1) -> Difference:
        old, new = self._samples
        if self._paired:
            gaps = [Sample(new[key].score - was.score, was.weight) for key, was in old.items()]
            return paired_difference(gaps, times)
        return unpaired_difference(list(old.values()), list(new.values()), times)

    def in_cells(self, found: Finding) -> Finding:
        """The finding with its count of cells, in place of its count of haystacks."""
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
    kept: Kept | None
    findings: list[Finding]
    """What makes it `worse`."""
    doubts: list[Finding]
    """What looks worse, or cannot be told, without being a finding."""
    more_seeds: int | None
    """For each run's whole grid, to decide an `inconclusive` if the scores hold. 0: the baseline's cells would do."""
    searched: bool


def decide(baseline: Run, candidate: Run, rules: Rules, curves: Sequence[RunCurves] = ()) -> Decision:
    """Tests the candidate against the baseline. `curves` are those of `curves_to_compare`, if the caller has them."""
    before, after = on_grid(baseline.rows), on_grid(candidate.rows)
    old, new = curves or curves_to_compare(baseline, candidate, rules.threshold)
    scores = Compared(before, after, rules.paired)
    overall, searched = scores.change(), was_searched(before) or was_searched(after)
    share = kept(old, new, candidate.info.server.window, rules.paired)
    is_bounded = overall.low is not None and -overall.low < rules.max_drop
    old_places, new_places = scores.by_place()
    drops = find_drops(old_places, new_places, rules.paired)
    large = [drop for drop in drops if drop.fall > rules.max_drop]

    evidence = [
        *((scores.in_cells(collapse), True) for collapse in losses.collapses(old_places, new_places)),
        *_of_drops(scores, drops, large, rules.max_drop, is_bounded, searched),
        *_of_curves(old, new, rules.max_drop, searched),
        *_of_faults(before, after, rules),
    ]
    findings = [found for found, is_proven in evidence if is_proven]
    doubts = [found for found, is_proven in evidence if not is_proven]
    findings = findings or list(_beyond_the_margin(overall, share, rules.max_drop))

    # A search stops on a run of bad luck, from which any other run then seems to rise.
    least = rules.max_drop / 2 if searched else 0
    has_risen = (overall.low or 0) > least and (overall.difference or 0) > rules.max_drop / 2
    # Searches share few cells, so there the curves may show what the pairs cannot.
    if searched and share and (overall.difference or 0) >= 0:
        has_risen = has_risen or (share.low - 1) * share.baseline_area > least
    outcome: DecisionOutcome = "inconclusive"
    if findings:
        outcome = "worse"
    elif not doubts and (has_risen or is_bounded):
        outcome = "better" if has_risen else "no_worse"
    seeds = None
    # Under a limit, more seeds give no more cells. Another benchmark has no seeds.
    is_limited = any(run.info.spec.setup.get("limit") or run.info.benchmark for run in (baseline, candidate))
    can_grow = scores.old and not is_limited and not any(doubt.code in NOT_FOR_SEEDS for doubt in doubts)
    if outcome == "inconclusive" and can_grow:
        seeds = _more_seeds(scores, baseline, rules, (large or drops)[:1], only_worse=is_bounded and bool(drops))
    return Decision(
        outcome=outcome,
        max_drop=rules.max_drop,
        overall=overall,
        kept=share,
        findings=findings,
        doubts=doubts,
        more_seeds=seeds,
        searched=searched,
    )


def is_surely_worse(baseline: Run, so_far: Run, rules: Rules) -> bool:
    """Whether a run that is still going may stop. It is looked at many times, so this needs stronger evidence."""
    for found in decide(baseline, so_far, rules).findings:
        is_small = found.code == "score" and found.fall <= rules.max_drop
        # Failed requests come in bursts, so their p-value says too little while most cells are still to come.
        is_burst = found.code == "lost_cells" and (found.after or 0) < max(_LONGEST_BURST, found.cells / 2)
        if found.code == "window" or ((found.p_value or 1) <= EARLY_FALSE_ALARMS and not (is_small or is_burst)):
            return True
    return False


Evidence = Iterator[tuple[Finding, bool]]
"""Findings, each with whether it is proven. One that is not is a doubt."""


def _of_drops(
    scores: Compared, drops: list[Drop], large: list[Drop], max_drop: float, is_bounded: bool, searched: bool
) -> Evidence:
    """The strongest drop of each subset or task that has one."""
    # A real drop that is surely under the margin, or far under it, is no finding.
    sizeable = [] if is_bounded else [drop for drop in drops if drop.fall > max_drop / 2]
    level = SEARCH_FALSE_ALARMS if searched else FALSE_ALARMS
    proven = [drop for drop in (*large, *sizeable) if drop.p_value <= level]
    # Beside a finding, a greater fall elsewhere is named even where its cells are too few to prove it.
    least = proven[0].fall if proven else math.inf
    suspects = [drop for drop in large if drop.p_value <= SUSPECT or drop.fall > least]
    named: list[Drop] = []
    for drop in (*proven, *suspects):
        if not any(_overlap(drop, other) for other in named) and (drop in proven or drop.task is None or not proven):
            named.append(drop)
            figures = {name: value for name, value in asdict(drop).items() if name != "z"}
            yield scores.in_cells(Finding(code="score", **figures)), drop in proven


def _overlap(one: Drop, other: Drop) -> bool:
    return all(None in pair or pair[0] == pair[1] for pair in ((one.subset, other.subset), (one.task, other.task)))


def _of_curves(old: RunCurves, new: RunCurves, max_drop: float, searched: bool) -> Evidence:
    for lost in losses.lost_tasks(old, new):
        yield lost, (lost.p_value or 1) <= SEARCH_FALSE_ALARMS
    for fall, drop in losses.shorter_lengths(old, new):
        if searched and (fall.p_value or 1) <= SEARCH_FALSE_ALARMS:
            yield fall, True
        elif drop > max_drop and (fall.p_value or 1) <= _MORE_THAN_ONE_MISS:
            yield fall, False


def _of_faults(before: list[Row], after: list[Row], rules: Rules) -> Evidence:
    for gap in (*losses.unsent(after, rules.max_unscored), *losses.lacking(before, after)):
        yield gap, False
    for lost in losses.lost_window(before, after):
        yield lost, True
    for lost in losses.lost_cells(before, after, rules.max_unscored):
        yield lost, (lost.p_value or 0) <= FAULT_FALSE_ALARMS
    for spoilt, haystacks in filter(None, (losses.spoilt_replies(kind, before, after) for kind in ("garbage", "leak"))):
        is_proven = (haystacks > 1 and not spoilt.before) or (spoilt.p_value or 1) <= FAULT_FALSE_ALARMS
        if is_proven or not spoilt.before:
            yield spoilt, is_proven
    if rules.max_drift is not None:
        for drift in drift_findings(before, after, rules.max_drift):
            yield drift, drift.code == "drift"


def _beyond_the_margin(overall: Change, share: Kept | None, max_drop: float) -> Iterator[Finding]:
    """An interval that lies wholly beyond the margin decides, though no one length or task stands out."""
    if overall.high is not None and overall.high <= -max_drop:
        yield Finding(code="score", cells=overall.cells, before=overall.baseline, after=overall.candidate)
    elif share and (1 - share.high) * share.baseline_area >= max_drop:
        area = share.baseline_area
        yield Finding(
            code="area", shortest=share.shortest, longest=share.longest, before=area, after=share.share * area
        )


def curves_to_compare(baseline: Run, candidate: Run, threshold: Threshold) -> list[RunCurves]:
    """Both runs' curves. The baseline's controls set records aside for both, or a loss would hide itself."""
    series = {(row.subset, row.task) for row in candidate.rows}
    controls = [row for row in baseline.rows if is_context_only(row) and (row.subset, row.task) in series]
    own = [row for row in candidate.rows if row.variant is None or row.item is None]
    return [curves_of(baseline.rows, threshold), curves_of(own + controls, threshold)]


def _more_seeds(scores: Compared, baseline: Run, rules: Rules, strongest: list[Drop], only_worse: bool) -> int | None:
    """How many would bring the interval inside the margin, or prove the strongest drop. None for too many."""

    def decides(haystacks: int) -> bool:
        times = haystacks / scores.haystacks
        is_found = any(drop.z * math.sqrt(times) >= _DECISIVE_Z for drop in strongest)
        return is_found or (not only_worse and -scores.difference(times).low < rules.max_drop)

    before = on_grid(baseline.rows)
    asked = count_haystacks(row for row in before if row.is_scored and not row.repeat)
    if rules.paired and asked > scores.haystacks and decides(asked):
        return 0
    grid = [row for row in before if row.counts_as in ("score", "search") and not row.repeat]
    seeds = planned_seeds(baseline)
    per_seed = count_haystacks(row for row in grid if row.seed == seeds[0]) or asked
    more = bisect_left(range(MOST_SEEDS + 1), True, lo=1, key=lambda more: decides((len(seeds) + more) * per_seed))
    return more if more <= MOST_SEEDS else None


def planned_seeds(run: Run) -> list[int]:
    """The run's seeds, without those that a search added."""
    return run.info.spec.seeds or sorted({row.seed for row in on_grid(run.rows)})
