"""The blocks of a report. The terminal and Markdown show headings, lines, commands and tables; a page shows all."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from evalscope_niah.core.models import Table
from evalscope_niah.core.states import State
from evalscope_niah.report.score_grid import ScoreGrid
from evalscope_niah.stats.intervals import Estimate


class Heading(NamedTuple):
    text: str
    anchor: str = ""
    """The name by which a link on the page reaches it."""


class Line(NamedTuple):
    text: str
    style: Literal["plain", "headline", "remark", "warning", "item"] = "plain"
    label: str = ""
    """What it is about. It stands first."""
    link: str = ""
    """The anchor of the details."""
    outcome: str = ""
    """Its colour on a page."""


class Command(NamedTuple):
    purpose: str
    words: Sequence[str | Path]

    def __str__(self) -> str:
        return shlex.join(map(str, self.words))


class Score(NamedTuple):
    """In a table. A page colours it. A table's row of one entry is a heading over the next rows."""

    value: float | None
    text: str = ""

    def __str__(self) -> str:
        return self.text or ("-" if self.value is None else f"{self.value:.2f}")


class Mark(NamedTuple):
    """In a table: a result that a page or a picture shows by its colour, perhaps with the anchor of the details."""

    text: str
    outcome: Literal["passed", "failed", "unproven"]
    link: str = ""

    def __str__(self) -> str:
        return self.text


class Quote(NamedTuple):
    """In a table: a user's or a model's words, perhaps with the anchor of the details."""

    text: str
    link: str = ""
    keeps_lines: bool = False

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Chart:
    """Curves over one axis. The keys of its mappings are places on that axis."""

    title: str
    axis: str
    ticks: Mapping[float, str]
    curves: Mapping[str, Mapping[float, Estimate]]
    base: float | None = None
    """The place of the scores with no haystack, which no line joins."""
    threshold: float | None = None
    holds: Sequence[float] = ()
    """Where the effective length's range starts, its estimate, and where the range ends."""
    means: Mapping[float, float] = field(default_factory=dict)
    gaps: Mapping[float, State] = field(default_factory=dict)
    measure: str = "Score"
    levels: Mapping[float, str] = field(default_factory=dict)
    """The ticks of a measure that does not run from 0 to 1."""


class Charts(NamedTuple):
    charts: Sequence[Chart]


class Picture(NamedTuple):
    path: Path
    description: str


class Heatmap(NamedTuple):
    subset: str
    task: str
    grid: ScoreGrid
    effective: int | None
    show_score: bool


class Records(NamedTuple):
    """A table whose rows open the cells of some of a task's `items`. With no table, a button for the controls."""

    subset: str
    task: str = ""
    table: Table | None = None
    items: Sequence[Sequence[int]] = ()


class Facts(NamedTuple):
    title: str
    facts: Sequence[tuple[str, Any]]
    command: Command | None = None


class Fold(NamedTuple):
    label: str
    text: str
    blocks: Sequence["Block"]
    anchor: str = ""
    is_open: bool = False


Block = Heading | Line | Command | Table | Charts | Picture | Heatmap | Records | Facts | Fold


def lines(texts: Sequence[str | None], style: Literal["plain", "remark", "warning", "item"] = "plain") -> list[Block]:
    return [Line(text, style) for text in texts if text]


def without_blanks(table: Table) -> list[Block]:
    """Leaves out the rows and columns that have no value, and the table if that is all of it."""
    rows = [row for row in table.rows if any(value is not None for value in row[1:])]
    kept = [index for index in range(len(table.columns)) if any(row[index] is not None for row in rows)]
    shown = Table(table.title, [table.columns[i] for i in kept], [[row[i] for i in kept] for row in rows])
    return [shown] if rows else []
