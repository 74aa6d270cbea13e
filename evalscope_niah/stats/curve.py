"""The curve of score by length, as a sample of the curves that the replies leave plausible.

The score's logit is a Markov chain along the lengths, which never rises. It starts at the base, the score with no
haystack. The chain is filtered exactly on a grid of scores, once for each shape of curve and each correlation within a
haystack, and whole curves are then drawn from it with a fixed seed. Every figure of a verdict is read from those draws.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from evalscope_niah.stats.haystacks import (
    ANY_SCORE,
    CORRELATION_PRIOR,
    CORRELATIONS,
    LOGIT_STEP,
    LOGITS,
    SCORES,
    Tally,
    log_likelihood,
)
from evalscope_niah.stats.intervals import TAIL

DRAWS = 2000


class Shape(NamedTuple):
    """How a curve may go on when the length doubles."""

    prior: float
    fall: float
    """The logit's mean fall."""
    cliffs: float
    """The chance of a cliff, to any lower score."""


# Published curves fall by 0.2 to 0.7. Without the flat shape, a score just under the threshold would pass early on.
SHAPES = (Shape(0.4, 0.0, 0.1), Shape(0.3, 0.25, 0.1), Shape(0.3, 0.6, 0.1))
_STEADINESS = 2
"""The gamma distribution's shape for one doubling's fall."""
_BASE_TOKENS = 250
_BASE_UNRELATED = 0.4
"""The chance that the base says nothing of the shortest length: any haystack at all may cost much, or even help."""
_BASE_PRIOR = ANY_SCORE / np.sqrt(1 - SCORES)
"""With no haystack, many models are all but perfect."""
_BASE_PRIOR /= _BASE_PRIOR.sum()
_AFTER_A_CLIFF = ANY_SCORE + 0.5 * (LOGITS[0] == LOGITS)
"""Many cliffs end at 0, as a broken build does. Else they would read as haystacks that fail whole."""
# Keeps replies that no falling curve explains from making every curve impossible.
_NEXT_TO_NEVER = 1e-200


@dataclass(frozen=True)
class Curves:
    base: np.ndarray
    """One score for each draw."""
    scores: np.ndarray
    """By draw and length."""
    correlation: float
    """Within a haystack, on average over the draws."""

    @property
    def widths(self) -> np.ndarray:
        """Of the 95% band: at the base, and then at each length."""
        low, high = np.quantile(np.column_stack([self.base, self.scores]), [TAIL, 1 - TAIL], axis=0)
        return high - low

    def steps(self, thresholds: np.ndarray) -> np.ndarray:
        """For each draw, how many lengths reach its threshold before one does not."""
        return np.cumprod(self.scores >= thresholds[:, None], axis=1).sum(axis=1)

    def information(self, doubts: np.ndarray, questions: np.ndarray) -> np.ndarray:
        """How much one more haystack would tell: at the base, and then at each length.

        `doubts` says of each draw whether some statements are true, and the result is the variance that they would
        lose. A haystack of so many `questions` is taken as a noisy reading of the score.
        """
        scores = np.column_stack([self.base, self.scores])
        covariances = (doubts - doubts.mean(axis=0)).T @ (scores - scores.mean(axis=0)) / len(doubts)
        noise = (scores * (1 - scores)).mean(axis=0) * (1 + (questions - 1) * self.correlation) / questions
        return np.asarray((covariances**2).sum(axis=0) / (scores.var(axis=0) + noise))


