"""One progress bar, weighted by tokens."""

import sys
from collections.abc import Collection

from tqdm import tqdm

from evalscope_niah.core.cell import Cell
from evalscope_niah.planning.plan import Plan
from evalscope_niah.running.budget import Budget

# Off a terminal every refresh becomes a line of a log.
_SECONDS_BETWEEN_LOG_LINES = 30


class Progress:
    def __init__(self, plan: Plan, cells: Collection[Cell], budget: Budget) -> None:
        self._plan, self._budget = plan, budget
        self._cells, self._done = len(cells), 0
        at_most = "at most " if plan.settings.search == "bisect" else ""
        self._bar = tqdm(
            total=sum(map(self._weight, cells)),
            desc="needle_haystack",
            unit_scale=True,
            position=0,
            disable=not cells,
            mininterval=0.2 if sys.stderr.isatty() else _SECONDS_BETWEEN_LOG_LINES,
            maxinterval=_SECONDS_BETWEEN_LOG_LINES,
            miniters=1,
            bar_format="{desc} {percentage:3.0f}%|{bar}| {n_fmt}/{total_fmt} tokens, "
            + at_most
            + "{remaining} left{postfix}",
        )

    def advance(self, cell: Cell) -> None:
        self._done += 1
        spent = f", ${self._budget.spent:.2f} spent" if self._plan.settings.price_input is not None else ""
        self._bar.set_postfix_str(f"{self._done}/{self._cells} cells{spent}", refresh=False)
        self._bar.update(self._weight(cell))

    def close(self) -> None:
        self._bar.close()

    def _weight(self, cell: Cell) -> int:
        return max(1, self._plan.target(cell))
