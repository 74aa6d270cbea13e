"""The caps on a run's cost, fresh input tokens and time."""

import threading
import time
from typing import NamedTuple

from evalscope_niah.core.rows import Row, Usage
from evalscope_niah.settings.model import Settings
from evalscope_niah.settings.prices import Prices

# Until the server has reported a count, it may well make more tokens of a prompt than we do.
_UNKNOWN_RATIO = 1.4


class Amount(NamedTuple):
    usd: float = 0.0
    fresh_tokens: float = 0

    def plus(self, other: "Amount", sign: int = 1) -> "Amount":
        return Amount(self.usd + sign * other.usd, self.fresh_tokens + sign * other.fresh_tokens)


NOTHING = Amount()


class Budget:
    """Holds back the worst case of every request in flight, a miss of the cache included, so no cap is passed."""

    def __init__(self, settings: Settings) -> None:
        self.prices, self._settings = Prices.of(dict(settings)), settings
        self.spent = self._held = NOTHING
        self.probe_usage = Usage()
        self.refusal = ""
        """The cap that last refused a request, with its figures."""
        self._started = time.monotonic()
        self._cached_tokens = 0
        self._longest_reply: int | None = None
        self._ratios: dict[str | None, float] = {}
        self._lock = threading.Lock()

    @property
    def needs_a_sample(self) -> bool:
        """Some services bill reasoning beyond `max_tokens`, so under a cap the first cell goes alone."""
        return self._settings.max_cost_usd is not None and bool(self.prices.output) and self._longest_reply is None

    def hold(
        self, tokens: int, max_tokens: int, subset: str | None = None, token_cap: int | None = None
    ) -> Amount | None:
        """The amount that is now held back, or None if the request might pass a cap. A probe has no `subset`."""
        with self._lock:
            longest, minutes = self._longest_reply or 0, self._settings.max_minutes
            reply = max_tokens if longest <= max_tokens or subset is None else 1.5 * longest
            theirs = tokens * self._ratios.get(subset, _UNKNOWN_RATIO)
            amount = Amount(self.prices.cost(theirs, reply) or 0.0, theirs)
            is_late = subset and minutes and time.monotonic() - self._started > 60 * minutes
            if refusal := f"max_minutes, {minutes:g}" if is_late else self._cap_passed(amount, token_cap):
                self.refusal = refusal
                return None
            self._held = self._held.plus(amount)
            return amount

    def pay_for_probe(self, usage: Usage, held: Amount = NOTHING) -> bool:
        """Whether what is still held back stays within the caps."""
        with self._lock:
            self._pay(usage, held)
            self.probe_usage = self.probe_usage.plus(usage)
            return self._cap_passed(NOTHING) is None

    def pay_for(self, row: Row, held: Amount = NOTHING) -> None:
        with self._lock:
            self._pay(row.billed, held)
            if row.prompt_tokens and (row.response is not None or row.usage.input_tokens):
                ratio = max(1.0, (row.usage.input_tokens or 0) / row.prompt_tokens)
                self._ratios[row.subset] = max(self._ratios.get(row.subset, 1.0), ratio)
                self._longest_reply = max(self._longest_reply or 0, row.usage.output_tokens or 0)

    def _pay(self, usage: Usage, held: Amount) -> None:
        self._held = self._held.plus(held, -1)
        self.spent = self.spent.plus(Amount(self.prices.cost_of(usage) or 0.0, usage.fresh_tokens))
        self._cached_tokens += usage.cached_tokens or 0

    def _cap_passed(self, amount: Amount, token_cap: int | None = None) -> str | None:
        total, cost_cap = self.spent.plus(self._held).plus(amount), self._settings.max_cost_usd
        if cost_cap is not None and total.usd > cost_cap:
            cap = f"max_cost_usd, ${cost_cap:g}, as the next request needs up to ${amount.usd:.2g}"
        elif (tokens := self._settings.max_input_tokens or token_cap) and total.fresh_tokens > tokens:
            cap = f"max_input_tokens, {tokens:,}{' by default' * bool(token_cap)}"
        else:
            return None
        return f"{cap}, after {self.spent.fresh_tokens:,.0f} fresh and {self._cached_tokens:,} cached input tokens"
