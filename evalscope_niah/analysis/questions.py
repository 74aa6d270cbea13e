"""A task's own records one by one: which were lost in the long context, and which the model never could answer."""

from collections.abc import Sequence
from statistics import fmean

from evalscope_niah.analysis.effective import EffectiveLength
from evalscope_niah.core.cell import NO_CONTEXT
from evalscope_niah.core.grouping import grouped
from evalscope_niah.core.models import FrozenModel
from evalscope_niah.core.rows import Row
from evalscope_niah.store.scores import (
    RIGHT,
    QuestionKind,
    explained_by_controls,
    is_context_only,
    on_grid,
    record_of,
    set_aside,
)

_WORST_FIRST: tuple[QuestionKind, ...] = ("lost", "missed", "never_could", "knew_anyway", "read", "right")


class Scored(FrozenModel):
    score: float | None
    by_length: dict[int, float]


class Question(Scored):
    item: int
    record: str | None
    """Its place in the file."""
    question: str
    expected: list[str]
    context_only: float | None
    no_context: float | None
    kind: QuestionKind | None
    """None where no cell of it was scored."""
    set_aside: bool


class Label(Scored):
    label: str
    items: list[int]


class Answerable(FrozenModel):
    """The questions that the effective length is measured on."""

    kept: int
    set_aside: int
    unscored: int
    """Those that have no score with their context alone, or at any length. Nothing shows that they can be answered."""
    never_could: int
    """Those that fail from their context alone. They are set aside unless they are the majority."""
    effective_length: EffectiveLength
    """The same as its part's."""


def questions(rows: Sequence[Row]) -> list[Question]:
    """The questions of one subset's task, worst first."""
    aside = {item for _, _, item in set_aside(rows)}
    found = [
        _question(item, item_rows, item in aside)
        for item, item_rows in grouped(rows, lambda row: row.item).items()
        if item is not None
    ]
    return sorted(found, key=lambda q: (q.score is None, q.score or 0, _WORST_FIRST.index(q.kind or "right"), q.item))


def labels(rows: Sequence[Row]) -> list[Label]:
    labelled = grouped((row for row in rows if "label" in row.details), lambda row: str(row.details["label"]))
    found = [
        Label(label=label, items=sorted({row.item or 0 for row in label_rows}), **dict(_scored(label_rows)))
        for label, label_rows in labelled.items()
    ]
    return sorted(found, key=lambda each: (each.score is None, each.score or 0, each.label))


def answerable(rows: Sequence[Row], effective: EffectiveLength) -> Answerable | None:
    """Counts the questions by their controls. None where no question was asked with its context alone."""
    controls = grouped(filter(is_context_only, rows), record_of)
    if not controls:
        return None
    aside = set_aside(rows)
    others = {record_of(row) for row in rows if row.item is not None} - aside
    kept = others & controls.keys() & {record_of(row) for row in on_grid(rows) if row.is_scored}
    return Answerable(
        kept=len(kept),
        set_aside=len(aside),
        unscored=len(others - kept),
        never_could=sum((_mean(control_rows) or 0) < RIGHT for control_rows in controls.values()),
        effective_length=effective,
    )


def _question(item: int, rows: list[Row], is_set_aside: bool) -> Question:
    scored, first = _scored(rows), next((row for row in rows if row.question), rows[0])
    alone = _mean([row for row in rows if is_context_only(row)])
    blind = _mean([row for row in rows if row.variant == NO_CONTEXT])
    is_right = all(row.score is None or row.score >= RIGHT for row in on_grid(rows))
    kind = None if scored.score is None else explained_by_controls(is_right, alone, blind)
    record = first.details.get("record")
    return Question(
        item=item,
        record=record and str(record),
        question=first.question,
        expected=first.expected,
        context_only=alone,
        no_context=blind,
        kind=kind,
        set_aside=is_set_aside,
        **dict(scored),
    )


def _scored(rows: Sequence[Row]) -> Scored:
    grid = [row for row in on_grid(rows) if row.score is not None]
    lengths = sorted(grouped(grid, lambda row: row.context_length).items())
    return Scored(score=_mean(grid), by_length={length: _mean(length_rows) or 0.0 for length, length_rows in lengths})


def _mean(rows: Sequence[Row]) -> float | None:
    scores = [row.score for row in rows if row.score is not None]
    return fmean(scores) if scores else None
