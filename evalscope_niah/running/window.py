"""Which lengths the model's context window rules out: by its published size, or by the server's refusals."""

from collections import Counter
from collections.abc import Mapping

from evalscope_niah.core.cell import Cell
from evalscope_niah.core.notices import Notices


class Window:
    def __init__(self, tokens: int | None, enforced: bool) -> None:
        """`enforced`: the server refuses what does not fit. A local checkpoint would answer nonsense."""
        self._tokens = tokens
        self._longest = tokens if enforced or tokens is None else tokens - 1
        self._refused: dict[tuple[str, str], Counter[int]] = {}
        self._accepted: dict[tuple[str, str], int] = {}

    def refuse(self, cell: Cell) -> None:
        if cell.context_length:
            self._refused.setdefault((cell.subset, cell.task), Counter())[cell.context_length] += 1

    def accept(self, cell: Cell) -> None:
        line = (cell.subset, cell.task)
        self._accepted[line] = max(cell.context_length, self._accepted.get(line, 0))

    def answered_longer(self, cell: Cell) -> bool:
        return cell.context_length < self._accepted.get((cell.subset, cell.task), 0)

    def rules_out(self, cell: Cell, tokens: int) -> str | None:
        if self._longest and tokens > self._longest:
            return f"It does not fit the model's window of {self._tokens:,} tokens."
        line = (cell.subset, cell.task)
        accepted = self._accepted.get(line, 0)
        # One refusal among answers at the same length may be a passing fault, which the next length will show.
        for length, refusals in sorted(self._refused.get(line, {}).items()):
            if accepted + (refusals == 1) <= length < cell.context_length:
                return f"The server refused {length:,} tokens as too long."
        return None

    def announce(self, targets: Mapping[int, int], max_tokens: int | None, notices: Notices) -> None:
        """`targets` maps each length to the tokens of its prompts."""
        if not (window := self._tokens):
            return
        beyond = sorted(length for length, target in targets.items() if target > window)
        tight = sorted(length for length, target in targets.items() if window - (max_tokens or 1) < target <= window)
        if beyond:
            text = f"The model's window is {window:,} tokens, so {_listed(beyond)} cannot fit: skipped."
            notices.warn("over_the_window", text)
        if tight:
            notices.warn(
                "no_room_for_the_answer",
                f"The model's window of {window:,} tokens leaves no room for the answer at {_listed(tight)}. "
                f"Set reserve_tokens to {max(1, tight[-1] - window + (max_tokens or 256))} or more.",
            )


def _listed(lengths: list[int]) -> str:
    if len(lengths) > 8:
        return f"the {len(lengths)} lengths from {lengths[0]:,} to {lengths[-1]:,}"
    return ("lengths " if len(lengths) > 1 else "length ") + " and ".join(f"{length:,}" for length in lengths)
