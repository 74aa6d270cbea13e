"""What a run has lost against a baseline, apart from a drop in its scores."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby
from statistics import fmean
from typing import Any, Literal

from evalscope_niah.analysis.curve import Curve, RunCurves
from evalscope_niah.analysis.effective import of_curve
from evalscope_niah.core.cell import Series
from evalscope_niah.core.grouping import grouped
from evalscope_niah.core.models import FrozenModel
from evalscope_niah.core.rows import Row
from evalscope_niah.stats.drops import Place, find_drops
from evalscope_niah.store.scores import count_haystacks, is_too_many_lost, prompt_scores

Code = Literal[
    "collapse",
    "score",
    "effective_length",
    "task",
    "area",
    "window",
    "lost_cells",
    "garbage",
    "leak",
    "drift",
    "no_drift",
    "lacking",
    "unsent",
]
CLEARLY_RIGHT, MOSTLY_RIGHT, WRONG = 0.75, 0.6, 0.25
COLLAPSE_FALSE_ALARMS = 0.012


class Finding(FrozenModel):
    """One way in which a run is worse, and where. A subset or task of None stands for all."""

    code: Code
    subset: str | None = None
    task: str | None = None
    shortest: int | None = None
    longest: int | None = None
    cells: int = 0
    before: float | None = None
    """A mean score; for `area` an area; for `effective_length` tokens; for `drift` the limit; else a count of cells."""
    after: float | None = None
    p_value: float | None = None

    @property
    def fall(self) -> float:
        return (self.before or 0) - (self.after or 0)

    @classmethod
    def at(cls, code: Code, places: Sequence[Place], **figures: Any) -> "Finding":
        """A finding over these places. It names their subset and task, where they have only one."""
        subsets, tasks, lengths = (sorted(set(column)) for column in zip(*places, strict=True))
        subset, task = (names[0] if len(names) == 1 else None for names in (subsets, tasks))
        return cls(code=code, subset=subset, task=task, shortest=lengths[0], longest=lengths[-1], **figures)


def collapses(old: dict[Place, list[float]], new: dict[Place, list[float]]) -> Iterator[Finding]:
    """Where right became wrong throughout. The permutation test cannot show that on fewer than six cells."""

    def finding(places: Sequence[Place]) -> Finding:
        before, after = ([score for place in places for score in side[place]] for side in (old, new))
        return Finding.at("collapse", places, cells=len(after), before=fmean(before), after=fmean(after))

    if old and max(map(max, new.values())) <= WRONG:
        whole = finding(list(old)).model_copy(update={"subset": None, "task": None})
        if (whole.before or 0) >= (CLEARLY_RIGHT if whole.cells < 4 else MOSTLY_RIGHT):
            yield whole
            return
    for (_, fell), stretch in groupby(
        old, lambda place: (place[:2], min(old[place]) >= CLEARLY_RIGHT and max(new[place]) <= WRONG)
    ):
        places = list(stretch)
        # The probability of this split if both runs were equal, which is then multiplied by the number of places.
        sizes = [(len(old[place]), len(new[place])) for place in places]
        log_chance = sum(size * math.log(size / sum(pair)) for pair in sizes for size in pair)
        if fell and len(old) * math.exp(log_chance) <= COLLAPSE_FALSE_ALARMS:
            yield finding(places)


def shorter_lengths(old: RunCurves, new: RunCurves) -> Iterator[tuple[Finding, float]]:
    """Each effective length that fell for its scores, with the mean drop between its two ends.

    Searches that end at different lengths share few cells, so the p-value sets all cells in between against each other.
    """
    for part in (part for part in old if part in new):
        was, reached = of_curve(old[part]).tokens or 0, of_curve(new[part])
        now = reached.tokens or 0
        between = [_scores_between(side[part], now, was) for side in (old, new)]
        if reached.falls_short and all(between):
            places = [(*part, reached.next_length or 0), (*part, was)]
            finding = Finding.at("effective_length", places, before=was, after=now, p_value=_p_value(*between))
            yield finding, fmean(between[0]) - fmean(between[1])


def _p_value(before: list[float], after: list[float]) -> float:
    """The chance of so large a drop between two unpaired samples of equal runs."""
    drops = find_drops({("", "", 0): before}, {("", "", 0): after}, paired=False)
    return drops[0].p_value if drops else 1.0


def _scores_between(curve: Curve, shorter: int, longer: int) -> list[float]:
    lengths = (length for length in curve.scored if shorter < length.tokens <= longer)
    return [tally.total / tally.questions for length in lengths for tally in length.tallies]


def lost_tasks(old: RunCurves, new: RunCurves) -> Iterator[Finding]:
    """The tasks that are beyond the run alone. A search asks them at no length, so no other test would see it."""
    for part in (part for part in old if part in new):
        if old[part].is_beyond_the_model or not new[part].is_beyond_the_model:
            continue
        asked = old[part].base.rows or [row for length in old[part].scored for row in length.rows]
        was, now = (list(prompt_scores(rows).values()) for rows in (asked, new[part].base.rows))
        if was and fmean(was) > fmean(now):
            p_value = _p_value(was, now)
            yield Finding(
                code="task", subset=part[0], task=part[1], before=fmean(was), after=fmean(now), p_value=p_value
            )


def lost_window(before: list[Row], after: list[Row]) -> Iterator[Finding]:
    """The cells that the server cannot take, where the baseline's answered."""
    refused_before = {_place(row) for row in before if row.counts_as == "window"}
    answered = [row for row in before if row.is_scored and _place(row) not in refused_before]
    if lost := [row for row in _within_reach(after, answered) if row.counts_as == "window"]:
        yield _of_rows("window", lost)


