"""The cap on a run's cost."""

import threading

from evalscope_niah.core.rows import Row, Usage
from evalscope_niah.settings.prices import Prices

# Until the server has reported a count, it may well make more tokens of a prompt than we do.
_UNKNOWN_RATIO = 1.4


class Budget:
    """Holds back the worst case of every request in flight, so the cap is not passed."""

    def __init__(self, prices: Prices, cap: float | None) -> None:
        self.prices, self.cap = prices, cap
        self.spent = self.last_refused = 0.0
        self.probe_usage = Usage()
        self._longest_reply: int | None = None
        self._ratios: dict[str | None, float] = {}
        self._held = 0.0
        self._lock = threading.Lock()

    @property
    def needs_a_sample(self) -> bool:
        """Some services bill reasoning beyond `max_tokens`, so under a cap the first cell goes alone."""
        return self.cap is not None and bool(self.prices.output) and self._longest_reply is None

    def hold(self, tokens: int, max_tokens: int, subset: str | None = None) -> float | None:
        """The amount that is now held back, or None if the request might pass the cap."""
        with self._lock:
            longest = self._longest_reply or 0
            reply = max_tokens if longest <= max_tokens or subset is None else 1.5 * longest
            amount = self.prices.cost(tokens * self._ratios.get(subset, _UNKNOWN_RATIO), reply) or 0.0
            if self.cap is not None and self.spent + self._held + amount > self.cap:
                self.last_refused = amount
                return None
            self._held += amount
            return amount

    def pay_for_probe(self, usage: Usage, held: float = 0.0) -> bool:
        """Whether what is still held back stays within the cap."""
        with self._lock:
            self._held -= held
            self.spent += self.prices.cost(usage.input_tokens or 0, usage.output_tokens or 0) or 0.0
            self.probe_usage = self.probe_usage.plus(usage)
            return self.cap is None or self.spent + self._held <= self.cap

    def pay_for(self, row: Row, held: float = 0.0) -> None:
        with self._lock:
            self._held -= held
            self.spent += self.prices.cost_of_row(row) or 0.0
            if row.prompt_tokens and (row.response is not None or row.usage.input_tokens):
                ratio = max(1.0, (row.usage.input_tokens or 0) / row.prompt_tokens)
                self._ratios[row.subset] = max(self._ratios.get(row.subset, 1.0), ratio)
                self._longest_reply = max(self._longest_reply or 0, row.usage.output_tokens or 0)
