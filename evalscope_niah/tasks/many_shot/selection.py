"""Which demonstrations a prompt holds, in a form small enough to store in every row."""

import base64
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import Any

from evalscope_niah.core.randomness import Rng


@dataclass
class Selection:
    """Every number but `seed` and `depth` is a position in the seed's balanced order."""

    seed: int
    taken: int
    """The demonstrations are the first `taken`, less those `barred`."""
    barred: list[int] = field(default_factory=list)
    moved: list[int] = field(default_factory=list)
    depth: float = 0
    removed: list[int] = field(default_factory=list)
    stand_ins: list[int] = field(default_factory=list)
    """Per removed one, what takes its place. Empty where nothing does."""

    def shuffled(self) -> list[int]:
        barred = set(self.barred)
        return [at for at in Rng("shots", self.seed).shuffled(range(self.taken)) if at not in barred]

    def positions(self) -> list[int]:
        """The demonstrations as the prompt shows them."""
        order, moved = self.shuffled(), set(self.moved)
        rest = [at for at in order if at not in moved]
        cut = round(len(rest) * self.depth / 100)
        order = rest[:cut] + [at for at in order if at in moved] + rest[cut:]
        if self.stand_ins:
            swaps = dict(zip(self.removed, self.stand_ins, strict=True))
            return [swaps.get(at, at) for at in order]
        removed = set(self.removed)
        return [at for at in order if at not in removed]

    def to_spec(self) -> dict[str, Any]:
        return {name: _pack(v) if isinstance(v, list) else v for name, v in vars(self).items() if v != []}

    @classmethod
    def from_spec(cls, spec: dict[str, Any]) -> "Selection":
        fields: dict[str, Any] = {name: _unpack(v) if isinstance(v, str) else v for name, v in spec.items()}
        return cls(**fields)


def _pack(numbers: Sequence[int]) -> str:
    steps = ",".join(str(later - earlier) for earlier, later in pairwise([0, *numbers]))
    return base64.b64encode(zlib.compress(steps.encode(), 9)).decode()


def _unpack(packed: str) -> list[int]:
    return list(accumulate(map(int, zlib.decompress(base64.b64decode(packed)).split(b","))))
