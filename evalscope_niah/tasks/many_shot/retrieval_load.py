"""How much more a model scores without the demonstrations least like the query than without those most like it."""

import math
from collections.abc import Sequence

from evalscope_niah.core.figures import Figures, Table
from evalscope_niah.core.rows import Row
from evalscope_niah.results.intervals import Z
from evalscope_niah.results.selection import prompt_of

ABLATIONS = {
    "remove": ("without_least_similar", "without_most_similar"),
    "replace": ("least_similar_replaced", "most_similar_replaced"),
}


class Load(Figures):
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
        return f"{self.ratio:.2f}" + ", smoothed" * self.smoothed, f"{self.low:.2f} {high}"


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
        if any(at.smoothed for at in self.by_length):
            lines.append("A smoothed ratio adds one right answer to each side, as the lower side has none.")
        return lines

    def table(self) -> Table:
        done = "removed" if self.method == "remove" else "replaced"
        columns = ["Length", f"Least similar {done}", f"Most similar {done}", "Ratio", "95% interval"]
        rows = [
            [f"{at.context_length:,}", f"{at.score_least:.0%}", f"{at.score_most:.0%}", *at.shown()]
            for at in self.by_length
        ]
        return Table("Retrieval load", columns, rows)


def retrieval_load(rows: Sequence[Row]) -> RetrievalLoad | None:
    for method, variants in ABLATIONS.items():
        least, most = (
            {(prompt_of(row), row.repeat): row for row in rows if row.variant == variant and row.score is not None}
            for variant in variants
        )
        if pairs := [(row, most[place]) for place, row in least.items() if place in most]:
            by_length = [
                LoadAtLength(context_length=length, **dict(_load([p for p in pairs if p[0].context_length == length])))
                for length in sorted({row.context_length for row, _ in pairs})
            ]
            return RetrievalLoad(method=method, by_length=by_length, **dict(_load(pairs)))
    return None


def _load(pairs: Sequence[tuple[Row, Row]]) -> Load:
    """The interval is for the ratio's logarithm, with queries as the independent units.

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
