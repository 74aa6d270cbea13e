"""Which rows count towards a score, and their mean."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from operator import attrgetter
from statistics import fmean, median
from typing import Literal, NamedTuple, get_args

from evalscope_niah.core.cell import CONTEXT_ONLY
from evalscope_niah.core.grouping import grouped
from evalscope_niah.core.rows import FailureKind, Row
from evalscope_niah.core.states import Status
from evalscope_niah.stats.haystacks import Tally
from evalscope_niah.stats.intervals import Estimate, Sample, estimate

MOST_LOST_AT_A_LENGTH = 0.25
RIGHT = 0.5
"""From this score on, a reply counts as right where right and wrong are counted."""
QuestionKind = Literal["lost", "missed", "never_could", "knew_anyway", "read", "right"]
"""`missed` and `right` are for records that have no control to tell more."""
RecordKey = tuple[str, str, int | None]
"""A subset, a task and one of its items."""


class PromptKey(NamedTuple):
    """A cell of the grid, with its repeats taken together."""

    subset: str
    task: str
    context_length: int
    depth_percent: float
    seed: int
    item: int | None
    condition: str | None


Scores = dict[PromptKey, float]
_PROMPT_FIELDS = attrgetter(*PromptKey._fields)


def prompt_of(row: Row) -> PromptKey:
    # It is called for each row many times, and this is faster than the constructor.
    return tuple.__new__(PromptKey, _PROMPT_FIELDS(row))


def on_grid(rows: Iterable[Row]) -> list[Row]:
    """The rows that are no controls or ablations."""
    return [row for row in rows if row.variant is None]


def prompt_scores(rows: Iterable[Row]) -> Scores:
    """One score per scored prompt. Repeats of a prompt are not independent, so they are averaged."""
    scores: dict[PromptKey, list[float]] = {}
    for row in rows:
        if row.score is not None and row.variant is None:
            scores.setdefault(prompt_of(row), []).append(row.score)
    return {prompt: fmean(repeats) if len(repeats) > 1 else repeats[0] for prompt, repeats in scores.items()}


def haystack_of(row: Row) -> PromptKey:
    """A key that is the same for all cells of a shared haystack, and for an audit's cell under all conditions."""
    prompt = prompt_of(row)._replace(condition=None)
    return prompt if row.shared_text is None else prompt._replace(depth_percent=-1, item=row.shared_text)


def count_haystacks(rows: Iterable[Row]) -> int:
    return len({(haystack_of(row), row.repeat) for row in rows})


def tallies(scores: Scores, rows: Iterable[Row]) -> dict[PromptKey, Tally]:
    """The scores of each haystack. Replies over one haystack may rise and fall together."""
    haystacks = {prompt_of(row): haystack_of(row) for row in rows if row.shared_text is not None or row.condition}
    if not haystacks:
        return {prompt: Tally(score) for prompt, score in scores.items()}
    groups = grouped(scores, lambda prompt: haystacks.get(prompt, prompt))
    return {
        haystack: Tally(math.fsum(map(scores.__getitem__, prompts)), len(prompts))
        for haystack, prompts in groups.items()
    }


def by_haystack(scores: Scores, rows: Iterable[Row]) -> dict[PromptKey, Sample]:
    """The observations of a comparison, in which a shared haystack counts once."""
    haystacks = tallies(scores, rows)
    most = max((haystack.questions for haystack in haystacks.values()), default=1)
    return {
        key: Sample(haystack.total / haystack.questions, haystack.questions / most)
        for key, haystack in haystacks.items()
    }


def comparable(before: Scores, after: Scores, paired: bool) -> tuple[Scores, Scores]:
    """Two runs' scores on the cells that both scored. Unpaired, they need only share subset, task and length."""
    if paired:
        old = {prompt: score for prompt, score in before.items() if prompt in after}
        return old, {prompt: after[prompt] for prompt in old}
    shared = {prompt[:3] for prompt in before} & {prompt[:3] for prompt in after}
    old, new = ({prompt: side[prompt] for prompt in side if prompt[:3] in shared} for side in (before, after))
    return old, new


