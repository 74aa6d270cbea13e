"""The progress of a run: a bar weighted by tokens, the spending, and what a search has found so far."""

import sys
from collections.abc import Mapping
from typing import Any

from tqdm import tqdm

from evalscope_niah.analysis.effective import EffectiveLength
from evalscope_niah.core.cell import Cell, Series
from evalscope_niah.running.design import Design, Schedule
from evalscope_niah.server.ledger import Ledger

# Off a terminal every refresh becomes a line of a log.
_SECONDS_BETWEEN_LOG_LINES = 30
_MOST_LINES = 16


class _LogLines:
    """Ends each of tqdm's refreshes with a line break, where it would write over the last one."""

    def write(self, text: str) -> None:
        if text.strip():
            print(text.strip(), file=sys.stderr, flush=True)


class Progress:
    def __init__(
        self, tokens: Mapping[Cell, int], design: Design, schedule: Schedule, ledger: Ledger, has_prices: bool
    ) -> None:
        self._tokens, self._schedule, self._ledger, self._has_prices = tokens, schedule, ledger, has_prices
        self._done, self._last, self._next_refresh = 0, "", 0.0
        self._total = None if design.adds_cells else sum(cell.variant is None for cell in tokens)
        self._on_terminal = sys.stderr.isatty()
        self._lines: dict[Series, tqdm[Any]] = {}
        left = "{remaining} left" if design.name == "grid" else "at most {remaining} left"
        bar = "{elapsed}"
        if not design.adds_cells:
            bar = "{percentage:3.0f}%|{bar}| {n_fmt}/{total_fmt} tokens, {elapsed}, " + left
        self._bar = tqdm(
            file=sys.stderr if self._on_terminal else _LogLines(),
            total=None if design.adds_cells else sum(tokens.values()),
            unit_scale=True,
            position=0,
            disable=not (design.adds_cells or any(tokens.values())),
            mininterval=0.2 if self._on_terminal else _SECONDS_BETWEEN_LOG_LINES,
            smoothing=0,
            bar_format="needle_haystack " + bar + "{postfix}",
        )

    def advance(self, cell: Cell) -> None:
        if cell.variant is None or self._total is None:
            self._done += 1
        where = f"at {cell.context_length:,}" if cell.context_length else "with no haystack"
        self._last = f"last {cell.condition or cell.task} {where}"
        self._bar.n += self._tokens.get(cell, 1)

    def tick(self) -> None:
        """Called at least once a second, so that the clock moves while a long prompt is read."""
        if self._bar.disable or self._bar.format_dict["elapsed"] < self._next_refresh:
            return
        self._next_refresh = self._bar.format_dict["elapsed"] + self._bar.mininterval
        self._describe()
        self._bar.refresh()

    def close(self) -> None:
        self._describe()
        for line in self._lines.values():
            line.close()
        self._bar.close()

    def _describe(self) -> None:
        paid = self._ledger.paid
        facts = [f"{self._done}/{self._total} cells"]
        if self._total is None:
            facts = [f"{self._done} cells", f"{paid.fresh_tokens:,} fresh tokens", self._last]
        if self._has_prices:
            facts.append(f"${paid.usd:.2f} spent")
        text = ", ".join(filter(None, facts))
        for series, found in self._schedule.estimates().items():
            line = f"{' '.join(series)}: {_so_far(found)}"
            if not self._on_terminal:
                text += f"; {line}"
            elif series in self._lines or len(self._lines) < _MOST_LINES:
                if series not in self._lines:
                    self._lines[series] = tqdm(position=1 + len(self._lines), bar_format="  {desc}", leave=False)
                self._lines[series].set_description_str(line)
        self._bar.set_postfix_str(text, refresh=False)


def _so_far(found: EffectiveLength) -> str:
    if found.limited_by == "task":
        return "beyond this model"
    if not found.is_measured:
        return "no estimate yet"
    ending = ", settled" if found.settled else ", near the threshold" if found.near_threshold else ""
    length = f"{found.tokens:,}" if found.tokens else "no length"
    return f"{length} (range {found.low:,} to {found.high:,}){ending}"
