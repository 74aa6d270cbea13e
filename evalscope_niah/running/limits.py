"""What keeps a cell from being sent: the window, a rate limit, a cap, or a server that is down."""

from collections.abc import Callable

from evalscope_niah.core.cell import Cell
from evalscope_niah.core.rows import Row, SkippedBy
from evalscope_niah.running.budget import NOTHING, Amount, Budget
from evalscope_niah.running.window import Window
from evalscope_niah.server.endpoint import Endpoint
from evalscope_niah.server.failures import Failure
from evalscope_niah.server.probes import PROBE_MAX_TOKENS

_FAILURES_BEFORE_A_CHECK = 3


class Limits:
    def __init__(
        self, endpoint: Endpoint, window: Window, budget: Budget, cap_for: Callable[[Cell], int | None]
    ) -> None:
        """`cap_for` gives the default cap on fresh tokens that a cell brings in. It then holds for all later cells."""
        self._cap_for = cap_for
        self._cap: int | None = None
        self.window, self.budget = window, budget
        self.fault: Failure | None = None
        """Set where the server stopped answering, or never did."""
        self.capped = False
        self._endpoint = endpoint
        self._held: dict[Cell, Amount] = {}
        self._failures = 0
        self._over_rate_limit: int | None = None

    @property
    def slots(self) -> int:
        return 1 if self.budget.needs_a_sample else self._endpoint.concurrency.limit

    def rules_out(self, cell: Cell, tokens: int) -> tuple[str, SkippedBy] | None:
        if reason := self.window.rules_out(cell, tokens):
            return reason, "window"
        if (refused := self._over_rate_limit) and cell.context_length > refused:
            return f"The rate limit allowed no request of {refused:,} tokens.", "rate_limit"
        return None

    def admit(self, cell: Cell, tokens: int, max_tokens: int) -> bool:
        self._cap = self._cap or self._cap_for(cell)
        held = self.budget.hold(tokens, max_tokens, cell.subset, self._cap)
        self.capped = held is None
        if held is not None:
            self._held[cell] = held
        return not self.capped

    def record(self, cell: Cell, row: Row, failure: Failure | None = None) -> None:
        self.budget.pay_for(row, self._held.pop(cell, NOTHING))
        if row.fault:
            if row.fault == "died" and failure and self.fault is None:
                self._give_up(failure)
        elif row.status == "too_long":
            self.window.refuse(cell)
        elif row.response is not None:
            self._failures = 0
            self.window.accept(cell)
        elif failure and failure.kind == "over_rate_limit":
            self._over_rate_limit = min(cell.context_length, self._over_rate_limit or cell.context_length)
        elif failure and row.status == "error" and self.fault is None:
            self._check_server(failure)

    def _check_server(self, failure: Failure) -> None:
        """Tells cells that fail from a server that is down, which would fail every remaining cell."""
        self._failures += 1
        never_answered = not self._endpoint.has_answered
        if never_answered and (failure.kind == "unreachable" or failure.http_status == 401):
            self._give_up(failure)
        elif never_answered or self._failures >= _FAILURES_BEFORE_A_CHECK:
            self._failures = 0
            try:
                self.budget.pay_for_probe(self._endpoint.attempt(self._endpoint.one_line, PROBE_MAX_TOKENS).usage)
            except Failure as again:
                # A rate limit shows that the server is up.
                if again.kind != "cut_off" and not (again.http_status == 429 and again.kind != "access"):
                    self._give_up(again)

    def _give_up(self, fault: Failure) -> None:
        self.fault = fault
        self._endpoint.given_up.set()
