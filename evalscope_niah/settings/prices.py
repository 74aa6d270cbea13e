"""What tokens cost."""

from dataclasses import dataclass

from evalscope_niah.core.rows import Row
from evalscope_niah.settings.model import Settings


@dataclass(frozen=True)
class Prices:
    """In USD per million tokens."""

    input: float | None = None
    output: float | None = None

    @classmethod
    def of(cls, settings: Settings) -> "Prices":
        return cls(settings.price_input, settings.price_output)

    def cost(self, input_tokens: float, output_tokens: float) -> float | None:
        if self.input is None and self.output is None:
            return None
        return round((input_tokens * (self.input or 0) + output_tokens * (self.output or 0)) / 1e6, 12)

    def cost_of_row(self, row: Row) -> float | None:
        """From the reported usage. Where an answer came with none, our own count stands in."""
        own_count = (row.prompt_tokens or 0) if row.response is not None else 0
        return self.cost(row.usage.input_tokens or own_count, row.usage.output_tokens or 0)