def _within_reach(rows: list[Row], answered: list[Row]) -> list[Row]:
    """The rows up to the longest length at which their task was `answered`. A search may skip the shorter ones."""
    longest: dict[Series, int] = {}
    for row in answered:
        longest[row.subset, row.task] = max(longest.get((row.subset, row.task), 0), row.context_length)
    return [row for row in rows if row.context_length <= longest.get((row.subset, row.task), 0)]


def lost_cells(before: list[Row], after: list[Row], max_unscored: float) -> Iterator[Finding]:
    """Where too many more requests failed than for the baseline: in the whole run, at a length, or in one task there.

    The p-value is the chance of so many on a server that fails as often as both runs' other requests did.
    """
    from scipy.special import bdtrc

    asked_before = {_place(row) for row in before if row.was_sent}
    after = [row for row in after if _place(row) in asked_before]
    (all_before, sent_before), (all_after, sent_after) = _failed(before), _failed(after)
    if not all_after:
        return

    named: set[tuple[str, int]] = set()
    for key in (lambda row: (row.subset, row.context_length), lambda row: (row.subset, row.context_length, row.task)):
        old, new = grouped(before, key), grouped(after, key)
        for place in sorted(shared for shared in old.keys() & new.keys() if shared[:2] not in named):
            (failed_before, asked), (failed, sent) = _failed(old[place]), _failed(new[place])
            expected = round(len(failed_before) * sent / asked) if asked else 0
            if is_too_many_lost(len(failed) - expected, sent, max_unscored):
                others_failed, others = len(all_before) + len(all_after) - len(failed), sent_before + sent_after - sent
                chance = bdtrc(len(failed) - 1, sent, max((others_failed + 0.5) / (others + 1), expected / sent))
                named.add(place[:2])
                p_value = min(1.0, float(chance) * len(new))
                yield _of_rows("lost_cells", failed, sent, before=len(failed_before), p_value=p_value)
    if not named and len(all_after) / sent_after - len(all_before) / max(1, sent_before) > max_unscored:
        share = sent_after / (sent_before + sent_after)
        p_value = float(bdtrc(len(all_after) - 1, len(all_after) + len(all_before), share))
        yield _of_rows("lost_cells", all_after, sent_after, before=len(all_before), p_value=p_value)


def unsent(after: list[Row], max_unscored: float) -> Iterator[Finding]:
    left = [row for row in after if row.counts_as == "unfinished"]
    if len(left) > max_unscored * len(after):
        yield _of_rows("unsent", left)


def spoilt_replies(kind: Literal["garbage", "leak"], before: list[Row], after: list[Row]) -> tuple[Finding, int] | None:
    """A finding if more of the candidate's haystacks have such replies, and the number of those haystacks.

    The p-value is a sign test's, for a model that has some by itself.
    """
    from scipy.special import bdtrc

    if not any(row.failure == kind for row in after):
        return None
    after = _within_reach(after, [row for row in before if row.is_scored])
    old, new = ([row for row in rows if row.failure == kind] for rows in (before, after))
    had, has = count_haystacks(old), count_haystacks(new)
    if has <= had:
        return None
    sizes = [count_haystacks(row for row in rows if row.is_scored) for rows in (before, after)]
    p_value = float(bdtrc(has - 1, has + had, sizes[1] / sum(sizes)))
    return _of_rows(kind, new, before=len(old), p_value=p_value), has


def lacking(before: list[Row], after: list[Row]) -> Iterator[Finding]:
    """The subsets, tasks and lengths that the baseline scored and the run lacks, but for a search or a refusal."""
    had = {_place(row) for row in after if row.counts_as in ("score", "search", "window")}
    # Each window gives `settle` a ladder of its own, whose curve covers the lengths between and below its rungs.
    had |= set(map(_place, _within_reach(before, [row for row in after if row.sequential and row.is_scored])))
    subsets, tasks = {place[0] for place in had}, {place[:2] for place in had}

    def scope(place: Place) -> tuple[str, str | None]:
        return place[0], place[1] if place[0] in subsets else None

    for (subset, task), lacked in groupby(sorted({_place(row) for row in before if row.is_scored} - had), scope):
        lengths = [place[2] for place in lacked] if (subset, task) in tasks else [None]
        yield Finding(code="lacking", subset=subset, task=task, shortest=lengths[0], longest=lengths[-1])


def _place(row: Row) -> Place:
    return row.subset, row.task, row.context_length


def _failed(rows: list[Row]) -> tuple[list[Row], int]:
    failed = [row for row in rows if row.counts_as in ("failed", "load")]
    return failed, len(failed) + sum(row.is_scored for row in rows)


def _of_rows(code: Code, rows: list[Row], cells: int | None = None, **figures: float) -> Finding:
    """A finding that counts these rows, out of so many `cells`."""
    return Finding.at(code, list(map(_place, rows)), cells=cells or len(rows), after=len(rows), **figures)
