"""What tokens cost."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from evalscope_niah.core.rows import Usage


@dataclass(frozen=True)
class Prices:
    """In USD per million tokens."""

    input: float | None = None
    output: float | None = None
    cached: float | None = None

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> "Prices":
        return cls(*map(settings.get, ("price_input", "price_output", "price_cached_input")))

    def cost(self, input_tokens: float, output_tokens: float, cached_tokens: float = 0) -> float | None:
        """`cached_tokens` are among the input tokens."""
        if self.input is None and self.output is None:
            return None
        saved = 0 if self.cached is None else min(cached_tokens, input_tokens) * ((self.input or 0) - self.cached)
        return round((input_tokens * (self.input or 0) - saved + output_tokens * (self.output or 0)) / 1e6, 12)

    def cost_of(self, usage: Usage) -> float | None:
        return self.cost(usage.input_tokens or 0, usage.output_tokens or 0, usage.cached_tokens or 0)