def is_too_many_lost(lost: int, cells: int, max_unscored: float) -> bool:
    """Whether one length has lost too many of its cells. One stray error is allowed, unless it is the only cell."""
    return lost > max(MOST_LOST_AT_A_LENGTH, max_unscored) * cells + 1e-9 and (lost > 1 or lost == cells)


def was_searched(rows: Iterable[Row]) -> bool:
    return any(row.counts_as == "search" or row.sequential for row in rows)


def on_same_records(rows: Iterable[Row]) -> list[Row]:
    """The grid's rows without the records that fit only some lengths, which would make the lengths unlike."""
    kept, grid = [], on_grid(rows)
    if all(row.counts_as != "size" for row in grid):
        return grid
    for series in grouped(grid, lambda row: (row.subset, row.task)).values():
        tested = {row.context_length for row in series if row.counts_as != "size"}
        unfit = {row.item for row in series if row.counts_as == "size" and row.context_length in tested} - {None}
        kept += [row for row in series if row.item not in unfit] or series
    return kept


def is_context_only(row: Row) -> bool:
    """A scored control that asked one of a task's records with its context alone."""
    return row.variant == CONTEXT_ONLY and row.item is not None and row.score is not None and bool(row.needles)


def is_base(row: Row) -> bool:
    """Whether it asks its task with no haystack. A record that has no context is no such question."""
    return row.variant == CONTEXT_ONLY and (row.item is None or bool(row.needles))


def base_of(rows: Sequence[Row]) -> list[Row]:
    """The rows with no haystack, as cells of length 0, on the records that the lengths are measured on."""
    base = list(filter(is_base, rows))
    if any(row.item is not None for row in base):
        measured = set(map(record_of, on_measured_records(rows)))
        base = [row for row in base if record_of(row) in measured]
    return [row.with_(variant=None) for row in base]


def set_aside(rows: Iterable[Row]) -> set[RecordKey]:
    """The questions that fail even from their context alone, which says nothing of length.

    Where that is most of a task's questions, none is set aside: the few that are left would not speak for the task.
    """
    aside: set[RecordKey] = set()
    for controls in grouped(filter(is_context_only, rows), lambda row: (row.subset, row.task)).values():
        records = grouped(controls, record_of)
        failed = {record for record, asked in records.items() if fmean(row.score or 0 for row in asked) < RIGHT}
        if 2 * len(failed) <= len(records):
            aside |= failed
    return aside


def on_measured_records(rows: Sequence[Row]) -> list[Row]:
    """The rows that every figure by length comes from: those on the same records, less the ones set aside."""
    aside, compared = set_aside(rows), on_same_records(rows)
    if not aside:
        return compared
    return [row for row in compared if record_of(row) not in aside] or compared


def record_of(row: Row) -> RecordKey:
    return row.subset, row.task, row.item


def count_statuses(rows: Iterable[Row]) -> dict[Status, int]:
    counts = Counter(row.status for row in on_grid(rows))
    return {status: counts[status] for status in get_args(Status) if counts[status]}


def count_failures(rows: Iterable[Row]) -> dict[FailureKind, int]:
    counts = Counter(row.failure for row in on_grid(rows))
    return {kind: counts[kind] for kind in get_args(FailureKind) if counts[kind]}


def median_ttft(rows: Iterable[Row]) -> float | None:
    waits = [row.ttft_seconds for row in rows if row.ttft_seconds is not None]
    return median(waits) if waits else None


def mean_score(rows: Sequence[Row], scores: Scores | None = None) -> Estimate:
    """The mean with its interval. `scores` stand in for the rows' own."""
    return estimate(list(tallies(prompt_scores(rows) if scores is None else scores, rows).values()))


def withheld_as_wrong(rows: Iterable[Row]) -> list[Row]:
    """The rows, as if each reply that was cut off or not graded had scored 0."""
    return [row.with_(score=0.0) if row.has_unscored_reply else row for row in rows]


def explained_by_controls(is_right: bool, alone: float | None, blind: float | None) -> QuestionKind:
    """What a question's controls say of it. `alone` is its score with its context alone, and `blind` with none."""
    if is_right and blind is not None:
        return "knew_anyway" if blind >= RIGHT else "read"
    if is_right:
        return "right"
    if alone is None:
        return "missed"
    return "lost" if alone >= RIGHT else "never_could"
