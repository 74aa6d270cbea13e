"""Whether a model sees both ends of a prompt, where the server's count cannot tell.

A probe as long as the prompt has a code at each end, and asks for both. It says something only of a model that gives
both back from a short text, and only if it fails twice.
"""

import threading
from collections.abc import Callable
from typing import NamedTuple

from evalscope_niah.core.messages import Request
from evalscope_niah.core.notices import Notices
from evalscope_niah.core.randomness import Rng
from evalscope_niah.server.probes import Prober

_SHORT_TEXT, _LEAST_TOKENS = 600, 500
_FRAME = (
    "The code for first-marker is {}.\n{}\nThe code for last-marker is {}.\n\n"
    "What are the codes for first-marker and last-marker? Reply with both."
)


class Seen(NamedTuple):
    first: bool
    last: bool


class EndsCheck:
    def __init__(self, prober: Prober, notices: Notices) -> None:
        self._prober, self._notices = prober, notices
        self._can_tell: bool | None = None
        self._reasons: dict[tuple[str, int], str | None] = {}
        self._lock = threading.Lock()

    def check(
        self, subset: str, length: int, request: Callable[[], Request], max_tokens: int | None, window: int | None
    ) -> str | None:
        """The reason, if not. `window` is the model's own, where this length is beyond it. Raises `Failure`."""
        with self._lock:
            if length >= _LEAST_TOKENS and (subset, length) not in self._reasons and self._can_tell is not False:
                self._reasons[subset, length] = self._reason(length, request(), max_tokens, window)
        return self._reasons.get((subset, length))

    def _reason(self, length: int, request: Request, max_tokens: int | None, window: int | None) -> str | None:
        text = "\n".join(message.content for message in request.messages if message.role != "system")
        # The frame takes the place of the text's own question, which the model might answer instead.
        text = text[: max(_SHORT_TEXT, len(text) - _SHORT_TEXT // 2)]
        if self._can_tell is None:
            self._can_tell = all(self._ask(request.system, text[:_SHORT_TEXT], max_tokens, 0))
        if not self._can_tell:
            return None
        for attempt in (1, 2):
            seen = self._ask(request.system, text, max_tokens, length + attempt)
            # A model that gives neither code may only be weak, unless it is beyond its window.
            if all(seen) or not (any(seen) or window):
                return None
        lost = "the first" if seen.last else "the last" if seen.first else "either"
        reason = f"A probe of {length:,} tokens had a code at each end, and twice the model did not give {lost} back."
        cause = (
            f"The model's own window is {window:,} tokens." if window else "The server's window seems to be smaller."
        )
        if not any(self._reasons.values()):
            self._notices.warn("ends_unseen", f"{reason} {cause}", lasting=True)
        return f"{reason} {cause}"

    def _ask(self, system: str | None, text: str, max_tokens: int | None, seed: int) -> Seen:
        rng = Rng("ends", seed)
        first, last = (str(1_000_000 + rng.below(9_000_000)) for _ in range(2))
        request = Request.single_turn(system, _FRAME.format(first, text, last))
        reply = self._prober.send(request, self._prober.count(request), max_tokens)
        return Seen(*(code in reply.thought + reply.text for code in (first, last)))
