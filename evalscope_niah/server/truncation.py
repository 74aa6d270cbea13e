"""Finds out whether a server dropped part of a prompt: by its count of tokens, or else by asking the model."""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from evalscope_niah.core.cell import Series
from evalscope_niah.core.messages import Request
from evalscope_niah.core.notices import Notices
from evalscope_niah.core.profile import ServerProfile
from evalscope_niah.core.randomness import Rng
from evalscope_niah.server.failures import Failure
from evalscope_niah.server.probes import Counts, Prober, lengthened, probe, sample_of

_PROBE_TOKENS = 400
# A chat template that we do not know adds about this much.
_TEMPLATE_TOKENS = 48
ADDED_TOKENS = 200
_DENSER = 0.88
"""One passage may take this share of another's tokens in the server's count, at the same length in ours."""
_REPLICAS_TRIED = 3
_SHORT_TEXT, _LEAST_TOKENS = 600, 500
_FRAME = (
    "The code for first-marker is {}.\n{}\nThe code for last-marker is {}.\n\n"
    "What are the codes for first-marker and last-marker? Reply with both."
)


@dataclass
class _Trend:
    """How the server's count follows ours, for one subset and task."""

    empty: Counts
    whole: Counts
    """A request that was not cut."""
    suspect_shortfall: float = 0.025
    confirmed: int = 0
    """By our count, the longest prompt whose count was seen to be sound."""
    least_ratio: float = math.inf
    """The server's lowest count over ours, among those prompts. 0 if it counts only what it had not cached."""

    def expected(self, ours: int) -> float:
        slope = (self.whole.theirs - self.empty.theirs) / (self.whole.ours - self.empty.ours)
        return self.empty.theirs + slope * (ours - self.empty.ours)


