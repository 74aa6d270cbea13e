"""Seeded random draws that are the same on every platform and Python version."""

import hashlib
import random
import uuid
from collections.abc import Iterable, Sequence
from typing import TypeVar

T = TypeVar("T")


class Rng:
    """Python promises a stable sequence for `random()` alone, so every draw is built on that."""

    def __init__(self, *seed: object) -> None:
        digest = hashlib.sha256("\x1f".join(map(str, seed)).encode()).digest()
        self.random = random.Random(int.from_bytes(digest, "big")).random

    def below(self, bound: int) -> int:
        return int(self.random() * bound)

    def between(self, low: int, high: int) -> int:
        """An integer from `low` to `high`, both included."""
        return low + self.below(high - low + 1)

    def choice(self, items: Sequence[T]) -> T:
        return items[int(self.random() * len(items))]

    def sample(self, items: Sequence[T], count: int) -> list[T]:
        """`count` items from distinct positions, in time that depends on `count` alone."""
        if count > len(items):
            raise ValueError(f"cannot draw {count} of {len(items)} items")
        moved: dict[int, int] = {}
        drawn = []
        for position in range(count):
            pick = position + self.below(len(items) - position)
            drawn.append(items[moved.get(pick, pick)])
            moved[pick] = moved.get(position, position)
        return drawn

    def shuffled(self, items: Iterable[T]) -> list[T]:
        pool = list(items)
        return self.sample(pool, len(pool))

    def uuid(self) -> str:
        return str(uuid.UUID(bytes=bytes(self.below(256) for _ in range(16)), version=4))
