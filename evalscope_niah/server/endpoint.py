"""A model behind a client: how many requests go at once, and which failures are worth another try."""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

from evalscope_niah.core.messages import Request
from evalscope_niah.core.profile import ServerProfile
from evalscope_niah.core.spending import Account, Party, Usage
from evalscope_niah.server.cache import HitWatch
from evalscope_niah.server.failures import Failure
from evalscope_niah.server.ledger import Ledger, Size, Stopped
from evalscope_niah.server.outcomes import require_the_models_own
from evalscope_niah.server.probes import ONE_LINE, probe
from evalscope_niah.server.replies import Reply

_PASSES_BEFORE_ONE_MORE = 32
T = TypeVar("T")
_RETRIED = ("transient", "unreachable", "timeout", "overloaded", "incomplete")
_BILLED = ("incomplete", "cut_off", "timeout")
_MODEST_BUDGET = 1024
_FROM_A_LIVE_MODEL = ("too_long", "over_rate_limit", "cut_off", "filtered", "incomplete", "other_model")


@dataclass(eq=False)
class Turn:
    crowd: int = 1
    """The most requests that were out at any moment of it, itself included."""


class Concurrency:
    """Limits the requests that are out. The limit halves when the server is overloaded, and creeps back."""

    def __init__(self, most: int, on_lowered: Callable[[], None] = lambda: None, least: int = 1) -> None:
        self._least = least
        self.limit = self._most = most
        self._on_lowered = on_lowered
        self._turns: list[Turn] = []
        self._wanted_alone = self._passes = 0
        self._changed = threading.Condition()

    @contextmanager
    def turn(self, alone: bool = False) -> Iterator[Turn]:
        """A turn `alone` waits for the requests that are out, and holds back all others."""
        turn = Turn()
        with self._changed:
            self._wanted_alone += alone
            self._changed.wait_for(
                lambda: not self._turns if alone else not self._wanted_alone and len(self._turns) < self.limit
            )
            self._turns.append(turn)
            for each in self._turns:
                each.crowd = max(each.crowd, len(self._turns))
        try:
            yield turn
        finally:
            with self._changed:
                self._turns.remove(turn)
                self._wanted_alone -= alone
                self._changed.notify_all()

    def overloaded(self, crowd: int) -> None:
        with self._changed:
            self.limit, self._passes = max(self._least, min(self.limit, crowd // 2)), 0
        if self._least == 1:
            self._on_lowered()

    def passed(self) -> None:
        with self._changed:
            self._passes += 1
            if self._passes >= _PASSES_BEFORE_ONE_MORE:
                self.limit, self._passes = min(self._most, self.limit + 1), 0


class Transport(Protocol):
    """The way to a model. Each method makes one attempt."""

    local: bool

    @property
    def url(self) -> str | None:
        """None for a model that is not reached over HTTP by us."""

    def call(self, request: Request, max_tokens: int | None) -> Reply:
        """Raises `Failure`."""

    def post(self, path: str, body: dict[str, Any]) -> Any:
        """Posts to a route beside /v1. Raises `Failure`."""

    def describe(self, load: bool = False) -> ServerProfile:
        """What the server publishes. `load` makes one that loads its model on demand do so. No model is called."""


@dataclass
class Endpoint:
    name: str
    """How messages refer to it."""
    transport: Transport
    server: ServerProfile
    concurrency: Concurrency
    ledger: Ledger
    party: Party = "model"
    attempts: int = 1
    interval: float = 0.0
    """The longest wait between two attempts, unless the server asks for more."""
    one_line: Request = field(default_factory=lambda: probe(None))
    """A request that any working server answers."""

    def __post_init__(self) -> None:
        self.has_answered = False
        self.takes_empty_replies = False
        """Whether a cell's empty reply is a result, and not a failed request."""
        self._hits = HitWatch()
        self.given_up = threading.Event()
        self._has_replied = False
        self._largest_budget = 0

    def send(self, request: Request, size: Size) -> Reply:
        """Sends a request, with retries. A `too_long` that it raises has been confirmed."""
        return self.retried(lambda: self.attempt(request, size))

    def once(self, request: Request, size: Size) -> Reply:
        """Sends a request whose failure under load is itself the result, and so is not retried."""
        with self.concurrency.turn():
            return self._call(request, size)

    def retried(self, action: Callable[[], T]) -> T:
        attempt = 1
        earlier: Failure | None = None
        while True:
            try:
                return action()
            except Stopped as stopped:
                raise (earlier or stopped) from None
            except Failure as failure:
                pause = self._pause(failure, attempt)
                if pause is None or not self.ledger.has_time_to_wait(pause) or self.given_up.wait(pause):
                    raise
                attempt, earlier = attempt + 1, failure

    def attempt(self, request: Request, size: Size) -> Reply:
        """Sends a request once, and again alone if other requests may have caused its failure."""
        with self.concurrency.turn() as turn:
            try:
                return self._call(request, size)
            except Failure as first:
                failure = first
        if failure.kind == "timeout" and turn.crowd > 1 and self._has_replied:
            self.concurrency.overloaded(turn.crowd)
        if not (self._is_unconfirmed(failure, size) or (failure.kind == "overloaded" and turn.crowd > 1)):
            raise failure
        with self.concurrency.turn(alone=True):
            if turn.crowd > 1 and (failure.kind == "overloaded" or self._is_unconfirmed(failure, size)):
                try:
                    reply = self._call(request, size)
                except Failure as again:
                    failure = again
                else:
                    self.concurrency.overloaded(turn.crowd)
                    return reply
            if self._is_unconfirmed(failure, size):
                return self._confirm(failure, request, size)
        raise failure

    def _is_unconfirmed(self, failure: Failure, size: Size) -> bool:
        is_known = failure.is_client_error and size.tokens >= 0.99 * (self.server.refuses_from or math.inf)
        return failure.kind == "too_long" and not is_known

    def _confirm(self, failure: Failure, request: Request, size: Size) -> Reply:
        """Tests a `too_long` of a request that went alone. The length is the cause only if a short request passes."""
        # A large output budget that no request has got through with may be the cause too.
        doubted = (size.max_tokens or 0) > max(self._largest_budget, _MODEST_BUDGET)
        if doubted or not (failure.is_client_error and self._has_replied):
            try:
                self._call(self.one_line, ONE_LINE._replace(max_tokens=size.max_tokens) if doubted else ONE_LINE)
            except Failure as short:
                if short.kind != "cut_off":
                    failure.kind = "rejected" if failure.is_client_error else "transient"
                    failure.message += " (A one-line request fails too, so the length is not the cause.)"
                    raise failure from None
        if not failure.is_client_error:
            # Other clients may have filled the server, and have gone by now.
            return self._call(request, size)
        self.server.refuses_from = min(self.server.refuses_from or size.tokens, size.tokens)
        raise failure

    def _call(self, request: Request, size: Size) -> Reply:
        """The one place where a request goes out."""
        if self.given_up.is_set():
            raise Stopped("The run stopped before this was sent.")
        with self.ledger.entered(self.party, size) as entry:
            try:
                reply = self.transport.call(request, size.max_tokens)
                if self.party == "model":
                    may_be_empty = self.takes_empty_replies or self.transport.local or not size.subset
                    require_the_models_own(reply, self.server, may_be_empty)
            except Failure as failure:
                self.has_answered |= failure.kind in _FROM_A_LIVE_MODEL
                # The model has worked for these, and is paid for whether or not the server says so.
                if failure.kind not in _BILLED or failure.usage.input_tokens is not None:
                    entry.account = Account(reported=failure.usage)
                raise
            may_have_queued = self.concurrency.limit > 1 and not self.server.has_cache_per_slot
            reply = self._hits.with_hits(request, reply, may_have_queued)
            entry.account = _account(reply, size)
            self.ledger.learn(self.party, size, reply.usage)
        self.has_answered = self._has_replied = True
        self._largest_budget = max(self._largest_budget, size.max_tokens or 0)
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


def _account(reply: Reply, size: Size) -> Account:
    """What a reply cost. Where the server does not count, our count stands in, and a token is at least a byte."""
    unreported = Usage(input_tokens=0 if reply.usage.input_tokens else size.tokens)
    if reply.usage.output_tokens is None:
        written = len((reply.thought + reply.text).encode())
        unreported = unreported.plus(Usage(output_tokens=min(written, size.max_tokens or written)))
    return Account(reported=reply.usage, unreported=unreported)
