"""Shares the window between a prompt and its reply, and learns from the replies when to share it otherwise."""

import threading

from evalscope_niah.backends.outcomes import Outcome
from evalscope_niah.core.cell import Cell
from evalscope_niah.core.rows import Row
from evalscope_niah.planning.plan import Plan

_FIRST_THINKING_TOKENS, _MOST_THINKING_TOKENS = 8192, 32768
_CALIBRATION_ERROR = 0.03


class Allowance:
    def __init__(self, plan: Plan, window: int | None, calibrated: bool, thinking_tokens: int) -> None:
        self.thinking_tokens = 0 if plan.job.max_tokens else thinking_tokens
        """What the default `max_tokens` has grown to."""
        self._plan, self._window = plan, window
        self._margin = round((window or 0) * _CALIBRATION_ERROR) if calibrated else 0
        self._ceiling = _MOST_THINKING_TOKENS
        self._lock = threading.Lock()

    def target(self, cell: Cell) -> int:
        """The prompt's tokens at most."""
        return self._plan.target_within(cell, self._window, self.thinking_tokens, self._margin)

    def budget(self, cell: Cell) -> int:
        return max(self._plan.max_tokens[cell.task], self.thinking_tokens)

    def max_tokens(self, cell: Cell, prompt_tokens: int) -> int:
        """Some servers refuse a request whose budget could pass the window."""
        left = (self._window or 0) - self._margin - prompt_tokens
        return min(self.budget(cell), left) if left > 0 else self.budget(cell)

    def saw_thinking(self) -> None:
        if not (self._plan.job.max_tokens or self.thinking_tokens):
            self.thinking_tokens = min(_FIRST_THINKING_TOKENS, self._ceiling)

    def calls_for_another_try(self, cell: Cell, row: Row, outcome: Outcome) -> bool:
        """Whether the outcome was spoilt by a share that the cell would no longer get."""
        tokens, allowed, failure = row.prompt_tokens or 0, row.max_tokens or 0, outcome.failure
        with self._lock:
            if outcome.status == "too_long" or outcome.cut_by == "window":
                self._learn_of_the_window(cell, tokens, allowed, outcome)
                smaller = failure is not None and self.max_tokens(cell, tokens) < allowed
                if smaller or 0 < self.target(cell) < tokens:
                    return True
            if self._plan.job.max_tokens:
                return False
            if failure and failure.kind == "rejected" and failure.about_max_tokens:
                self._ceiling = min(self._ceiling, allowed // 2)
                self.thinking_tokens = min(self.thinking_tokens, self._ceiling)
                return self.max_tokens(cell, tokens) < allowed
            if outcome.cut_by == "thinking":
                self.saw_thinking()
                self.thinking_tokens = min(self._ceiling, max(self.thinking_tokens, 4 * allowed))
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
