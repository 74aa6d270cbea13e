"""What a run has lost against a baseline: cells, scores, effective length or window."""

from statistics import fmean
from typing import NamedTuple

from evalscope_niah.analysis.drops import Tail, paired_drop, unpaired_drop
from evalscope_niah.analysis.effective import effective_length
from evalscope_niah.analysis.lengths import Threshold
from evalscope_niah.results.cells_file import Run
from evalscope_niah.results.selection import (
    Prompt,
    Scores,
    comparable,
    gap,
    grouped,
    on_grid,
    prompt_of,
    prompt_scores,
    was_searched,
)

FALSE_ALARMS = 0.03
SEARCH_FALSE_ALARMS = 0.01
"""For each of the two tests that searched runs get. A search picks cells by their results, which adds alarms."""


class ScoreDrop(NamedTuple):
    before: float
    after: float
    cells: int
    p_value: float
    tail: Tail | None
    """Where the score fell by more than noise. The means are then those of that tail."""


class LengthDrop(NamedTuple):
    fallen: dict[tuple[str, str], tuple[int, int]]
    """By subset and task, the effective length before and after."""
    p_value: float

    @property
    def is_noise(self) -> bool:
        return self.p_value > SEARCH_FALSE_ALARMS


def places(run: Run) -> set[tuple[str, str, int]]:
    """The subsets, tasks and lengths that a run does not lack. A search's skip or a refusal is no lack."""
    return {prompt_of(row)[:3] for row in on_grid(run.rows) if gap(row) in (None, "search", "window")}


def score_drop(run: Run, baseline: Run, unpaired: bool) -> ScoreDrop | None:
    """None where no scored cell can be compared."""
    before, after = comparable(prompt_scores(baseline.rows), prompt_scores(run.rows), not unpaired)
    if not before:
        return None
    drop = (unpaired_drop if unpaired else paired_drop)(before, after)
    level = SEARCH_FALSE_ALARMS if was_searched([*run.rows, *baseline.rows]) else FALSE_ALARMS
    tail = drop.tail if drop.p_value <= level else None
    old, new = (fmean(s for p, s in scores.items() if not tail or tail.holds(p)) for scores in (before, after))
    return ScoreDrop(old, new, len(before), drop.p_value, tail)


def length_drop(run: Run, baseline: Run, threshold: Threshold) -> LengthDrop:
    """Searches that end at different lengths share few cells, so all cells between the two ends are compared."""
    old, new = (grouped(own.rows, lambda row: (row.subset, row.task)) for own in (baseline, run))
    before: Scores = {}
    after: Scores = {}
    fallen = {}
    for part in (part for part in old if part in new):
        was, now = (effective_length(rows[part], threshold).tokens or 0 for rows in (old, new))
        if now < was:
            fallen[part] = was, now
        for rows, scores in ((old, before), (new, after)):
            between = prompt_scores(row for row in rows[part] if now < row.context_length <= was)
            scores |= {Prompt(*part, was, 0, 0, number): score for number, score in enumerate(between.values())}
    return LengthDrop(fallen, unpaired_drop(before, after).p_value)


def lost_to_the_window(run: Run, baseline: Run) -> list[int]:
    """The length of each cell that the server refused or truncated where the baseline's answered."""
    longest: dict[str, int] = {}
    refused_before = {prompt_of(row)[:3] for row in baseline.rows if gap(row) == "window"}
    for prompt in prompt_scores(baseline.rows):
        if prompt[:3] not in refused_before:
            longest[prompt.subset] = max(longest.get(prompt.subset, 0), prompt.context_length)
    # A baseline that answered a longer length would have answered this one, even if its search skipped it.
    refused = (row for row in on_grid(run.rows) if gap(row) == "window")
    return [row.context_length for row in refused if row.context_length <= longest.get(row.subset, 0)]
