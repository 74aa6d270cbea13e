"""Where one run scores below another by more than noise: a seeded permutation test.

Harm shows first at long lengths or in one task, so every length and every tail of longest lengths is tried, in every
subset and task. Each is judged against the worst of each shuffle, which allows for having tried them all.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

SHUFFLES, BATCH = 2000, 100
MOST_BINS = 40
# With this many cells to shuffle, their sums are as good as normal.
_MANY = 5000
Place = tuple[str, str, int]
Shuffle = Callable[[np.random.Generator], np.ndarray]


@dataclass(frozen=True)
class Drop:
    """Of the cells from `shortest` to `longest` tokens, in one subset and task, or in all where that is None."""

    subset: str | None
    task: str | None
    shortest: int
    longest: int
    cells: int
    before: float
    after: float
    z: float
    p_value: float

    @property
    def fall(self) -> float:
        return self.before - self.after


def find_drops(old: dict[Place, list[float]], new: dict[Place, list[float]], paired: bool) -> list[Drop]:
    """Every region whose score fell, strongest evidence first. Both runs must have the same places."""
    if not old:
        return []
    sides = [(np.array(old[place]), np.array(new[place])) for place in old]
    losses, variances, shuffle = _sign_flips(sides) if paired else _swaps(sides)
    if not any(variances):
        return []
    regions = _Regions(list(old))
    scale = np.sqrt(np.maximum(regions.sums(variances), 1e-12))
    evidence = regions.sums(losses) / scale
    rng = np.random.default_rng(0)
    draws = (
        regions.sums(shuffle(rng)) if shuffle else regions.normal(variances, rng) for _ in range(SHUFFLES // BATCH)
    )
    worst = np.sort(np.concatenate([(draw / scale).max(axis=1) for draw in draws]))
    p_values = (SHUFFLES + 1 - np.searchsorted(worst, evidence - 1e-9)) / (SHUFFLES + 1)
    cells = regions.sums([len(after) for _, after in sides])
    before, after = regions.sums(np.transpose([(was.mean() * len(now), now.mean() * len(now)) for was, now in sides]))
    figures = np.column_stack([before / cells, after / cells, evidence, p_values]).tolist()
    drops = [Drop(*regions.names[n], int(cells[n]), *figures[n]) for n in np.flatnonzero(evidence > 1e-9).tolist()]
    # Of regions that hold the same changes, the narrowest says most.
    return sorted(drops, key=lambda drop: (-round(drop.z, 9), drop.cells, drop.task is None, drop.subset is None))


def _sign_flips(sides: list[tuple[np.ndarray, np.ndarray]]) -> tuple[list[float], list[float], Shuffle | None]:
    """If paired runs are equal, each cell's change is as likely a gain as a loss."""
    changes = [(before - after)[before != after] for before, after in sides]
    # The zero keeps a place that has no change.
    flat = np.concatenate([np.append(changed, 0.0) for changed in changes])
    starts = np.cumsum([0, *(len(changed) + 1 for changed in changes[:-1])])

    def shuffle(rng: np.random.Generator) -> np.ndarray:
        return np.add.reduceat((rng.integers(0, 2, (BATCH, len(flat)), dtype=np.int8) * 2 - 1) * flat, starts, axis=1)

    few = np.count_nonzero(flat) <= _MANY
    return [changed.sum() for changed in changes], [changed @ changed for changed in changes], shuffle if few else None


def _swaps(sides: list[tuple[np.ndarray, np.ndarray]]) -> tuple[list[float], list[float], Shuffle | None]:
    """If unpaired runs are equal, a score at a given length is as likely to belong to either."""
    pools = []
    for before, after in sides:
        both = np.append(after, before)
        pools.append((both.mean() - both, len(after)))

    def shuffle(rng: np.random.Generator) -> np.ndarray:
        sums = [rng.permuted(np.tile(pool, (BATCH, 1)), axis=1)[:, :count].sum(axis=1) for pool, count in pools]
        return np.column_stack(sums)

    variances = [pool.var(ddof=1) * count * (1 - count / len(pool)) for pool, count in pools]
    few = sum(len(pool) for pool, _ in pools) <= _MANY
    return [pool[:count].sum() for pool, count in pools], variances, shuffle if few else None


class _Regions:
    """Adds up a figure of each place over all the regions that are tried."""

    def __init__(self, places: list[Place]) -> None:
        lengths = sorted({length for _, _, length in places})
        bins = [part.tolist() for part in np.array_split(lengths, min(len(lengths), MOST_BINS))]
        parts = list(dict.fromkeys(place[:2] for place in places))
        groups = [(None, None), *dict.fromkeys((subset, None) for subset, _ in parts), *parts]
        spans = [*((members[0], lengths[-1]) for members in bins), *((members[0], members[-1]) for members in bins)]
        self.names: list[tuple[str | None, str | None, int, int]] = [
            (*group, *span) for group in groups for span in spans
        ]
        self._holds = np.array([[s in (None, p[0]) and t in (None, p[1]) for p in parts] for s, t in groups], float)
        self._shape = (len(parts), len(bins))
        bin_of = {length: index for index, members in enumerate(bins) for length in members}
        part_of = {part: index for index, part in enumerate(parts)}
        self._index = np.array([part_of[place[:2]] * len(bins) + bin_of[place[2]] for place in places])

    def sums(self, values: "list[float] | list[int] | np.ndarray") -> np.ndarray:
        return self._of_bins(np.apply_along_axis(self._binned, -1, np.asarray(values, float)))

    def normal(self, variances: list[float], rng: np.random.Generator) -> np.ndarray:
        spread = np.sqrt(self._binned(np.array(variances)))
        return self._of_bins(rng.standard_normal((BATCH, len(spread))) * spread)

    def _binned(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self._index, values, self._shape[0] * self._shape[1])

    def _of_bins(self, binned: np.ndarray) -> np.ndarray:
        single = self._holds @ binned.reshape(*binned.shape[:-1], *self._shape)
        tails = np.cumsum(single[..., ::-1], axis=-1)[..., ::-1]
        return np.concatenate([tails, single], axis=-1).reshape(*binned.shape[:-1], -1)
