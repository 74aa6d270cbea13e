"""A model behind a client, and which of its failures are worth another try."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from evalscope_niah.backends.failures import Failure
from evalscope_niah.backends.replies import Outcome, Reply, outcome_of_failure, outcome_of_reply
from evalscope_niah.core.messages import Request


@dataclass
class Endpoint:
    name: str
    """How messages refer to it."""
    call: Callable[[Request], Reply]
    """One attempt. Raises `Failure`."""
    attempts: int = 1
    interval: float = 0.0
    """The longest wait between two attempts, unless the server asks for more."""
    local: bool = False
    published_window: Callable[[], int | None] = lambda: None
    is_silent: Callable[[], bool] = lambda: False
    """Whether it has by now ignored requests of every kind for too long."""
    on_reply: Callable[[Reply], None] = lambda reply: None

    def __post_init__(self) -> None:
        self.has_answered = False
        self.given_up = threading.Event()

    def ask(self, request: Request) -> Outcome:
        started = time.monotonic()
        try:
            reply = self.send(request)
        except Failure as failure:
            return outcome_of_failure(failure, time.monotonic() - started)
        self.on_reply(reply)
        return outcome_of_reply(reply, self.local)

    def send(self, request: Request) -> Reply:
        attempt = 1
        while True:
            try:
                reply = self.call(request)
            except Failure as failure:
                self.has_answered |= failure.kind in ("too_long", "filtered")
                pause = self._pause(failure, attempt)
                if pause is None or self.given_up.wait(pause):
                    raise
                attempt += 1
            else:
                self.has_answered = True
                return reply

    def _pause(self, failure: Failure, attempt: int) -> float | None:
        if attempt >= self.attempts or failure.kind not in ("transient", "unreachable"):
            return None
        if failure.http_status == 429:
            return min(120, self.interval if failure.retry_after is None else failure.retry_after)
        # A server that has never answered is more likely a wrong address than a busy one.
        if not self.has_answered:
            return None if failure.kind == "unreachable" else min(self.interval, 1)
        return min(self.interval, 3 ** (attempt - 1))
