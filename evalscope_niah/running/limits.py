"""What keeps a cell from being sent: the window, the spending cap, or a server that is down."""

from evalscope_niah.backends.endpoint import Endpoint
from evalscope_niah.backends.failures import Failure
from evalscope_niah.backends.replies import Reply
from evalscope_niah.core.cell import Cell
from evalscope_niah.core.messages import Request
from evalscope_niah.core.rows import Row, Usage
from evalscope_niah.running.budget import Budget
from evalscope_niah.running.window import Window

_FAILURES_BEFORE_A_CHECK = 3


class Limits:
    def __init__(self, endpoint: Endpoint, window: Window, budget: Budget, one_line: Request) -> None:
        """`one_line` is a request that any working server answers."""
        self.window, self.budget = window, budget
        self.fault: Failure | None = None
        """Set where the server stopped answering, or never did."""
        self.capped = False
        self.doubtful_refusals: list[Cell] = []
        """llama.cpp says "context size exceeded", with a 500, also while other requests fill its cache."""
        self._endpoint, self._one_line = endpoint, one_line
        self._held: dict[Cell, float] = {}
        self._failures = 0

    def admit(self, cell: Cell, tokens: int) -> bool:
        held = self.budget.hold(tokens, cell.subset)
        self.capped = held is None
        if held is not None:
            self._held[cell] = held
        return not self.capped

    def record(self, cell: Cell, row: Row, failure: Failure | None = None) -> None:
        self.budget.pay_for(row, self._held.pop(cell, 0.0))
        if row.status == "too_long":
            self.window.refuse(cell)
            if failure and (failure.http_status or 0) >= 500:
                self.doubtful_refusals.append(cell)
        elif row.response is not None:
            self._failures = 0
            self.window.accept(cell)
        elif failure and row.status == "error" and self.fault is None:
            self._check_server(failure)

    def is_silent(self) -> bool:
        if silent := self._endpoint.is_silent():
            self._give_up(Failure("It accepts connections, but has answered no request at all", connected=False))
        return silent

    def send_probe(self, request: Request, tokens: int) -> Reply:
        held = self.budget.hold(tokens)
        if held is None:
            raise Failure("It might have passed max_cost_usd.")
        usage = Usage()
        try:
            reply = self._endpoint.send(request)
            usage = reply.usage
        finally:
            self.budget.pay_for_probe(usage, held)
        return reply

    def _check_server(self, failure: Failure) -> None:
        """Tells cells that fail from a server that is down, which would fail every remaining cell."""
        self._failures += 1
        never_answered = not self._endpoint.has_answered
        if never_answered and (failure.kind == "unreachable" or failure.http_status == 401):
            self._give_up(failure)
        elif never_answered or self._failures >= _FAILURES_BEFORE_A_CHECK:
            self._failures = 0
            try:
                self._endpoint.call(self._one_line)
            except Failure as again:
                # A rate limit shows that the server is up.
                if not (again.http_status == 429 and again.kind == "transient"):
                    self._give_up(again)

    def _give_up(self, fault: Failure) -> None:
        self.fault = fault
        self._endpoint.given_up.set()
