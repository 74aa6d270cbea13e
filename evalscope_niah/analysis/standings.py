"""Several runs side by side: the table of their curves, and which is best. Neither needs paired cells."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from pydantic import Field

from evalscope_niah.analysis.areas import Basis, Bounds, area_over, read
from evalscope_niah.analysis.curve import Curve, CurvePoint, RunCurves, curves_of
from evalscope_niah.analysis.effective import EffectiveLength, of_curve
from evalscope_niah.analysis.lengths import Threshold
from evalscope_niah.core.cell import Series
from evalscope_niah.core.models import FrozenModel
from evalscope_niah.core.run import Run
from evalscope_niah.stats.intervals import TAIL, Estimate


class Contender(NamedTuple):
    label: str
    curves: RunCurves
    window: int | None


class Spot(FrozenModel):
    """A run's score at one of the table's lengths."""

    context_length: int
    basis: Basis
    score: float | None
    mean: float | None
    """Of its cells there. On a grid it is this that decides whether the length holds."""


class Entry(FrozenModel):
    """One run's figures for one task in one subset."""

    run: str
    subset: str
    task: str
    base: Estimate | None
    curve: list[CurvePoint]
    area: Estimate | None
    effective_length: EffectiveLength
    by_length: list[Spot]


class Rank(Estimate):
    """What a run has shown. Lengths that it cannot serve or was not asked count as 0, and so do withheld replies."""

    run: str
    index: int = Field(exclude=True)
    lacks: list[Basis]
    """Why some of that is no measurement."""


class Ranking(FrozenModel):
    at: int | None
    """None: the runs are ranked by their area over the `lengths`."""
    lengths: list[int]
    series: list[Series]
    """The subsets and tasks that every run has. Each weighs the same."""
    runs: list[Rank]
    """Best first."""
    close: list[str]
    """The runs that may be as good as the first."""

    @property
    def best(self) -> Rank | None:
        return self.runs[0] if self.runs and self.runs[0].score else None

    @property
    def is_clear(self) -> bool:
        return self.best is not None and len(self.runs) > 1 and not self.close


def contenders(runs: Sequence[Run], labels: Sequence[str], threshold: Threshold) -> list[Contender]:
    return [
        Contender(label, curves_of(run.rows, threshold), run.info.server.window)
        for label, run in zip(labels, runs, strict=True)
    ]


def table_of(runs: Sequence[Contender], at: int | None = None) -> list[Entry]:
    """The table's entries, task by task. Its lengths are those that some run scored or refused, and `at`."""
    curves = [curve for run in runs for curve in run.curves.values()]
    asked = {each.tokens for curve in curves for each in curve.lengths if each.answers or each.is_refused}
    lengths = sorted(asked | {at} if at else asked)
    return [
        _entry(run, series, lengths)
        for series in dict.fromkeys(series for run in runs for series in run.curves)
        for run in runs
        if series in run.curves
    ]


def _entry(run: Contender, series: Series, lengths: Sequence[int]) -> Entry:
    curve = run.curves[series]
    readings = {tokens: read(curve, tokens, run.window) for tokens in lengths}
    means = {length.tokens: length.mean for length in curve.scored}
    return Entry(
        run=run.label,
        subset=series[0],
        task=series[1],
        base=curve.base_score,
        curve=curve.points,
        area=curve.area,
        effective_length=of_curve(curve),
        by_length=[
            Spot(context_length=n, basis=each.basis, score=each.score, mean=means.get(n))
            for n, each in readings.items()
        ],
    )


def rank(runs: Sequence[Contender], at: int | None = None) -> Ranking:
    """Ranks the runs at one length, or by their area. Of runs that are level, the one that was given first leads."""
    shared = [series for series in runs[0].curves if all(series in run.curves for run in runs)]
    lengths = {series: _lengths([run.curves[series] for run in runs]) for series in shared}
    lengths = {series: [at] if at else scored for series, scored in lengths.items() if scored}
    if not lengths:
        return Ranking(at=at, lengths=[at] if at else [], series=[], runs=[], close=[])
    rng, bounds, ranks = np.random.default_rng(0), [], []
    for index, run in enumerate(runs):
        areas = [area_over(run.curves[series], own, run.window).shuffled(rng) for series, own in lengths.items()]
        bounds.append(whole := Bounds.mean(areas, [1] * len(areas)))
        bases = (read(run.curves[series], n, run.window).basis for series, own in lengths.items() for n in own)
        ranks.append(
            Rank(
                run=run.label,
                index=index,
                score=round(whole.shown, 4),
                low=round(min(whole.shown, float(np.quantile(whole.least, TAIL))), 4),
                high=round(max(whole.shown, float(np.quantile(whole.most, 1 - TAIL))), 4),
                lacks=[basis for basis in dict.fromkeys(bases) if basis not in ("measured", "between")],
            )
        )
    first, *others = sorted(ranks, key=lambda each: -(each.score or 0))
    close = [each.run for each in others if np.mean(bounds[first.index].least <= bounds[each.index].most) > TAIL]
    every = sorted({tokens for own in lengths.values() for tokens in own})
    return Ranking(at=at, lengths=every, series=list(lengths), runs=[first, *others], close=close)


def _lengths(curves: Sequence[Curve]) -> list[int]:
    """The lengths that any run scored, from the latest start. A grid that starts shorter gains nothing by it."""
    scored = sorted({length.tokens for curve in curves for length in curve.scored})
    start = max((curve.lengths[0].tokens for curve in curves if curve.lengths), default=0)
    return [tokens for tokens in scored if tokens >= start] or scored
