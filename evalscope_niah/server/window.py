"""Splits the server's window between a prompt and its reply, and corrects the split from what comes back."""

import math
import threading
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from evalscope_niah.core.cell import Cell, Series
from evalscope_niah.core.notices import Notices
from evalscope_niah.core.profile import ServerProfile
from evalscope_niah.core.rows import Row
from evalscope_niah.core.states import State
from evalscope_niah.server.failures import Failure

FIRST_THINKING_TOKENS, MOST_THINKING_TOKENS = 8192, 32768
MORE_ROOM = 4
"""A reply that was cut before its answer is asked again with so many times its budget."""
_REFUSALS = ("too_long", "rejected", "over_rate_limit")
_CALIBRATION_ERROR = 0.03
_LEAST_ROOM = 64


@dataclass(frozen=True)
class ReplyBudgets:
    by_task: dict[str, int]
    is_users: bool
    """Whether they are the user's own `max_tokens`, which never grows."""
    reserve_tokens: int


class ContextWindow:
    """The window itself is in the server's profile. This holds only which cells have met it."""

    def __init__(self, server: ServerProfile, budgets: ReplyBudgets) -> None:
        self._server, self._budgets = server, budgets
        self._refused: dict[Series, Counter[int]] = defaultdict(Counter)
        self._accepted: dict[Series, int] = defaultdict(int)
        self._roomier: set[Cell] = set()
        self._lock = threading.Lock()

    def rules_out(self, cell: Cell) -> str | None:
        """Why the cell need not be sent. A window that is not published must show itself in each series."""
        window = self._server.published_window
        if window and self._wanted(cell) > window:
            return f"It does not fit the model's window of {window:,} tokens."
        # One refusal among replies at the same length may be a passing fault, which the next length will show.
        for length, refusals in sorted(self._refused[cell.series].items()):
            accepted = self._accepted[cell.series]
            if length < cell.context_length and (accepted < length or (accepted == length and refusals > 1)):
                return f"The server refused {length:,} tokens as too long."
        return None

    def prompt_tokens(self, cell: Cell) -> int:
        """The prompt's most tokens: the cell's length, less the room for the reply. 0 for a control."""
        wanted, window = self._wanted(cell), self._server.window
        if window is None or wanted > window:
            return wanted
        # A generous budget must not make the prompt a fraction of its label.
        room = min(self.budget(cell), window // 4)
        if not (self._budgets.is_users or self._shown_need(cell)):
            room = min(room, max(_LEAST_ROOM, window // 16))
        if self._budgets.reserve_tokens and wanted < window:
            room = min(room, window - wanted)
        return min(wanted, window - room - self._margin)

    def budget(self, cell: Cell) -> int:
        """The reply's tokens, if the window were no limit."""
        return max(self._budgets.by_task[cell.task], self._shown_need(cell))

    def max_tokens(self, cell: Cell, prompt_tokens: int) -> int:
        """As much of the budget as the server takes. Some refuse a request whose budget could pass the window."""
        limits = [self.budget(cell)]
        limits += [most for length, most in list(self._server.most_max_tokens.items()) if length <= cell.context_length]
        left = (self._server.window or 0) - self._margin - min(prompt_tokens, self.prompt_tokens(cell) or prompt_tokens)
        if left > 0:
            limits.append(left)
        return min(limits)

    def record(self, cell: Cell, row: Row) -> None:
        """Notes a cell's last outcome, for `rules_out`."""
        if row.state is State.TOO_LONG and cell.context_length:
            self._refused[cell.series][cell.context_length] += 1
        elif row.response is not None:
            self._accepted[cell.series] = max(cell.context_length, self._accepted[cell.series])

    def observe(self, cell: Cell, row: Row, failure: Failure | None) -> bool:
        """Corrects the profile by an outcome, and says whether the cell now gets a split that would mend it."""
        server, tokens, allowed = self._server, row.prompt_tokens or 0, row.max_tokens or 0
        with self._lock:
            least = self._budgets.by_task[cell.task]
            if failure and failure.kind in _REFUSALS and allowed > least:
                # The budget that we grew may be the cause, in any of many wordings. A refusal costs nothing.
                halved = min(allowed // 2, self.max_tokens(cell, tokens))
                server.most_max_tokens[cell.context_length] = max(least, halved)
                return True
            if row.state is State.TOO_LONG or row.cut_by == "window":
                self._learn_of_the_window(cell, row, failure)
                is_smaller = failure is not None and self.max_tokens(cell, tokens) < allowed
                if is_smaller or 0 < self.prompt_tokens(cell) < tokens:
                    return True
            if self._budgets.is_users:
                return False
            if row.cut_by == "thinking":
                grown = max(server.thinking_tokens, FIRST_THINKING_TOKENS, 4 * allowed)
                server.thinks, server.thinking_tokens = True, min(MOST_THINKING_TOKENS, grown)
            return bool(row.cut_by) and self.max_tokens(cell, tokens) > allowed

    def make_room(self, cell: Cell, row: Row) -> bool:
        """Gives a cell more room, once, for a reply that was cut before its answer. Says whether it got any."""
        with self._lock:
            if cell in self._roomier:
                return False
            self._roomier.add(cell)
            tokens = row.prompt_tokens or 0
            if 0 < self.prompt_tokens(cell) < tokens:
                return True
            return row.cut_by != "window" and self.max_tokens(cell, tokens) > (row.max_tokens or 0)

    def would_give_more(self, cell: Cell, row: Row) -> bool:
        """Whether a budget that has grown since cut the reply. Right or wrong, it may have been thinking."""
        is_cut = row.was_cut and row.cut_by != "window"
        return is_cut and self.max_tokens(cell, row.prompt_tokens or 0) > (row.max_tokens or math.inf)

    def announce(self, cells: Iterable[Cell], notices: Notices) -> None:
        """Warns of lengths that are skipped or shortened. Called at the start and again at the end of a run."""
        window = self._server.window
        cells = {(cell.task, cell.context_length): cell for cell in cells}.values()
        over = sorted({cell.context_length for cell in cells if window and self._wanted(cell) > window})
        if over and self._server.published_window:
            text = f"The model's window is {window:,} tokens, so {_listed(over)} cannot fit: skipped."
            notices.warn("over_the_window", text)
        elif over and self._server.window_from == "refusal":
            text = f"The server's refusal states a window of {window:,} tokens, so {_listed(over)} cannot fit."
            notices.warn("over_the_window", text)
        if shortened := [cell for cell in cells if self.prompt_tokens(cell) < self._wanted(cell)]:
            tokens, lengths = min(map(self.prompt_tokens, shortened)), {cell.context_length for cell in shortened}
            notices.warn(
                "room_for_the_answer",
                f"The window of {window:,} tokens holds the reply too, so at {_listed(sorted(lengths))} the prompts "
                f"stop at {tokens:,} tokens.",
                fallback=f"prompts of at most {tokens:,} tokens, to leave room for the reply",
            )
        if self._thinking_tokens:
            text = f"The model thinks before it answers, so max_tokens grew to {self._thinking_tokens:,}."
            notices.warn("max_tokens_grew", text)

    @property
    def _margin(self) -> int:
        error = _CALIBRATION_ERROR if self._server.sizing == "calibration" else 0
        return max(self._server.margin, round((self._server.published_window or 0) * error))

    @property
    def _thinking_tokens(self) -> int:
        if self._budgets.is_users or not self._server.thinks:
            return 0
        return self._server.thinking_tokens or FIRST_THINKING_TOKENS

    def _wanted(self, cell: Cell) -> int:
        return max(0, cell.context_length - self._budgets.reserve_tokens)

    def _shown_need(self, cell: Cell) -> int:
        """The reply's tokens that earlier replies have shown a need for."""
        if cell in self._roomier and not self._budgets.is_users:
            return max(self._thinking_tokens, MORE_ROOM * self._budgets.by_task[cell.task])
        return self._thinking_tokens

    def _learn_of_the_window(self, cell: Cell, row: Row, failure: Failure | None) -> None:
        server, tokens, counted = self._server, row.prompt_tokens or 0, row.usage.input_tokens or 0
        stated = failure.window if failure else None
        # A server may take less than it publishes.
        if stated and (server.window_from in (None, "cut_reply") or stated < (server.window or 0)):
            server.set_window(stated, "refusal")
            return
        if server.window is None:
            total = counted + (row.usage.output_tokens or 0)
            usual = round(total / 256) * 256
            if abs(total - usual) <= 1:
                server.set_window(usual or None, "cut_reply")
        if (window := server.window) and self._wanted(cell) <= window:
            # The server counts more than we do, for a template that we do not know, say.
            extra = counted - tokens if counted else window // 20 + 32
            if tokens + (row.max_tokens or 0) + extra > window:
                server.margin = max(server.margin, min(extra, window // 8))


def _listed(lengths: Sequence[int]) -> str:
    if len(lengths) > 3:
        return f"the {len(lengths)} lengths from {min(lengths):,} to {max(lengths):,}"
    return ("lengths " if len(lengths) > 1 else "length ") + " and ".join(f"{length:,}" for length in lengths)
