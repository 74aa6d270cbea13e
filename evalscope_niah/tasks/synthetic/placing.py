"""Depths for inserts that do not follow the cell's depth."""

from collections.abc import Sequence

from evalscope_niah.core.randomness import Rng
from evalscope_niah.tasks.base import Decoy


def spread(count: int, rng: Rng) -> list[float]:
    """Ascending depths over the whole text, one in each of `count` equal stretches."""
    return [round((index + rng.random()) * 100 / count, 2) for index in range(count)]


def scattered(texts: Sequence[str], rng: Rng) -> list[Decoy]:
    """Decoys all over the text, in the given order."""
    return [Decoy(text, depth) for text, depth in zip(texts, spread(len(texts), rng), strict=True)]
