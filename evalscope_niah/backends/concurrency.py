"""How many requests a server gets at once."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

_PASSES_BEFORE_ONE_MORE = 32


@dataclass(eq=False)
class Turn:
    crowd: int = 1
    """The most requests that were out at any moment of it, itself included."""


class Concurrency:
    """Halves when the server is overloaded, and creeps back."""

    def __init__(self, most: int, on_lowered: Callable[[], None] = lambda: None, least: int = 1) -> None:
        self._least = least
        self.limit = self._most = most
        self._on_lowered = on_lowered
        self._turns: list[Turn] = []
        self._wanted_alone = self._passes = 0
        self._changed = threading.Condition()

    @contextmanager
    def turn(self, alone: bool = False) -> Iterator[Turn]:
        """A turn `alone` waits for the requests that are out, and holds back all others."""
        turn = Turn()
        with self._changed:
            self._wanted_alone += alone
            self._changed.wait_for(
                lambda: not self._turns if alone else not self._wanted_alone and len(self._turns) < self.limit
            )
            self._turns.append(turn)
            for each in self._turns:
                each.crowd = max(each.crowd, len(self._turns))
        try:
            yield turn
        finally:
            with self._changed:
                self._turns.remove(turn)
                self._wanted_alone -= alone
                self._changed.notify_all()

    def overloaded(self, crowd: int) -> None:
        with self._changed:
            self.limit, self._passes = max(self._least, min(self.limit, crowd // 2)), 0
        if self._least == 1:
            self._on_lowered()

    def passed(self) -> None:
        with self._changed:
            self._passes += 1
            if self._passes >= _PASSES_BEFORE_ONE_MORE:
                self.limit, self._passes = min(self._most, self.limit + 1), 0
