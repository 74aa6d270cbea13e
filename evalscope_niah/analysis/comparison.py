"""Later runs set against the first."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from evalscope_niah.analysis import drift
from evalscope_niah.analysis.decision import Change, Compared, Decision, Rules, answerable_rows, decide
from evalscope_niah.analysis.drift import Pair, ReplyChange, reply_change
from evalscope_niah.analysis.effective import EffectiveLength, effective_length
from evalscope_niah.analysis.flips import Flip, flipped
from evalscope_niah.analysis.pairing import PairingKind, pair_runs
from evalscope_niah.analysis.speed import Speed, speed
from evalscope_niah.core.errors import InputError
from evalscope_niah.core.rows import FailureKind, Row
from evalscope_niah.results.cells_file import Run
from evalscope_niah.results.selection import count_failures, grouped, on_grid, set_aside

Key = TypeVar("Key", int, str)
SIDES = ("baseline", "candidate")


class LengthChange(Change):
    context_length: int
    failures: dict[str, dict[FailureKind, int]]
    """Of the baseline and of the candidate."""
    speed: dict[str, Speed]
    replies: ReplyChange | None
    noise_floor: ReplyChange | None
    """The same between the baseline and a repeat of it."""


class TaskChange(Change):
    task: str


class SubsetChange(Change):
    effective_length: dict[str, EffectiveLength]
    by_length: list[LengthChange]
    by_task: list[TaskChange]
    flipped: list[Flip]


class Comparison(Decision):
    pairing: PairingKind
    notes: list[str]
    replies: ReplyChange | None
    noise_floor: ReplyChange | None
    subsets: dict[str, SubsetChange]


@dataclass(frozen=True)
class _Pairs:
    runs: dict[tuple[str, int], list[Pair]]
    repeats: dict[tuple[str, int], list[Pair]]


def compare(runs: Sequence[Run], rules: Rules, repeat: Run | None = None) -> list[Comparison]:
    """One for each run after the first. `repeat` is the baseline run again, unless that has repeats of its own."""
    if len(runs) < 2:
        raise InputError("compare needs two runs or more. The first is the baseline.")
    before = on_grid(runs[0].rows)
    if repeat:
        pair_runs(runs[0], repeat)
    repeats = drift.pairs_of(before, on_grid(repeat.rows)) if repeat else drift.repeats_of(before)
    return [_compare_two(runs[0], run, rules, repeats) for run in runs[1:]]


def change(before: Sequence[Row], after: Sequence[Row], paired: bool) -> Change:
    return Change.of(Compared(before, after, paired))


def _compare_two(baseline: Run, candidate: Run, rules: Rules, repeats: list[Pair]) -> Comparison:
    pairing, rows = pair_runs(baseline, candidate, not rules.paired), [on_grid(baseline.rows), on_grid(candidate.rows)]
    before, after = (grouped(own, lambda row: row.subset) for own in rows)
    if not before.keys() & after.keys():
        raise InputError(f"The runs share no subset: {', '.join(before)} against {', '.join(after)}.")
    notes = [*pairing.notes, *(f"Only one run has the subset {name}." for name in sorted(before.keys() ^ after.keys()))]
    decision = decide(baseline, candidate, rules)
    if decision.searched:
        notes.append("A search skipped cells, so the differences cover only the sampled ones.")
    if aside := set_aside(baseline.rows):
        notes.append(f"Effective lengths leave out the questions that the baseline never could answer: {len(aside):,}.")
    answered = drift.pairs_of(*rows) if rules.paired else []
    pairs = _Pairs(drift.by_length(answered), drift.by_length(repeats))
    flips = grouped(flipped(baseline, candidate) if rules.paired else [], lambda flip: flip.subset)
    return Comparison(
        **dict(decision),
        pairing=pairing.kind,
        notes=notes,
        replies=reply_change(answered),
        noise_floor=reply_change(repeats),
        subsets={
            name: _subset(baseline, before[name], after[name], rules, pairs, flips.get(name, []))
            for name in before
            if name in after
        },
    )


def _subset(
    baseline: Run, before: list[Row], after: list[Row], rules: Rules, pairs: _Pairs, flips: list[Flip]
) -> SubsetChange:
    def split_by(key: Callable[[Row], Key]) -> dict[Key, tuple[list[Row], list[Row]]]:
        old, new = grouped(before, key), grouped(after, key)
        return {at: (old.get(at, []), new.get(at, [])) for at in sorted(old.keys() | new.keys())}

    whole, tasks = change(before, after, rules.paired), split_by(lambda row: row.part)
    return SubsetChange(
        **dict(whole),
        effective_length={
            side: effective_length(rows, rules.threshold)
            for side, rows in zip(SIDES, answerable_rows(baseline, before, after), strict=True)
        },
        by_length=[
            LengthChange(
                context_length=at,
                failures=dict(zip(SIDES, map(count_failures, sides), strict=True)),
                speed=dict(zip(SIDES, map(speed, sides), strict=True)),
                replies=reply_change(pairs.runs.get((before[0].subset, at), [])),
                noise_floor=reply_change(pairs.repeats.get((before[0].subset, at), [])),
                **dict(change(*sides, rules.paired)),
            )
            for at, sides in split_by(lambda row: row.context_length).items()
        ],
        by_task=[
            TaskChange(task=at, **dict(change(*sides, rules.paired) if len(tasks) > 1 else whole))
            for at, sides in tasks.items()
        ],
        flipped=flips,
    )
