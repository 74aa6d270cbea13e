"""A simulated model behind a prefix cache, for the loopback server."""

import threading
import time

from rapidfuzz.distance import Prefix

from tests.support.server import completion, estimate
from tests.support.solvers import solve


def solver(request):
    return "OK" if request.is_probe else f"Answer: {solve(request.user)}"


class Cached:
    """The cache holds the last prompt that was answered. `hits` is "reported", "unreported" or "none"."""

    def __init__(self, model=solver, hits="reported", seconds=0.0):
        self.model, self.hits, self.seconds = model, hits, seconds
        self.fresh = self.most_at_once = self._at_once = 0
        self._held, self._lock = "", threading.Lock()

    def __call__(self, request):
        text = "".join(message["content"] for message in request.messages)
        with self._lock:
            cached = (
                0 if self.hits == "none" else min(request.tokens, estimate(text[: Prefix.similarity(text, self._held)]))
            )
            self.fresh += request.tokens - cached
            self._at_once += 1
            self.most_at_once = max(self.most_at_once, self._at_once)
        time.sleep(self.seconds)
        reply = self.model(request)
        with self._lock:
            self._held, self._at_once = text, self._at_once - 1
        usage = {} if self.hits == "unreported" else {"prompt_tokens_details": {"cached_tokens": cached}}
        return completion(reply, request.tokens, usage=usage) if isinstance(reply, str) else reply
