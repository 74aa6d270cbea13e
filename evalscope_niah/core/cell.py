"""The cells of a run."""

from dataclasses import dataclass
from typing import Literal

Language = Literal["english", "chinese"]
LANGUAGES: tuple[Language, ...] = ("english", "chinese")


@dataclass(frozen=True, slots=True)
class Cell:
    """One request to the model."""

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
