"""Whether one run scores below another by more than noise: seeded permutation tests.

Harm shows first at long lengths, so every tail of longest lengths is tried, in every subset and task. The worst tail
is judged against the worst tail of each shuffle, which allows for having tried them all.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np

from evalscope_niah.results.selection import Prompt, Scores

SHUFFLES, BATCH = 2000, 100
MOST_TAILS = 40


class Tail(NamedTuple):
    """The cells from `shortest` tokens up, in one subset and task, or in all where that is None."""

    subset: str | None
    task: str | None
    shortest: int

    def holds(self, prompt: Prompt) -> bool:
        same_part = self.subset in (None, prompt.subset) and self.task in (None, prompt.task)
        return same_part and prompt.context_length >= self.shortest


@dataclass(frozen=True)
class Drop:
    p_value: float
    tail: Tail | None
    """Where the evidence of a drop is strongest."""


def paired_drop(before: Scores, after: Scores, tails: bool = True) -> Drop:
    """If the runs are equal, each cell's change is as likely a gain as a loss."""
    changed = [prompt for prompt in before if prompt in after and before[prompt] != after[prompt]]
    groups = _by_length(changed)
    losses = np.array([before[prompt] - after[prompt] for group in groups for prompt in group])
    if not groups:
        return Drop(1.0, None)
    starts = np.cumsum([0, *map(len, groups[:-1])])

    def shuffled(rng: np.random.Generator) -> np.ndarray:
        signs = rng.integers(0, 2, (BATCH, len(losses)), dtype=np.int8) * 2 - 1
        return np.add.reduceat(signs * losses, starts, axis=1)

    observed, variances = np.add.reduceat(losses, starts), np.add.reduceat(losses**2, starts)
    return _worst_tail([group[0] for group in groups], observed, variances, shuffled, tails)


def unpaired_drop(before: Scores, after: Scores) -> Drop:
    """If the runs are equal, a score at a given length is as likely to belong to either."""
    old = {group[0][:3]: [before[prompt] for prompt in group] for group in _by_length(list(before))}
    groups = [group for group in _by_length(list(after)) if group[0][:3] in old]
    if not groups:
        return Drop(1.0, None)
    pools = [np.array([*(after[prompt] for prompt in group), *old[group[0][:3]]]) for group in groups]
    shortfalls = [(pool.mean() - pool, len(group)) for pool, group in zip(pools, groups, strict=True)]

    def shuffled(rng: np.random.Generator) -> np.ndarray:
        draws = [rng.permuted(np.tile(pool, (BATCH, 1)), axis=1)[:, :count].sum(axis=1) for pool, count in shortfalls]
        return np.column_stack(draws)

    observed = np.array([pool[:count].sum() for pool, count in shortfalls])
    variances = np.array([pool.var(ddof=1) * count * (1 - count / len(pool)) for pool, count in shortfalls])
    return _worst_tail([group[0] for group in groups], observed, variances, shuffled, tails=True)


def _by_length(prompts: Sequence[Prompt]) -> list[list[Prompt]]:
    """Grouped by subset, task and length, in an order that does not depend on the file's."""
    ordered = sorted(prompts, key=lambda prompt: (*prompt[:5], prompt.item or 0))
    return [list(group) for _, group in groupby(ordered, lambda prompt: prompt[:3])]


def _worst_tail(
    groups: list[Prompt],
    observed: np.ndarray,
    variances: np.ndarray,
    shuffled: Callable[[np.random.Generator], np.ndarray],
    tails: bool,
) -> Drop:
    lengths = sorted({group.context_length for group in groups})
    parts: dict[tuple[str | None, str | None], None] = {(None, None): None}
    parts |= dict.fromkeys((group.subset, task) for group in groups for task in (None, group.task))
    tried = [Tail(*part, length) for part in parts for length in lengths[:: -(-len(lengths) // MOST_TAILS)]]
    tried = tried if tails else tried[:1]
    members = np.array([[tail.holds(group) for tail in tried] for group in groups], float)
    weights = members / np.sqrt(np.maximum(variances @ members, 1e-12))
    evidence = observed @ weights
    rng = np.random.default_rng(0)
    worst = np.concatenate([(shuffled(rng) @ weights).max(axis=1) for _ in range(SHUFFLES // BATCH)])
    as_bad = int((worst >= evidence.max() - 1e-9).sum())
    # Of tails that hold the same changes, the narrowest says most.
    strongest = np.flatnonzero(evidence >= evidence.max() - 1e-9)[-1]
    return Drop((as_bad + 1) / (SHUFFLES + 1), tried[strongest])
