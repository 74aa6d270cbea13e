"""Shares the window between a prompt and its reply, and learns from the replies when to share it otherwise."""

import threading

from evalscope_niah.core.cell import Cell
from evalscope_niah.core.rows import Row
from evalscope_niah.planning.plan import Plan
from evalscope_niah.server.outcomes import Outcome

_FIRST_THINKING_TOKENS, _MOST_THINKING_TOKENS = 8192, 32768
_REFUSALS = ("too_long", "rejected", "over_rate_limit")
_CALIBRATION_ERROR = 0.03
_MORE_ROOM = 4


class Allowance:
    def __init__(self, plan: Plan, window: int | None, calibrated: bool, thinking_tokens: int) -> None:
        self.thinking_tokens = 0 if plan.job.max_tokens else thinking_tokens
        """What the default `max_tokens` has grown to."""
        self._plan, self._window = plan, window
        self._margin = round((window or 0) * _CALIBRATION_ERROR) if calibrated else 0
        self._ceilings: dict[int, int] = {}
        """From a length on, the largest budget that the server may still take."""
        self._roomier: set[Cell] = set()
        """Cells whose reply was cut before its answer, and which are asked once more."""
        self._lock = threading.Lock()

    def target(self, cell: Cell) -> int:
        """The prompt's tokens at most."""
        return self._plan.target_within(cell, self._window, self._needed(cell), self._margin)

    def budget(self, cell: Cell) -> int:
        return max(self._plan.max_tokens[cell.task], self._needed(cell))

    def _needed(self, cell: Cell) -> int:
        """The reply's tokens that earlier replies have shown a need for. A user's own `max_tokens` is never passed."""
        if cell not in self._roomier or self._plan.job.max_tokens:
            return self.thinking_tokens
        return max(self.thinking_tokens, _MORE_ROOM * self._plan.max_tokens[cell.task])

    def make_room(self, cell: Cell, row: Row) -> bool:
        """Whether the cell would now get more than this row had: by a larger budget, or by a shorter prompt."""
        with self._lock:
            if cell in self._roomier:
                return False
            self._roomier.add(cell)
            tokens = row.prompt_tokens or 0
            has_shrunk = 0 < self.target(cell) < tokens
            if row.cut_by == "window" and not has_shrunk:
                return False
            return has_shrunk or self.max_tokens(cell, tokens) > (row.max_tokens or 0)

    def max_tokens(self, cell: Cell, prompt_tokens: int) -> int:
        """Some servers refuse a request whose budget could pass the window."""
        left = (self._window or 0) - self._margin - prompt_tokens
        ceilings = [most for length, most in list(self._ceilings.items()) if length <= cell.context_length]
        return min(self.budget(cell), *ceilings, left if left > 0 else self.budget(cell))

    def saw_thinking(self) -> None:
        if not (self._plan.job.max_tokens or self.thinking_tokens):
            self.thinking_tokens = _FIRST_THINKING_TOKENS

    def calls_for_another_try(self, cell: Cell, row: Row, outcome: Outcome) -> bool:
        """Whether the outcome was spoilt by a share that the cell would no longer get."""
        tokens, allowed, failure = row.prompt_tokens or 0, row.max_tokens or 0, outcome.failure
        with self._lock:
            least = self._plan.max_tokens[cell.task]
            if failure and failure.kind in _REFUSALS and allowed > least:
                # The budget that we grew may be the cause, in any of many wordings. A refusal costs nothing.
                self._ceilings[cell.context_length] = max(least, min(allowed // 2, self.max_tokens(cell, tokens)))
                return True
            if outcome.status == "too_long" or outcome.cut_by == "window":
                self._learn_of_the_window(cell, tokens, allowed, outcome)
                smaller = failure is not None and self.max_tokens(cell, tokens) < allowed
                if smaller or 0 < self.target(cell) < tokens:
                    return True
            if self._plan.job.max_tokens:
                return False
            if outcome.cut_by == "thinking":
                self.saw_thinking()
                self.thinking_tokens = min(_MOST_THINKING_TOKENS, max(self.thinking_tokens, 4 * allowed))
            return bool(outcome.cut_by) and self.max_tokens(cell, tokens) > allowed

    def _learn_of_the_window(self, cell: Cell, tokens: int, allowed: int, outcome: Outcome) -> None:
        counted = outcome.usage.input_tokens or 0
        if self._window is None:
            total = counted + (outcome.usage.output_tokens or 0)
            usual = round(total / 256) * 256
            filled = usual if usual and abs(total - usual) <= 1 else None
            self._window = outcome.failure.window if outcome.failure else filled
            if not counted:
                return
        if (window := self._window) and self._plan.target(cell) <= window:
            # The server counts more than we do, for a template that we do not know, say.
            extra = counted - tokens if counted else window // 20 + 32
            if tokens + allowed + extra > window:
                self._margin = max(self._margin, min(extra, window // 8))

    def announce(self) -> None:
        """Called as a run starts and ends, since replies may have changed the shares."""
        self._plan.announce_window(self._window, self.target)
        if self.thinking_tokens:
            text = f"The model thinks before it answers, so max_tokens grew to {self.thinking_tokens:,}."
            self._plan.notices.warn("max_tokens_grew", text)
