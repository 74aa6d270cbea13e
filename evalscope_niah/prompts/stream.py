"""Endless text that is produced only as far as it is read."""

import threading
from collections.abc import Iterable

_BLOCK = 4096


class Stream:
    def __init__(self, pieces: Iterable[str]) -> None:
        self._pieces = iter(pieces)
        self._blocks: list[str] = []
        self._rest = ""
        self._lock = threading.Lock()

    def slice(self, start: int, end: int) -> str:
        """Characters `start` to `end`, or fewer where a finite text ends."""
        first, last = start // _BLOCK, -(-end // _BLOCK)
        with self._lock:
            while len(self._blocks) < last and (piece := next(self._pieces, None)) is not None:
                text = self._rest + piece
                whole = len(text) - len(text) % _BLOCK
                self._blocks += [text[start : start + _BLOCK] for start in range(0, whole, _BLOCK)]
                self._rest = text[whole:]
            blocks = self._blocks[first:last]
            if first <= len(self._blocks) < last:
                blocks.append(self._rest)
        return "".join(blocks)[start - first * _BLOCK : end - first * _BLOCK]
