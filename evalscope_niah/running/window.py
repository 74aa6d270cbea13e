"""Which lengths the model's context window rules out: by its published size, or by the server's refusals."""

from collections import Counter

from evalscope_niah.core.cell import Cell


class Window:
    def __init__(self, tokens: int | None) -> None:
        self._tokens = tokens
        self._refused: dict[tuple[str, str], Counter[int]] = {}
        self._accepted: dict[tuple[str, str], int] = {}

    def refuse(self, cell: Cell) -> None:
        if cell.context_length:
            self._refused.setdefault((cell.subset, cell.task), Counter())[cell.context_length] += 1

    def accept(self, cell: Cell) -> None:
        line = (cell.subset, cell.task)
        self._accepted[line] = max(cell.context_length, self._accepted.get(line, 0))

    def rules_out(self, cell: Cell, tokens: int) -> str | None:
        if self._tokens and tokens > self._tokens:
            return f"It does not fit the model's window of {self._tokens:,} tokens."
        line = (cell.subset, cell.task)
        accepted = self._accepted.get(line, 0)
        # One refusal among answers at the same length may be a passing fault, which the next length will show.
        for length, refusals in sorted(self._refused.get(line, {}).items()):
            if accepted + (refusals == 1) <= length < cell.context_length:
                return f"The server refused {length:,} tokens as too long."
        return None
