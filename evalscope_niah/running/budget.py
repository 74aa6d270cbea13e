"""Costs, and the cap on them."""

import threading

from evalscope_niah.core.rows import Row, Usage
from evalscope_niah.settings.model import Settings

ASSUMED_OUTPUT_TOKENS = 1024
# Until the server has reported a count, it may well make more tokens of a prompt than we do.
_UNKNOWN_RATIO = 1.4


def cost_of(settings: Settings, input_tokens: float, output_tokens: float) -> float | None:
    if settings.price_input is None and settings.price_output is None:
        return None
    return round((input_tokens * (settings.price_input or 0) + output_tokens * (settings.price_output or 0)) / 1e6, 12)


def cost_of_row(settings: Settings, row: Row) -> float | None:
    """From the reported usage. Where an answer came with none, our own count stands in."""
    own_count = (row.prompt_tokens or 0) if row.response is not None else 0
    return cost_of(settings, row.usage.input_tokens or own_count, row.usage.output_tokens or 0)


class Budget:
    """Holds back the worst case of every request in flight, so the cap is not passed."""

    def __init__(self, settings: Settings, max_tokens: int | None) -> None:
        self.spent = 0.0
        self._settings = settings
        self._max_tokens = max_tokens
        self._longest_reply = 0
        self._ratios: dict[str, float] = {}
        self._held = 0.0
        self._lock = threading.Lock()

    def hold(self, subset: str, tokens: int) -> float | None:
        """The amount that is now held back, or None if the request might pass the cap."""
        with self._lock:
            ratio = self._ratios.get(subset, _UNKNOWN_RATIO)
            reply = self._max_tokens or max(ASSUMED_OUTPUT_TOKENS, 2 * self._longest_reply)
            amount = cost_of(self._settings, tokens * ratio, reply) or 0.0
            cap = self._settings.max_cost_usd
            if cap is not None and self.spent + self._held + amount > cap:
                return None
            self._held += amount
            return amount

    def pay(self, usage: Usage, held: float = 0.0) -> None:
        with self._lock:
            self._held -= held
            self.spent += cost_of(self._settings, usage.input_tokens or 0, usage.output_tokens or 0) or 0.0

    def pay_for(self, row: Row, held: float = 0.0) -> None:
        with self._lock:
            self._held -= held
            self.spent += cost_of_row(self._settings, row) or 0.0
            if row.response is not None and row.prompt_tokens:
                ratio = max(1.0, (row.usage.input_tokens or 0) / row.prompt_tokens)
                self._ratios[row.subset] = max(self._ratios.get(row.subset, 1.0), ratio)
                self._longest_reply = max(self._longest_reply, row.usage.output_tokens or 0)
