"""Later runs set against the first."""

from collections.abc import Callable, Sequence
from statistics import fmean
from typing import TypeVar

from evalscope_niah.analysis.effective import EffectiveLength, effective_length
from evalscope_niah.analysis.lengths import Threshold
from evalscope_niah.analysis.pairing import PairingKind, pair_runs
from evalscope_niah.core.errors import InputError
from evalscope_niah.core.figures import Figures
from evalscope_niah.core.rows import FailureKind, Row
from evalscope_niah.results.cells_file import Run
from evalscope_niah.results.intervals import paired_difference, unpaired_difference
from evalscope_niah.results.selection import (
    Prompt,
    comparable,
    count_failures,
    gap,
    grouped,
    on_grid,
    prompt_of,
    prompt_scores,
    was_searched,
)
from evalscope_niah.results.sequential_test import TOLERANCE

Key = TypeVar("Key", int, str)
FLIP = 0.5
"""A cell has flipped when its score moved by this much."""


class Change(Figures):
    """The two means on what both runs scored, and the candidate's less the baseline's."""

    baseline: float | None = None
    candidate: float | None = None
    difference: float | None = None
    low: float | None = None
    high: float | None = None
    cells: int = 0


class LengthChange(Change):
    context_length: int
    failures: dict[str, dict[FailureKind, int]]
    """Of the baseline and of the candidate."""


class TaskChange(Change):
    task: str


class Flip(Figures):
    subset: str
    task: str
    context_length: int
    depth_percent: int | float
    seed: int
    item: int | None
    baseline: float | str
    """A score, or the status of a cell that the server had no room for."""
    candidate: float | str


class SubsetChange(Change):
    effective_length: dict[str, EffectiveLength]
    by_length: list[LengthChange]
    by_task: list[TaskChange]
    flipped: list[Flip]


class Comparison(Figures):
    pairing: PairingKind
    notes: list[str]
    subsets: dict[str, SubsetChange]


def compare(runs: Sequence[Run], unpaired: bool = False) -> list[Comparison]:
    """One for each run after the first. All are held to the first's threshold."""
    if len(runs) < 2:
        raise InputError("compare needs two runs or more. The first is the baseline.")
    return [_compare_two(runs[0], run, unpaired) for run in runs[1:]]


def change(before: Sequence[Row], after: Sequence[Row], paired: bool) -> Change:
    old, new = comparable(prompt_scores(before), prompt_scores(after), paired)
    if not old:
        return Change()
    if paired:
        difference = paired_difference([new[prompt] - old[prompt] for prompt in old])
    else:
        difference = unpaired_difference(list(old.values()), list(new.values()))
    return Change(baseline=fmean(old.values()), candidate=fmean(new.values()), cells=len(new), **dict(difference))


def _compare_two(baseline: Run, candidate: Run, unpaired: bool) -> Comparison:
    pairing, threshold = pair_runs(baseline, candidate, unpaired), Threshold.of(baseline)
    before, after = (grouped(on_grid(run.rows), lambda row: row.subset) for run in (baseline, candidate))
    if not before.keys() & after.keys():
        raise InputError(f"The runs share no subset: {', '.join(before)} against {', '.join(after)}.")
    notes = [*pairing.notes, *(f"Only one run has the subset {name}." for name in sorted(before.keys() ^ after.keys()))]
    if was_searched([*baseline.rows, *candidate.rows]):
        notes.append("A search skipped cells, so the differences cover only the sampled ones.")
    subsets = {name: _subset(before[name], after[name], not unpaired, threshold) for name in before if name in after}
    return Comparison(pairing=pairing.kind, notes=notes, subsets=subsets)


def _subset(before: list[Row], after: list[Row], paired: bool, threshold: Threshold) -> SubsetChange:
    def changes_by(key: Callable[[Row], Key]) -> list[tuple[Key, Change]]:
        old, new = grouped(before, key), grouped(after, key)
        return [(at, change(old.get(at, []), new.get(at, []), paired)) for at in sorted(old.keys() | new.keys())]

    lengths = {
        side: grouped(rows, lambda row: row.context_length)
        for side, rows in (("baseline", before), ("candidate", after))
    }
    return SubsetChange(
        **dict(change(before, after, paired)),
        effective_length={
            "baseline": effective_length(before, threshold),
            "candidate": effective_length(after, threshold),
        },
        by_length=[
            LengthChange(
                context_length=at,
                failures={side: count_failures(own.get(at, ())) for side, own in lengths.items()},
                **dict(change),
            )
            for at, change in changes_by(lambda row: row.context_length)
        ],
        by_task=[TaskChange(task=at, **dict(own)) for at, own in changes_by(lambda row: row.task)],
        flipped=_flipped(before, after) if paired else [],
    )


def _flipped(before: list[Row], after: list[Row]) -> list[Flip]:
    """Cells whose score moved far, or which only one server had room for. The worst losses come first."""
    old, new = (_outcomes(rows) for rows in (before, after))
    flipped = []
    for prompt in (prompt for prompt in old if prompt in new):
        values = [outcome if isinstance(outcome, float) else None for outcome in (old[prompt], new[prompt])]
        moved = (values[1] or 0) - (values[0] or 0)
        if values.count(None) == 1 or abs(moved) >= FLIP - TOLERANCE:
            flipped.append((moved, Flip(**prompt._asdict(), baseline=old[prompt], candidate=new[prompt])))
    return [cell for _, cell in sorted(flipped, key=lambda pair: pair[0])]


def _outcomes(rows: list[Row]) -> dict[Prompt, float | str]:
    return {**{prompt_of(row): row.status for row in rows if gap(row) == "window"}, **prompt_scores(rows)}
