"""The likelihood of each true score, given that replies over one haystack may rise and fall together."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

LOGIT_STEP = 0.1
LOGITS = np.arange(-60, 71) * LOGIT_STEP
"""The true scores that are weighed, from 0.2% to 99.9%."""
SCORES = 1 / (1 + np.exp(-LOGITS))
_EDGES = np.concatenate(([0], 1 / (1 + np.exp(LOGIT_STEP / 2 - LOGITS[1:])), [1]))
ANY_SCORE = np.diff(_EDGES)
"""The prior of a score of which nothing is known: all from 0 to 1 are as likely."""

CORRELATIONS = np.array([0.01, 0.08, 0.2, 0.5, 0.98])
"""Of two replies over one haystack. At 0.98 haystacks pass or fail whole, and at 0.5 half of them do."""
CORRELATION_PRIOR = np.array([0.4, 0.25, 0.2, 0.1, 0.05])


class Tally(NamedTuple):
    """The replies over one haystack."""

    total: float
    """The sum of their scores."""
    questions: int = 1


def log_likelihood(tallies: Sequence[Tally]) -> np.ndarray:
    """By correlation and true score. A partial score counts as part of a right reply."""
    alone = [tally.total for tally in tallies if tally.questions == 1]
    right, wrong = sum(alone), len(alone) - sum(alone)
    result = np.tile(right * np.log(SCORES) + wrong * np.log1p(-SCORES), (len(CORRELATIONS), 1))
    for tally, count in Counter(tally for tally in tallies if tally.questions > 1).items():
        result += count * _beta_binomial(tally)
    return result


@lru_cache(maxsize=1024)
def _beta_binomial(tally: Tally) -> np.ndarray:
    from scipy.special import betaln

    weight = (1 / CORRELATIONS - 1)[:, None]
    right, wrong = weight * SCORES, weight * (1 - SCORES)
    result = np.asarray(betaln(right + tally.total, wrong + tally.questions - tally.total) - betaln(right, wrong))
    # No one beta explains a haystack that fails whole among others with a miss or two. It would be taken for a cliff.
    result[-2] = np.logaddexp(result[0], result[-1]) - np.log(2)
    return result


def independent_replies(tallies: Sequence[Tally]) -> float:
    """How many independent replies the haystacks are worth, at the highest correlation that they leave plausible."""
    replies = sum(tally.questions for tally in tallies)
    pairs = sum(tally.questions * (tally.questions - 1) for tally in tallies)
    if not pairs:
        return replies
    likelihood = log_likelihood(tallies)
    weights = CORRELATION_PRIOR * (np.exp(likelihood - likelihood.max()) @ ANY_SCORE)
    highest = CORRELATIONS[np.searchsorted(np.cumsum(weights), 0.9 * weights.sum())]
    return float(replies / (1 + highest * pairs / replies))