def fit(base: Sequence[Tally], lengths: Mapping[int, Sequence[Tally]], may_rise: bool = False) -> Curves:
    """Draws the curves. `lengths` ascend, and may lack replies. With `may_rise` no length tells of another."""
    likelihoods = [log_likelihood(tallies) for tallies in (base, *lengths.values())]
    chains = [_chain(shape, list(lengths), bool(base), may_rise) for shape in SHAPES]
    filtered = [_filter(chain, likelihoods) for chain in chains]
    evidence = np.array([log_evidence for _, log_evidence in filtered])
    weights = np.exp(evidence - evidence.max()) * np.outer([shape.prior for shape in SHAPES], CORRELATION_PRIOR)
    rng = np.random.default_rng(0)
    counts = rng.multinomial(DRAWS, (weights / weights.sum()).ravel()).reshape(weights.shape)
    batches = [
        _draw(chains[shape], [each[correlation] for each in filtered[shape][0]], counts[shape, correlation], rng)
        for shape, correlation in np.argwhere(counts)
    ]
    drawn = np.concatenate(batches)
    if not may_rise:
        drawn[:, 1:] = np.minimum.accumulate(drawn[:, 1:], axis=1)
    # Anywhere within its step of the grid, so that a band never shrinks to one value.
    scores = 1 / (1 + np.exp(LOGIT_STEP * rng.uniform(-0.5, 0.5, (DRAWS, 1)) - LOGITS[drawn]))
    return Curves(scores[:, 0], scores[:, 1:], float(counts.sum(axis=0) @ CORRELATIONS / DRAWS))


def _chain(shape: Shape, lengths: Sequence[int], has_base: bool, may_rise: bool) -> list[np.ndarray]:
    """The chances of going from one score to another: into the base, and into each length."""
    anew = np.broadcast_to(ANY_SCORE, (len(SCORES), len(SCORES)))
    if may_rise or not lengths:
        return [anew] * (1 + len(lengths))
    unrelated = _BASE_UNRELATED if has_base else 1
    from_the_base = _step(shape, _doublings(_BASE_TOKENS, max(lengths[0], 2 * _BASE_TOKENS)))
    first = unrelated * anew + (1 - unrelated) * from_the_base
    later = [_step(shape, _doublings(*pair)) for pair in pairwise(lengths)]
    return [np.broadcast_to(_BASE_PRIOR, anew.shape), first, *later]


def _doublings(shorter: int, longer: int) -> float:
    """Their number, to two digits, so that a grid of many lengths needs few different steps."""
    return float(f"{math.log2(longer / max(1, shorter)):.2g}")


@lru_cache(maxsize=1024)
def _step(shape: Shape, doublings: float) -> np.ndarray:
    from scipy.special import gammainc

    size = len(SCORES)
    below = np.subtract.outer(np.arange(size), np.arange(size))
    steady = np.eye(size)
    if shape.fall:
        edges = np.append(0, np.arange(size) + 0.5) * LOGIT_STEP
        falls = np.diff(gammainc(_STEADINESS * doublings, edges * _STEADINESS / shape.fall))
        steady = np.where(below >= 0, falls[below], 0)
        steady[:, 0] += np.maximum(0, 1 - steady.sum(axis=1))
    cliff = np.where(below >= 0, _AFTER_A_CLIFF, 0)
    no_cliff = (1 - shape.cliffs) ** doublings
    return np.asarray(no_cliff * steady + (1 - no_cliff) * cliff / cliff.sum(axis=1, keepdims=True) + _NEXT_TO_NEVER)


def _filter(chain: Sequence[np.ndarray], likelihoods: Sequence[np.ndarray]) -> tuple[list[np.ndarray], np.ndarray]:
    """From the longest length down: how likely the replies from each place on are, by correlation and score there.

    Also gives the logarithm of the chance of all replies, by correlation.
    """
    messages, later = [], np.zeros_like(likelihoods[0])
    for step, likelihood in zip(reversed(chain), reversed(likelihoods), strict=True):
        here = likelihood + later
        scale = here.max(axis=1, keepdims=True)
        messages.append(np.exp(here - scale))
        later = scale + np.log(messages[-1] @ step.T)
    return messages[::-1], later[:, 0]


def _draw(
    chain: Sequence[np.ndarray], messages: Sequence[np.ndarray], count: int, rng: np.random.Generator
) -> np.ndarray:
    """Whole curves, as places on the grid of scores."""
    drawn = [np.zeros(count, int)]
    for step, message in zip(chain, messages, strict=True):
        states, state_of = np.unique(drawn[-1], return_inverse=True)
        chances = np.cumsum(step[states] * message, axis=1)
        # Row n then runs from n to n + 1, so one search serves all the draws.
        stacked = chances / chances[:, -1:] + np.arange(len(states))[:, None]
        drawn.append(np.searchsorted(stacked.ravel(), state_of + rng.random(count), side="right") % len(SCORES))
    return np.column_stack(drawn[1:])
