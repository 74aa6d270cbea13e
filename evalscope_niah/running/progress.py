"""One progress bar, weighted by tokens."""

import sys
from collections.abc import Mapping

from tqdm import tqdm

from evalscope_niah.core.cell import Cell
from evalscope_niah.running.budget import Budget
from evalscope_niah.settings.model import Settings

# Off a terminal every refresh becomes a line of a log.
_SECONDS_BETWEEN_LOG_LINES = 30


class Progress:
    def __init__(self, tokens: Mapping[Cell, int], budget: Budget, settings: Settings) -> None:
        search = settings.search
        self._tokens, self._budget, self._done = tokens, budget, 0
        # These add cells as they go, so they have no total.
        self._of = "" if search == "settle" or settings.audit else f"/{sum(cell.variant is None for cell in tokens)}"
        bar = (
            "{percentage:3.0f}%|{bar}| {n_fmt}/{total_fmt} tokens, "
            + "at most " * (search != "grid")
            + "{remaining} left"
        )
        self._bar = tqdm(
            total=sum(tokens.values()) if self._of else None,
            unit_scale=True,
            position=0,
            disable=bool(self._of) and not any(tokens.values()),
            mininterval=0.2 if sys.stderr.isatty() else _SECONDS_BETWEEN_LOG_LINES,
            maxinterval=_SECONDS_BETWEEN_LOG_LINES,
            miniters=1,
            bar_format="needle_haystack " + (bar if self._of else "{elapsed}") + "{postfix}",
        )

    def advance(self, cell: Cell) -> None:
        self._done += cell.variant is None
        spent = self._budget.spent
        facts = [f"{self._done}{self._of} cells"]
        if not self._of:
            facts += [
                f"{spent.fresh_tokens:,.0f} fresh tokens",
                f"last {cell.condition or cell.task} at {cell.context_length:,}",
            ]
        facts += [f"${spent.usd:.2f} spent"] * (self._budget.prices.input is not None)
        self._bar.set_postfix_str(", ".join(facts), refresh=False)
        self._bar.update(self._tokens.get(cell, 1))

    def close(self) -> None:
        self._bar.close()
