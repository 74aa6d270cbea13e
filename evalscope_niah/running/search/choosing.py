"""Which length a task is asked next, and when its search has ended. Both are read from its curve."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from evalscope_niah.analysis.curve import ABLE, NEAR, SETTLED_STEPS, Curve, Steps
from evalscope_niah.analysis.lengths import Length

CACHED_PRICE = 0.1
"""The price of a token that the cache serves, against a fresh one."""
# A request takes time whatever its length, so it is priced at this share of the longest length, or so many tokens.
_REQUEST_SHARE, _REQUEST_TOKENS = 0.004, 200
_BASE_TOKENS = 500
_MOST_TO_TELL_ABILITY, _MOST_LOST = 60, 10


class Choice(NamedTuple):
    length: Length
    cells: int
    """How many may go at once. A shared haystack is asked whole all the same."""
    is_first_look: bool = False


def choose(curve: Curve, questions: Mapping[int, int]) -> Choice | None:
    """None once the search has ended. `questions` is how many the next haystack holds, by length. The base's is 0."""
    base = curve.base
    if curve.is_beyond_the_model:
        return None
    may_be_beyond = base.mean < ABLE and base.answers < _MOST_TO_TELL_ABILITY
    if curve.is_sequential and may_be_beyond and 0 in questions and _can_be_asked(base):
        return Choice(base, 10, is_first_look=True)
    return _settle(curve, questions) if curve.is_sequential else _bisect(curve)


def _settle(curve: Curve, questions: Mapping[int, int]) -> Choice | None:
    """Asks one haystack at every length, and then the one that says most for its price, until the range is narrow."""
    for length in curve.in_window:
        if length.skipped and (not length.answers or length.is_mostly_lost) and length.lost < _MOST_LOST:
            return Choice(length, 1, is_first_look=True)
    stretch = curve.stretch
    # Nothing beyond a length that cannot be measured can be shown to hold.
    end = next((step for step, length in enumerate(stretch) if length.is_mostly_lost), len(stretch))
    if (step := curve.contradiction) is not None and step < end and _can_be_asked(stretch[step]):
        return _more_of(stretch[step])
    drawn = np.minimum(curve.drawn_steps, end)
    steps = curve.range_of(curve.fitted, end)
    if curve.is_narrow(steps) or curve.is_near_the_mark(steps):
        later = curve.unconfirmed
        return _more_of(later) if later and steps.estimate < end and _can_be_asked(later) else None
    if curve.is_narrow(steps._replace(low=Steps.of(drawn).low)) and _can_be_asked(
        unproven := stretch[max(1, steps.high - SETTLED_STEPS) - 1]
    ):
        return _more_of(unproven)
    places = [curve.base, *stretch]
    sizes = np.array([questions.get(length.tokens, 1) for length in places])
    tokens = np.array([length.tokens or _BASE_TOKENS for length in places])
    request = max(_REQUEST_TOKENS, _REQUEST_SHARE * stretch[-1].tokens)
    worth = curve.fitted.information(_doubts(drawn, steps), sizes) / (
        tokens * (1 + CACHED_PRICE * (sizes - 1)) + request * sizes
    )
    # More replies would not move a score that is known so well.
    is_unsure = curve.fitted.widths > NEAR
    for index in np.argsort(-worth):
        if is_unsure[index] and places[index].tokens in questions and _can_be_asked(places[index]):
            return _more_of(places[index])
    return None


def _doubts(drawn: np.ndarray, steps: Steps) -> np.ndarray:
    """For each draw: whether it lies outside the likeliest narrow range, and whether at an end of today's range.

    The length whose score is closest to the threshold is the dearest to decide, and a narrow range does not need it.
    """
    width = SETTLED_STEPS + 1
    first = int(np.convolve(np.bincount(drawn, minlength=width), np.ones(width), "valid").argmax())
    outside = [drawn < max(first, min(1, steps.estimate)), drawn >= first + width]
    return np.column_stack([*outside, 0.5 * (drawn <= steps.low), 0.5 * (drawn >= steps.high)])


def _bisect(curve: Curve) -> Choice | None:
    """Bisects until the cells of two neighbouring lengths show that one passes and the other does not."""
    tested, outcomes, threshold = curve.tested, curve.outcomes, curve.pass_mark
    if curve.threshold.relative and curve.reference is not curve.base and tested and tested[0].skipped:
        return Choice(tested[0], tested[0].skipped)

    def looks_bad(step: int) -> bool:
        if outcomes[step] == "unsettled":
            return bool(tested[step].answers) and not tested[step].reaches(threshold)
        return outcomes[step] != "pass"

    bad = next(filter(looks_bad, range(len(tested))), len(tested))
    good = next((step for step in reversed(range(bad)) if tested[step].answers), -1)
    if good + 1 < bad:
        between = curve.drawn_steps[(good < curve.drawn_steps) & (curve.drawn_steps <= bad)]
        middle = int(np.median(between)) if between.size else (good + 1 + bad) // 2
        return Choice(tested[min(middle, bad - 1)], 1, is_first_look=True)
    undecided = [step for step in (bad, good) if 0 <= step < len(tested) and outcomes[step] == "unsettled"]
    if not undecided and _is_noisy(curve):
        # A pass may be luck, so shorter lengths are decided too until the curve agrees.
        shorter = range(good - 1, max(0, curve.steps.estimate - 1) - 1, -1)
        undecided = [step for step in shorter if outcomes[step] == "unsettled"]
    if not undecided:
        return None
    length = tested[undecided[0]]
    to_pass = int(np.ceil(threshold * (length.answers + length.skipped) - length.total))
    return Choice(length, max(1, min(to_pass, length.answers)) if length.total == length.answers else 1)


def _is_noisy(curve: Curve) -> bool:
    """Whether a depth misses at one length and is right at a longer one, which a sharp limit never shows."""
    missed: set[float] = set()
    for length in curve.scored:
        if any(row.score == 1 and row.depth_percent in missed for row in length.rows):
            return True
        missed |= length.missed_depths
    return False


def _more_of(length: Length) -> Choice:
    """Asks for more cells at a length, in ever larger batches, which keep a server busy."""
    return Choice(length, max(1, min(length.answers, 10)))


def _can_be_asked(length: Length) -> bool:
    unbuilt = sum(row.counts_as == "size" for row in length.rows)
    return not length.is_refused and length.lost + unbuilt <= length.answers
