"""A model behind a client: which failures are worth another try, and which need a second look."""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

from evalscope_niah.backends.concurrency import Concurrency
from evalscope_niah.backends.failures import Failure
from evalscope_niah.backends.probes import PROBE_MAX_TOKENS, probe
from evalscope_niah.backends.replies import Reply
from evalscope_niah.core.messages import Request
from evalscope_niah.core.rows import Server, Usage

T = TypeVar("T")
_RETRIED = ("transient", "unreachable", "timeout", "overloaded", "spoilt")
_MODEST_BUDGET = 1024
_FROM_A_LIVE_MODEL = ("too_long", "over_rate_limit", "cut_off", "filtered", "spoilt")


class Transport(Protocol):
    """Each method makes one attempt."""

    local: bool

    @property
    def url(self) -> str | None:
        """None for a model that is not reached over HTTP by us."""

    def call(self, request: Request, max_tokens: int | None) -> Reply:
        """Raises `Failure`."""

    def post(self, path: str, body: dict[str, Any]) -> Any:
        """To a route beside /v1. Raises `Failure`."""

    def describe(self) -> Server:
        """Calls no model."""


@dataclass
class Endpoint:
    name: str
    """How messages refer to it."""
    transport: Transport
    concurrency: Concurrency
    attempts: int = 1
    interval: float = 0.0
    """The longest wait between two attempts, unless the server asks for more."""
    one_line: Request = field(default_factory=lambda: probe(None))
    """A request that any working server answers."""
    on_reply: Callable[[Reply], None] = lambda reply: None
    pay: Callable[[Usage], bool] = lambda usage: True
    """Takes what was billed for an attempt that gave no answer. False if there is no money for another."""

    def __post_init__(self) -> None:
        self.has_answered = False
        self.given_up = threading.Event()
        self._has_replied = False
        self._refuses_from = math.inf
        self._largest_budget = 0

    def send(self, request: Request, max_tokens: int | None, tokens: int = 0) -> Reply:
        """A `too_long` that it raises is confirmed. `tokens` is the prompt's size, where known."""
        return self.retried(lambda: self.attempt(request, max_tokens, tokens))

    def once(self, request: Request, max_tokens: int | None, tokens: int = 0) -> Reply:
        """For a request whose failure under load is itself the result."""
        with self.concurrency.turn():
            return self._call(request, max_tokens, tokens)

    def retried(self, action: Callable[[], T]) -> T:
        attempt = 1
        while True:
            try:
                return action()
            except Failure as failure:
                pause = self._pause(failure, attempt)
                if pause is None or not self.pay(Usage()) or self.given_up.wait(pause):
                    raise
                attempt += 1

    def attempt(self, request: Request, max_tokens: int | None, tokens: int = 0) -> Reply:
        """A failure that other requests may have caused does not count: the request is sent again alone."""
        with self.concurrency.turn() as turn:
            try:
                return self._call(request, max_tokens, tokens)
            except Failure as first:
                failure = first
        if failure.kind == "timeout" and turn.crowd > 1 and self._has_replied:
            self.concurrency.overloaded(turn.crowd)
        if not (self._is_unconfirmed(failure, tokens) or (failure.kind == "overloaded" and turn.crowd > 1)):
            raise failure
        with self.concurrency.turn(alone=True):
            if turn.crowd > 1 and (failure.kind == "overloaded" or self._is_unconfirmed(failure, tokens)):
                try:
                    reply = self._call(request, max_tokens, tokens)
                except Failure as again:
                    failure = again
                else:
                    self.concurrency.overloaded(turn.crowd)
                    return reply
            if self._is_unconfirmed(failure, tokens):
                return self._confirm(failure, request, max_tokens, tokens)
        raise failure

    def _is_unconfirmed(self, failure: Failure, tokens: int) -> bool:
        return failure.kind == "too_long" and not (failure.is_firm and tokens >= self._refuses_from)

    def _confirm(self, failure: Failure, request: Request, max_tokens: int | None, tokens: int) -> Reply:
        """For a request that failed alone. Its length is the cause only if a short one passes."""
        # A large output budget that no request has got through with may be the cause too.
        doubted = (max_tokens or 0) > max(self._largest_budget, _MODEST_BUDGET)
        if doubted or not (failure.is_firm and self._has_replied):
            try:
                self.pay(self._call(self.one_line, max_tokens if doubted else PROBE_MAX_TOKENS).usage)
            except Failure as short:
                if short.kind != "cut_off":
                    failure.kind = "rejected" if failure.is_firm else "transient"
                    failure.message += " (A one-line request fails too, so the length is not the cause.)"
                    raise failure from None
        if not failure.is_firm:
            # Other clients may have filled the server, and have gone by now.
            return self._call(request, max_tokens, tokens)
        if tokens:
            self._refuses_from = min(self._refuses_from, 0.99 * tokens)
        raise failure

    def _call(self, request: Request, max_tokens: int | None, tokens: int = 0) -> Reply:
        if self.given_up.is_set():
            raise Failure("The run stopped before this was sent.", kind="unsent")
        try:
            reply = self.transport.call(request, max_tokens)
        except Failure as failure:
            self.has_answered |= failure.kind in _FROM_A_LIVE_MODEL
            # The model has worked for these, and is paid for whether or not the server says so.
            unreported = failure.kind in ("spoilt", "cut_off", "timeout") and failure.usage.input_tokens is None
            written = max_tokens if failure.kind == "cut_off" else 0
            self.pay(Usage(input_tokens=tokens, output_tokens=written) if unreported else failure.usage)
            raise
        self.has_answered = self._has_replied = True
        self._largest_budget = max(self._largest_budget, max_tokens or 0)
        self.concurrency.passed()
        return reply

    def _pause(self, failure: Failure, attempt: int) -> float | None:
        if attempt >= self.attempts or failure.kind not in _RETRIED:
            return None
        if failure.http_status == 429 or failure.retry_after is not None:
            return min(120, self.interval if failure.retry_after is None else failure.retry_after)
        # A server that has never answered is more likely a wrong address than a busy one.
        if not self.has_answered:
            return None if failure.kind == "unreachable" else min(self.interval, 1)
        return min(self.interval, 3 ** (attempt - 1))
