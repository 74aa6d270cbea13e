"""The cap on a run's cost."""

import threading

from evalscope_niah.core.rows import Row, Usage
from evalscope_niah.settings.prices import ASSUMED_OUTPUT_TOKENS, Prices

# Until the server has reported a count, it may well make more tokens of a prompt than we do.
_UNKNOWN_RATIO = 1.4


class Budget:
    """Holds back the worst case of every request in flight, so the cap is not passed."""

    def __init__(self, prices: Prices, cap: float | None, max_tokens: int | None) -> None:
        self.prices, self.cap = prices, cap
        self.spent = 0.0
        self.probe_usage = Usage()
        self._max_tokens = max_tokens
        self._longest_reply = 0
        self._ratios: dict[str | None, float] = {}
        self._held = 0.0
        self._lock = threading.Lock()

    def hold(self, tokens: int, subset: str | None = None) -> float | None:
        """The amount that is now held back, or None if the request might pass the cap."""
        with self._lock:
            ratio = self._ratios.get(subset, _UNKNOWN_RATIO)
            reply = self._max_tokens or max(ASSUMED_OUTPUT_TOKENS, 2 * self._longest_reply)
            amount = self.prices.cost(tokens * ratio, reply) or 0.0
            if self.cap is not None and self.spent + self._held + amount > self.cap:
                return None
            self._held += amount
            return amount

    def pay_for_probe(self, usage: Usage, held: float = 0.0) -> None:
        with self._lock:
            self._held -= held
            self.spent += self.prices.cost(usage.input_tokens or 0, usage.output_tokens or 0) or 0.0
            self.probe_usage = self.probe_usage.plus(usage)

    def pay_for(self, row: Row, held: float = 0.0) -> None:
        with self._lock:
            self._held -= held
            self.spent += self.prices.cost_of_row(row) or 0.0
            if row.response is not None and row.prompt_tokens:
                ratio = max(1.0, (row.usage.input_tokens or 0) / row.prompt_tokens)
                self._ratios[row.subset] = max(self._ratios.get(row.subset, 1.0), ratio)
                self._longest_reply = max(self._longest_reply, row.usage.output_tokens or 0)