class TruncationCheck:
    """Tells a server that dropped part of a prompt from one that only counts tokens differently.

    A count that falls short of what is expected is a suspicion. The prompt is then sent again with text added: only
    a count that grows by just that much is sound. Behind a balancer each request may meet another replica, so a sound
    reply clears no other whose count falls shorter. Probes cost tokens, so none is sent until a count differs.
    """

    def __init__(self, prober: Prober, notices: Notices, server: ServerProfile) -> None:
        self._prober, self._notices, self._server = prober, notices, server
        self._trends: dict[Series, _Trend | None] = {}
        self._differing: set[Series] = set()
        self._lock = threading.Lock()

    def note(self, series: Series, counts: Counts) -> None:
        """Notes a reply's counts as it arrives, since its `check` may run after that of a later reply."""
        if self._differ(counts):
            self._differing.add(series)

    def _at_a_limit(self, theirs: int) -> bool:
        is_near_a_power_of_two = 2 ** (theirs - 1).bit_length() - theirs <= 2
        return is_near_a_power_of_two or theirs in (self._server.window, self._server.truncates_to)

    def _differ(self, counts: Counts) -> bool:
        ours, theirs = counts
        most = 2 if self._at_a_limit(theirs) else _TEMPLATE_TOKENS
        return ours > _PROBE_TOKENS and not -2 <= theirs - ours <= most

    def check(
        self, series: Series, counts: Counts, cached: int, request: Callable[[], Request], max_tokens: int | None
    ) -> str | None:
        """The reason, if the prompt was cut. Raises `Failure` where it looks cut and no probe gets through.

        `cached` are reported cache hits, which the server's count may or may not include.
        """
        ours, theirs = counts
        at_a_limit = self._at_a_limit(theirs)
        self.note(series, counts)
        # Counts that have differed before can agree here only since both are at the window.
        if not (self._differ(counts) or (at_a_limit and ours > _PROBE_TOKENS and series in self._differing)):
            return None
        with self._lock:
            trend = self._trends[series] if series in self._trends else self._measure(series, request(), ours)
            if trend is None:
                return None
            expected = trend.expected(ours)
            if not at_a_limit and theirs + cached >= expected * (1 - trend.suspect_shortfall) - 16:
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

    def is_blind_to(self, series: Series) -> bool:
        """Whether the counts have turned out not to follow the prompts."""
        return series in self._trends and self._trends[series] is None

    def _sound_ratio(self, request: Request, counts: Counts, max_tokens: int | None) -> float | None:
        """Sends the prompt again with text added. Gives the server's count over ours, or None if the prompt was cut.

        Some servers cut to the window less `max_tokens`, so the cell's own goes along.
        """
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
            if theirs < _DENSER * (longer.theirs - ADDED_TOKENS):
                return None
            again = (self._prober.measure(request, max_tokens) for _ in range(_REPLICAS_TRIED))
            if any(each and each.theirs != theirs for each in again):
                return None
        return theirs / ours

    def _measure(self, series: Series, request: Request, ours: int) -> _Trend | None:
        """Finds the series' trend with two short probes, and keeps it. None if the counts do not follow the prompts."""
        sample = sample_of(request.text, len(request.text) * _PROBE_TOKENS // ours)
        warn = partial(self._notices.warn, "truncation_unchecked", lasting=True)
        try:
            empty, filled = (self._prober.measure(probe(request.system, text)) for text in ("", sample))
        except Failure as failure:
            warn(f"A probe request failed, so truncation may go unseen: {failure}")
            return _Trend(Counts(0, 0), Counts(1, 1), suspect_shortfall=0.4)  # Not kept: the next reply probes again.
        trend = None
        if empty and filled and filled.ours - empty.ours >= _PROBE_TOKENS / 4:
            if filled.theirs - empty.theirs >= 0.15 * (filled.ours - empty.ours):
                trend = _Trend(empty, filled)
            else:
                warn("The server's token usage does not grow with the prompt, so truncation cannot be seen.")
        self._trends[series] = trend
        return trend


class EndsCheck:
    """Asks the model whether it sees both ends of a prompt, where the server's count cannot tell.

    A probe as long as the prompt has a code at each end, and asks for both. It says something only of a model that
    gives both back from a short text, and only if it fails twice.
    """

    def __init__(self, prober: Prober, notices: Notices) -> None:
        self._prober, self._notices = prober, notices
        self._can_tell: bool | None = None
        self._reasons: dict[tuple[str, int], str | None] = {}
        self._lock = threading.Lock()

    def check(
        self, subset: str, length: int, request: Callable[[], Request], max_tokens: int | None, window: int | None
    ) -> str | None:
        """The reason, if the model misses an end. `window` is its own, if the length is beyond. Raises `Failure`."""
        with self._lock:
            if length >= _LEAST_TOKENS and (subset, length) not in self._reasons and self._can_tell is not False:
                self._reasons[subset, length] = self._reason(length, request(), max_tokens, window)
        return self._reasons.get((subset, length))

    def _reason(self, length: int, request: Request, max_tokens: int | None, window: int | None) -> str | None:
        text = "\n".join(message.content for message in request.messages if message.role != "system")
        # The frame takes the place of the prompt's own question, which the model might answer instead.
        text = text[: max(_SHORT_TEXT, len(text) - _SHORT_TEXT // 2)]
        if self._can_tell is None:
            self._can_tell = all(self._ask(request.system, text[:_SHORT_TEXT], max_tokens, 0))
        if not self._can_tell:
            return None
        for attempt in (1, 2):
            first, last = self._ask(request.system, text, max_tokens, length + attempt)
            # A model that gives neither code may only be weak, unless it is beyond its window.
            if (first and last) or not (first or last or window):
                return None
        lost = "the first" if last else "the last" if first else "either"
        reason = f"A probe of {length:,} tokens had a code at each end, and twice the model did not give {lost} back."
        if window:
            reason += f" The model's own window is {window:,} tokens."
        else:
            reason += " The server's window seems to be smaller."
        if not any(self._reasons.values()):
            self._notices.warn("ends_unseen", reason, lasting=True)
        return reason

    def _ask(self, system: str | None, text: str, max_tokens: int | None, seed: int) -> list[bool]:
        """Says whether the first code came back, and whether the last did."""
        rng = Rng("ends", seed)
        first, last = (str(1_000_000 + rng.below(9_000_000)) for _ in range(2))
        request = Request.single_turn(system, _FRAME.format(first, text, last))
        reply = self._prober.send(request, self._prober.count(request), max_tokens)
        return [code in reply.thought + reply.text for code in (first, last)]
