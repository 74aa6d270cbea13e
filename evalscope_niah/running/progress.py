"""One progress bar, weighted by tokens."""

import sys
from collections.abc import Mapping

from tqdm import tqdm

from evalscope_niah.core.cell import Cell
from evalscope_niah.running.design import Design
from evalscope_niah.server.ledger import Ledger

# Off a terminal every refresh becomes a line of a log.
_SECONDS_BETWEEN_LOG_LINES = 30


class Progress:
    def __init__(self, tokens: Mapping[Cell, int], design: Design, ledger: Ledger, has_prices: bool) -> None:
        self._tokens, self._ledger, self._has_prices, self._done = tokens, ledger, has_prices, 0
        self._total = None if design.adds_cells else sum(cell.variant is None for cell in tokens)
        left = "{remaining} left" if design.name == "grid" else "at most {remaining} left"
        bar = "{elapsed}" if design.adds_cells else "{percentage:3.0f}%|{bar}| {n_fmt}/{total_fmt} tokens, " + left
        self._bar = tqdm(
            total=None if design.adds_cells else sum(tokens.values()),
            unit_scale=True,
            position=0,
            disable=not (design.adds_cells or any(tokens.values())),
            mininterval=0.2 if sys.stderr.isatty() else _SECONDS_BETWEEN_LOG_LINES,
            maxinterval=_SECONDS_BETWEEN_LOG_LINES,
            miniters=1,
            bar_format="needle_haystack " + bar + "{postfix}",
        )

    def advance(self, cell: Cell) -> None:
        self._done += cell.variant is None
        paid = self._ledger.paid
        if self._total is None:
            last = f"last {cell.condition or cell.task} at {cell.context_length:,}"
            facts = [f"{self._done} cells", f"{paid.fresh_tokens:,} fresh tokens", last]
        else:
            facts = [f"{self._done}/{self._total} cells"]
        if self._has_prices:
            facts.append(f"${paid.usd:.2f} spent")
        self._bar.set_postfix_str(", ".join(facts), refresh=False)
        self._bar.update(self._tokens.get(cell, 1))

    def close(self) -> None:
        self._bar.close()
