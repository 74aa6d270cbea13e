"""A cell: one question at one length and depth, and so one request to the model."""

from dataclasses import dataclass
from typing import Literal

Language = Literal["english", "chinese"]
LANGUAGES: tuple[Language, ...] = ("english", "chinese")
Condition = Literal["cold", "cached", "partial", "follow_up", "concurrent"]
CONDITIONS: tuple[Condition, ...] = ("cold", "cached", "partial", "follow_up", "concurrent")
AFTER_COLD: tuple[Condition, ...] = ("cached", "follow_up")
"""These conditions repeat the cold request's haystack, straight after it."""
CONTEXT_ONLY, NO_CONTEXT = "context_only", "no_context"
"""The variants of a question's two controls."""
BASE_DEPTHS = tuple(round(100 * step / 19, 1) for step in range(20))
"""The depths of a base's cells. With no haystack they only order the needles and decoys."""
Series = tuple[str, str]
"""A subset and a task, whose cells make one curve."""


@dataclass(frozen=True, slots=True)
class Cell:
    subset: Language
    task: str
    context_length: int
    depth_percent: float
    seed: int
    item: int | None = None
    """The record or query, for tasks that have several."""
    variant: str | None = None
    """Set on controls and ablations, which stay out of the grid's scores."""
    repeat: int = 0
    condition: Condition | None = None
    """In an audit: the state of the server that the request is to meet."""

    @property
    def series(self) -> Series:
        return self.subset, self.task

    @property
    def is_base(self) -> bool:
        """Whether it is one of the cells of a task's base. A task with records has their controls instead."""
        return self.variant == CONTEXT_ONLY and self.item is None


def base_cells(subset: Language, task: str, seed: int = 0) -> list[Cell]:
    return [Cell(subset, task, 0, depth, seed, variant=CONTEXT_ONLY) for depth in BASE_DEPTHS]
