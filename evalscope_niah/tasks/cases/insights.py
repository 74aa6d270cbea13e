"""Chance, scores by group, and what the two controls say about each miss."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from pydantic import Field

from evalscope_niah.core.cell import CONTEXT_ONLY, NO_CONTEXT
from evalscope_niah.core.grouping import grouped
from evalscope_niah.core.models import FrozenModel, Insights, Table, optional
from evalscope_niah.core.rows import Row
from evalscope_niah.stats.haystacks import Tally
from evalscope_niah.stats.intervals import Estimate, estimate
from evalscope_niah.store.scores import RIGHT, explained_by_controls, on_grid, on_same_records


class Outcomes(FrozenModel):
    """One length's cells, by their score and their controls'."""

    context_length: int
    cells: int
    read: int = 0
    knew_anyway: int = 0
    lost: int = 0
    never_could: int = 0

    def shown(self) -> list[str]:
        counts = self.context_length, self.read, self.knew_anyway, self.lost, self.never_could
        return [f"{count:,}" for count in counts]


class GroupScore(Estimate):
    group: str
    records: int
    chance: float | None

    def shown(self) -> list[str]:
        chance = "-" if self.chance is None else f"{self.chance:.0%}"
        return [self.group, f"{self.score:.0%}", f"{self.low:.0%} to {self.high:.0%}", chance, f"{self.records:,}"]


class CaseInsights(Insights):
    chance: float | None
    controls: dict[str, float]
    outcomes: list[Outcomes] | None = optional()
    by_group: list[GroupScore] | None = optional()
    choices: int = Field(exclude=True)
    unread_choices: int = Field(exclude=True)
    records: int = Field(exclude=True)
    compared_records: int = Field(exclude=True)

    def lines(self) -> list[str]:
        lines = []
        if self.chance is not None:
            lines.append(f"A blind guess among the choices scores {self.chance:.0%}.")
        if self.unread_choices:
            lines.append(
                f"{self.unread_choices:,} of {self.choices:,} replies name no choice that can be read, and score 0."
            )
        if self.controls:
            given = {CONTEXT_ONLY: "its context alone", NO_CONTEXT: "no context"}
            scores = " and ".join(f"{score:.0%} with {given[name]}" for name, score in self.controls.items())
            which = f", on the {self.compared_records:,} of {self.records:,} records that are compared"
            lines.append(
                f"Controls{which if self.compared_records < self.records else ''}: a question scores {scores}."
            )
        if self.outcomes:
            last = self.outcomes[-1]
            lines.append(
                f"Of {last.cells:,} cells at {last.context_length:,} tokens, {last.lost:,} were lost in the long "
                f"context, {last.never_could:,} the model never could answer, and {last.knew_anyway:,} it knew anyway"
                + (" or guessed." if self.chance else ".")
            )
        return lines

    def tables(self) -> list[Table]:
        columns = ["Length", "Read it", "Knew it anyway", "Lost in the long context", "Never could answer"]
        outcomes = Table("Cells by what the controls show", columns, [each.shown() for each in self.outcomes or ()])
        columns = ["Group", "Accuracy", "95% interval", "Chance", "Records"]
        groups = Table("Accuracy by group", columns, [each.shown() for each in self.by_group or ()])
        return [table for table in (outcomes, groups) if table.rows]


def case_insights(rows: Sequence[Row]) -> CaseInsights:
    scored = [row for row in rows if row.score is not None]
    grid = on_grid(scored)
    alone = _by_case([row for row in scored if row.variant == CONTEXT_ONLY and row.needles])
    blind = _by_case([row for row in scored if row.variant == NO_CONTEXT])
    controls = {name: scores for name, scores in ((CONTEXT_ONLY, alone), (NO_CONTEXT, blind)) if scores}
    # One set of records stands behind the controls and the outcomes: those on which the lengths are compared.
    compared = [row for row in on_same_records(rows) if row.score is not None]
    shared = {(row.item, row.seed) for row in compared}.intersection(*controls.values())

    def outcome(row: Row) -> str:
        return explained_by_controls((row.score or 0) >= RIGHT, alone[row.item, row.seed], blind[row.item, row.seed])

    explained = [row for row in compared if alone and blind and (row.item, row.seed) in shared]
    outcomes = [
        Outcomes(context_length=length, cells=len(length_rows), **Counter(map(outcome, length_rows)))
        for length, length_rows in sorted(grouped(explained, lambda row: row.context_length).items())
    ]
    return CaseInsights(
        chance=_chance(grid),
        controls={name: fmean(scores[case] for case in shared) for name, scores in controls.items() if shared},
        outcomes=outcomes or None,
        by_group=_by_group(grid) if any("group" in row.details for row in grid) else None,
        choices=sum(row.chance is not None for row in grid),
        unread_choices=sum(row.details.get("choice", "") is None for row in grid),
        records=len({row.item for row in rows}),
        compared_records=len({item for item, _ in shared}),
    )


def _by_case(rows: Sequence[Row]) -> dict[tuple[int | None, int], float]:
    return {case: _mean(case_rows) for case, case_rows in grouped(rows, lambda row: (row.item, row.seed)).items()}


def _by_group(grid: list[Row]) -> list[GroupScore]:
    groups = []
    for group, group_rows in sorted(grouped(grid, lambda row: str(row.details.get("group", "(none)"))).items()):
        # A record's cells are far from independent, so the interval counts records.
        records = [Tally(_mean(cells)) for cells in grouped(group_rows, lambda row: row.item).values()]
        groups.append(
            GroupScore(group=group, records=len(records), chance=_chance(group_rows), **dict(estimate(records)))
        )
    return groups


def _mean(rows: Sequence[Row]) -> float:
    return fmean(row.score or 0 for row in rows)


def _chance(rows: Sequence[Row]) -> float | None:
    chances = [row.chance for row in rows if row.chance is not None]
    return fmean(chances) if chances else None
