"""Tells a server that dropped part of a prompt from one that only counts tokens differently.

A count that falls short of what is expected is a suspicion. The prompt is then sent again with text added: only
a count that grows by just that much is sound. Behind a balancer each request may meet another replica, so a sound
reply clears no other whose count falls shorter.
"""

import math
import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass

from evalscope_niah.core.messages import Request
from evalscope_niah.core.notices import Notices
from evalscope_niah.core.profile import ServerProfile
from evalscope_niah.server.failures import Failure
from evalscope_niah.server.probes import Counts, Prober, lengthened, probe, sample_of

_PROBE_TOKENS = 400
# A chat template that we do not know adds about this much.
_TEMPLATE_TOKENS = 48
_SUSPECT_SHORTFALL, _SUSPECT_SHORTFALL_UNPROBED = 0.025, 0.4
ADDED_TOKENS = 200
_DENSER = 0.88
"""One passage may take this share of another's tokens in the server's count, at the same length in ours."""
_REPLICAS_TRIED = 3


@dataclass
class _Trend:
    """How the server's count follows ours, for one kind of text."""

    empty: Counts
    whole: Counts
    """A request that was not cut."""
    confirmed: int = 0
    """By our count, the longest prompt whose count was seen to be sound."""
    least_ratio: float = math.inf
    """Of those prompts, the server's count over ours. 0 for a server that counts only what it had not cached."""

    def expected(self, ours: int) -> float:
        slope = (self.whole.theirs - self.empty.theirs) / (self.whole.ours - self.empty.ours)
        return self.empty.theirs + slope * (ours - self.empty.ours)


class TruncationCheck:
    """Probes cost tokens, so they are sent only once a count differs from ours."""

    def __init__(self, prober: Prober, notices: Notices, server: ServerProfile) -> None:
        self._prober = prober
        self._notices = notices
        self._server = server
        self._trends: dict[Hashable, _Trend | Failure | None] = {}
        self._differing: set[Hashable] = set()
        self._lock = threading.Lock()

    def note(self, text_kind: Hashable, counts: Counts) -> None:
        """Called as each reply arrives, since its `check` may run after that of a later reply."""
        if self._differ(counts):
            self._differing.add(text_kind)

    def _at_a_limit(self, theirs: int) -> bool:
        return (
            theirs in (self._server.window, self._server.truncates_to) or 2 ** (theirs - 1).bit_length() - theirs <= 2
        )

    def _differ(self, counts: Counts) -> bool:
        ours, theirs = counts
        most = 2 if self._at_a_limit(theirs) else _TEMPLATE_TOKENS
        return ours > _PROBE_TOKENS and not -2 <= theirs - ours <= most

    def check(
        self, text_kind: Hashable, counts: Counts, cached: int, request: Callable[[], Request], max_tokens: int | None
    ) -> str | None:
        """The reason, if the prompt was cut. Raises `Failure` where it looks cut and no probe gets through.

        `cached` are reported cache hits, which the server's count may or may not include.
        """
        ours, theirs = counts
        at_a_limit = self._at_a_limit(theirs)
        self.note(text_kind, counts)
        # Counts that have differed before can agree here only since both are at the window.
        if not (self._differ(counts) or (at_a_limit and ours > _PROBE_TOKENS and text_kind in self._differing)):
            return None
        with self._lock:
            if text_kind not in self._trends or isinstance(self._trends[text_kind], Failure):
                self._trends[text_kind] = self._measure(request(), ours)
            trend = self._trends[text_kind]
            if trend is None:
                return None
            if isinstance(trend, Failure):
                trend, shortfall = _Trend(Counts(0, 0), Counts(1, 1)), _SUSPECT_SHORTFALL_UNPROBED
            else:
                shortfall = _SUSPECT_SHORTFALL
            expected = trend.expected(ours)
            if not at_a_limit and theirs + cached >= expected * (1 - shortfall) - 16:
                # Only a much longer prompt updates the trend, or a run of slight cuts would bend it to fit them.
                if ours > 1.3 * trend.whole.ours and not cached:
                    trend.whole = counts
                return None
            is_known_cut = theirs == self._server.truncates_to
            if ours <= trend.confirmed * 1.01 and theirs >= _DENSER * trend.least_ratio * ours and not is_known_cut:
                return None
            if not is_known_cut and (ratio := self._sound_ratio(request(), counts, max_tokens)) is not None:
                trend.whole, trend.confirmed = counts, max(ours, trend.confirmed)
                trend.least_ratio = min(ratio, trend.least_ratio)
                return None
            self._server.truncates_to = theirs
        return f"The server counted {theirs:,} prompt tokens where about {max(theirs, round(expected)):,} were sent."

    def is_blind_to(self, text_kind: Hashable) -> bool:
        """Whether the counts have turned out not to follow the prompts."""
        return text_kind in self._trends and self._trends[text_kind] is None

    def _sound_ratio(self, request: Request, counts: Counts, max_tokens: int | None) -> float | None:
        """None if the prompt was cut. Some servers cut to the window less `max_tokens`, so that goes along."""
        ours, theirs = counts
        try:
            longer = self._prober.measure(lengthened(request, ADDED_TOKENS), max_tokens)
        except Failure as failure:
            if failure.kind != "too_long":
                raise
            return theirs / ours  # This server refuses what does not fit.
        grown = ADDED_TOKENS if longer is None else longer.theirs - theirs
        if request.is_conversation and grown < 0.85 * ADDED_TOKENS:  # Each message that was dropped lacks its share.
            return None
        if abs(grown) <= ADDED_TOKENS / 4:
            return None
        if longer and grown < 0 and longer.theirs < 2 * ADDED_TOKENS:
            return 0
        if longer and grown > 2 * ADDED_TOKENS:
            # Another replica has counted it whole, unless the very same prompt always gets this count.
            again = (self._prober.measure(request, max_tokens) for _ in range(_REPLICAS_TRIED))
            if theirs < _DENSER * (longer.theirs - ADDED_TOKENS) or any(
                each and each.theirs != theirs for each in again
            ):
                return None
        return theirs / ours

    def _measure(self, request: Request, ours: int) -> _Trend | Failure | None:
        sample = sample_of(request.text, len(request.text) * _PROBE_TOKENS // ours)
        try:
            empty, filled = (self._prober.measure(probe(request.system, text)) for text in ("", sample))
        except Failure as failure:
            text = f"A probe request failed, so truncation may go unseen: {failure}"
            self._notices.warn("truncation_unchecked", text, lasting=True)
            return failure
        if empty is None or filled is None or filled.ours - empty.ours < _PROBE_TOKENS / 4:
            return None
        if filled.theirs - empty.theirs < 0.15 * (filled.ours - empty.ours):
            text = "The server's token usage does not grow with the prompt, so truncation cannot be seen."
            self._notices.warn("truncation_unchecked", text, lasting=True)
            return None
        return _Trend(empty, filled)
