"""Depths for inserts that do not follow the cell's depth."""

from collections.abc import Sequence

from evalscope_niah.randomness import Rng
from evalscope_niah.tasks.base import Decoy


def spread(count: int, rng: Rng, start: float = 0) -> list[float]:
    """Ascending depths from `start` to the end, one in each of `count` equal stretches."""
    return [round(start + (index + rng.random()) * (100 - start) / count, 2) for index in range(count)]


def scattered(texts: Sequence[str], rng: Rng, start: float = 0) -> list[Decoy]:
    """Decoys all over the text, in the given order."""
    return [Decoy(text, depth) for text, depth in zip(texts, spread(len(texts), rng, start), strict=True)]
