"""Accuracy and macro-F1 by length and shots."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from pydantic import Field

from evalscope_niah.core.figures import Figures, Insights, Table, optional
from evalscope_niah.core.rows import Row
from evalscope_niah.results.selection import grouped, on_same_records
from evalscope_niah.tasks.many_shot.retrieval_load import RetrievalLoad, retrieval_load


class Shots(Figures):
    context_length: int
    shots: float
    accuracy: float
    macro_f1: float | None
    label_shown: float | None
    cells: int


class ManyShotInsights(Insights):
    chance: float | None
    by_length: list[Shots]
    retrieval_load: RetrievalLoad | None = optional()
    unread: int = Field(exclude=True)

    def lines(self) -> list[str]:
        lines = []
        if self.chance:
            lines.append(f"A blind guess among the {round(1 / self.chance):,} labels scores {self.chance:.1%}.")
        if self.unread:
            cells = sum(at.cells for at in self.by_length)
            lines.append(f"{self.unread:,} of {cells:,} replies name no single label, and score 0.")
        return lines + (self.retrieval_load.lines() if self.retrieval_load else [])

    def tables(self) -> list[Table]:
        labelled = all(at.macro_f1 is not None for at in self.by_length)
        columns = ["Length", "Shots", *(["Accuracy", "Macro-F1", "Label shown"] if labelled else ["Score"])]
        rows = [
            [f"{at.context_length:,}", f"{at.shots:,.0f}", f"{at.accuracy:.0%}"]
            + ([f"{at.macro_f1:.2f}", f"{at.label_shown:.0%}"] if labelled else [])
            for at in self.by_length
        ]
        tables = [Table("By length and number of shots", columns, rows)] if rows else []
        return tables + ([self.retrieval_load.table()] if self.retrieval_load else [])


def many_shot_insights(rows: Sequence[Row]) -> ManyShotInsights:
    grid = [row for row in on_same_records(rows) if row.score is not None]
    return ManyShotInsights(
        chance=grid[0].chance if grid else None,
        by_length=[_length(own) for _, own in sorted(grouped(grid, lambda row: row.context_length).items())],
        retrieval_load=retrieval_load(rows),
        unread=sum(row.details.get("predicted", "") is None for row in grid),
    )


def macro_f1(pairs: Sequence[tuple[str, str | None]]) -> float:
    """Over every label that is expected or predicted. A reply with no label is a miss for the expected one."""
    hits = Counter(label for label, predicted in pairs if label == predicted)
    mentions = Counter(label for pair in pairs for label in pair if label is not None)
    return fmean(2 * hits[label] / count for label, count in mentions.items())


def _length(rows: list[Row]) -> Shots:
    labelled = [row.details for row in rows if "label" in row.details]
    return Shots(
        context_length=rows[0].context_length,
        shots=fmean(row.details.get("shots", 0) for row in rows),
        accuracy=fmean(row.score or 0 for row in rows),
        macro_f1=macro_f1([(cell["label"], cell.get("predicted")) for cell in labelled]) if labelled else None,
        label_shown=fmean(cell.get("label_shown", True) for cell in labelled) if labelled else None,
        cells=len(rows),
    )
