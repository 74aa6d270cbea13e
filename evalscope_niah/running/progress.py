"""One progress bar, weighted by tokens."""

import sys
from collections.abc import Mapping

from tqdm import tqdm

from evalscope_niah.core.cell import Cell
from evalscope_niah.running.budget import Budget

# Off a terminal every refresh becomes a line of a log.
_SECONDS_BETWEEN_LOG_LINES = 30


class Progress:
    def __init__(self, tokens: Mapping[Cell, int], budget: Budget, searched: bool) -> None:
        self._tokens, self._budget, self._done = tokens, budget, 0
        self._cells = sum(cell.variant is None for cell in tokens)
        at_most = "at most " if searched else ""
        self._bar = tqdm(
            total=sum(tokens.values()),
            desc="needle_haystack",
            unit_scale=True,
            position=0,
            disable=not any(tokens.values()),
            mininterval=0.2 if sys.stderr.isatty() else _SECONDS_BETWEEN_LOG_LINES,
            maxinterval=_SECONDS_BETWEEN_LOG_LINES,
            miniters=1,
            bar_format="{desc} {percentage:3.0f}%|{bar}| {n_fmt}/{total_fmt} tokens, "
            + at_most
            + "{remaining} left{postfix}",
        )

    def advance(self, cell: Cell) -> None:
        self._done += cell.variant is None
        spent = f", ${self._budget.spent:.2f} spent" if self._budget.prices.input is not None else ""
        self._bar.set_postfix_str(f"{self._done}/{self._cells} cells{spent}", refresh=False)
        self._bar.update(self._tokens[cell])

    def close(self) -> None:
        self._bar.close()
