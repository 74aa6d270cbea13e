"""The figures of `many_shot`: accuracy by the number of demonstrations, and the retrieval load."""

import math
from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from pydantic import Field

from evalscope_niah.core.grouping import grouped
from evalscope_niah.core.models import FrozenModel, Insights, Table, optional
from evalscope_niah.core.rows import Row
from evalscope_niah.stats.intervals import Z
from evalscope_niah.store.scores import on_same_records, prompt_of

ABLATIONS = {
    "remove": ("without_least_similar", "without_most_similar"),
    "replace": ("least_similar_replaced", "most_similar_replaced"),
}


class Load(FrozenModel):
    ratio: float | None
    smoothed: bool
    low: float
    high: float | None
    score_least: float
    score_most: float
    queries: int

    def shown(self) -> tuple[str, str]:
        """The ratio and its interval."""
        if self.ratio is None:
            return "-", "-"
        high = "or more" if self.high is None else f"to {self.high:.2f}"
        return f"{self.ratio:.2f}" + (", smoothed" if self.smoothed else ""), f"{self.low:.2f} {high}"


class LoadAtLength(Load):
    context_length: int


class RetrievalLoad(Load):
    method: str
    by_length: list[LoadAtLength]

    def lines(self) -> list[str]:
        if self.ratio is None:
            return ["Retrieval load cannot be measured: both ablations score 0."]
        if self.low > 1:
            meaning = "the model leans on the demonstrations most like the query"
        elif self.high is not None and self.high < 1:
            meaning = "the demonstrations most like the query mislead the model"
        else:
            meaning = "no sign that the model leans on the demonstrations most like the query"
        lines = ["Retrieval load {} (95% interval {}): {}.".format(*self.shown(), meaning)]
        if any(entry.smoothed for entry in self.by_length):
            lines.append("A smoothed ratio adds one right answer to each side, as the lower side has none.")
        return lines

    def table(self) -> Table:
        done = "removed" if self.method == "remove" else "replaced"
        columns = ["Length", f"Least similar {done}", f"Most similar {done}", "Ratio", "95% interval"]
        rows = [
            [f"{entry.context_length:,}", f"{entry.score_least:.0%}", f"{entry.score_most:.0%}", *entry.shown()]
            for entry in self.by_length
        ]
        return Table("Retrieval load", columns, rows)


def retrieval_load(rows: Sequence[Row]) -> RetrievalLoad | None:
    for method, variants in ABLATIONS.items():
        least, most = (
            {(prompt_of(row), row.repeat): row for row in rows if row.variant == variant and row.score is not None}
            for variant in variants
        )
        if pairs := [(row, most[place]) for place, row in least.items() if place in most]:
            lengths = sorted(grouped(pairs, lambda pair: pair[0].context_length).items())
            by_length = [LoadAtLength(context_length=length, **dict(_load(own))) for length, own in lengths]
            return RetrievalLoad(method=method, by_length=by_length, **dict(_load(pairs)))
    return None


def _load(pairs: Sequence[tuple[Row, Row]]) -> Load:
    """The ratio of the two ablations' scores. Its interval is for the logarithm, with queries as independent units.

    One made-up gain and one loss keep it open when every pair agrees, and the ratio finite when nothing is below.
    """
    queries: dict[int | None, tuple[float, float]] = {}
    for least, most in pairs:
        kept, lost = queries.get(least.item, (0.0, 0.0))
        queries[least.item] = kept + (least.score or 0), lost + (most.score or 0)
    above, below = map(math.fsum, zip(*queries.values(), strict=True))
    spread = math.fsum((kept / (above + 1) - lost / (below + 1)) ** 2 for kept, lost in queries.values())
    margin = math.exp(Z * math.sqrt(spread + 2 / ((above + 1) * (below + 1))))
    centre = (above + 1) / (below + 1)
    return Load(
        ratio=above / below if below else centre if above else None,
        smoothed=bool(above and not below),
        low=centre / margin if above else 0.0,
        high=max(centre * margin, above / below) if below else None,
        score_least=above / len(pairs),
        score_most=below / len(pairs),
        queries=len(queries),
    )


class Shots(FrozenModel):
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
            cells = sum(entry.cells for entry in self.by_length)
            lines.append(f"{self.unread:,} of {cells:,} replies name no single label, and score 0.")
        return lines + (self.retrieval_load.lines() if self.retrieval_load else [])

    def tables(self) -> list[Table]:
        labelled = all(entry.macro_f1 is not None for entry in self.by_length)
        columns = ["Length", "Shots", *(["Accuracy", "Macro-F1", "Label shown"] if labelled else ["Score"])]
        rows = [
            [f"{entry.context_length:,}", f"{entry.shots:,.0f}", f"{entry.accuracy:.0%}"]
            + ([f"{entry.macro_f1:.2f}", f"{entry.label_shown:.0%}"] if labelled else [])
            for entry in self.by_length
        ]
        tables = [Table("By length and number of shots", columns, rows)] if rows else []
        return tables + ([self.retrieval_load.table()] if self.retrieval_load else [])


def many_shot_insights(rows: Sequence[Row]) -> ManyShotInsights:
    grid = [row for row in on_same_records(rows) if row.score is not None]
    lengths = sorted(grouped(grid, lambda row: row.context_length).items())
    return ManyShotInsights(
        chance=grid[0].chance if grid else None,
        by_length=[_length(length_rows) for _, length_rows in lengths],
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
