"""Finds one subset's and task's effective length with few cells."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from evalscope_niah.core.cell import Cell
from evalscope_niah.core.grouping import grouped
from evalscope_niah.stats import betting
from evalscope_niah.stats.betting import Sample
from evalscope_niah.stats.sequential_test import TOLERANCE, outcome


@dataclass
class _Length:
    tokens: int
    unsent: dict[Cell, int]
    """Each cell with its round. A round holds every depth once."""
    depths: int
    flying: int = 0
    scores: list[float] = field(default_factory=list)
    by_depth: dict[float, list[float]] = field(default_factory=dict)
    refused: bool = False
    lost: int = 0
    """Cells that ended with no score."""
    withheld: int = 0
    """Those of them that had a reply."""

    @property
    def open(self) -> int:
        return len(self.unsent) + self.flying


class Search:
    def __init__(self, cells: Sequence[Cell], threshold: float, relative: bool) -> None:
        self._share, self._relative = threshold, relative
        self._threshold = threshold
        groups = grouped(cells, lambda cell: cell.context_length)
        self._by_tokens = {tokens: _length(tokens, groups[tokens]) for tokens in sorted(groups)}

    def take(self) -> Cell | None:
        """The next cell, or None while the search waits for a reply or has ended."""
        lengths = [length for length in self._by_tokens.values() if length.open or length.scores or length.lost]
        if self._relative and lengths:
            base = lengths[0]
            if base.open:
                return self._pick(base, lengths, at_once=base.open)
            self._threshold = self._share * sum(base.scores) / max(1, len(base.scores))
            if not self._threshold:
                return None
        # `top` is the first length that fails or looks as if it will, `low` the last one below that looks fine.
        top = next((index for index, length in enumerate(lengths) if self._looks_bad(length)), len(lengths))
        low = next((index for index in reversed(range(top)) if lengths[index].scores), -1)
        if low + 1 < top:
            return self._pick(lengths[self._next_scout(lengths, low, top)], lengths, at_once=1, scouting=True)
        if top < len(lengths) and self._outcome(lengths[top]) is None:
            return self._settle(lengths[top], lengths)
        if low < 0:
            return None
        if self._outcome(lengths[low]) is None:
            return self._settle(lengths[low], lengths)
        return self._look_back(lengths, low)

    def started(self, cell: Cell) -> None:
        length = self._by_tokens[cell.context_length]
        del length.unsent[cell]
        length.flying += 1

    def finished(
        self, cell: Cell, score: float | None, refused: bool = False, untestable: bool = False, withheld: bool = False
    ) -> None:
        length = self._by_tokens[cell.context_length]
        length.flying -= 1
        length.refused |= refused
        if score is not None:
            length.scores.append(score)
            length.by_depth.setdefault(cell.depth_percent, []).append(score)
        elif not untestable:
            length.lost += 1
            length.withheld += withheld

    def _outcome(self, length: _Length) -> bool | None:
        passes = outcome(length.scores, length.open, length.lost, self._threshold, length.withheld)
        if length.refused or (passes is None and not length.open):
            return False
        # Weak depths go first, so the sequential test counts only once every depth has had its turn.
        if len(length.by_depth) < length.depths and min(self._still_needed(length)) > 0:
            return None
        return passes

    def _still_needed(self, length: _Length) -> tuple[int, int]:
        """The fewest further cells that make a pass certain, and a failure."""
        shortfall = self._threshold * (len(length.scores) + length.open) - TOLERANCE - sum(length.scores)
        return math.ceil(shortfall), math.floor(length.open - shortfall) + 1

    def _looks_bad(self, length: _Length) -> bool:
        return self._outcome(length) is False or (bool(length.scores) and self._misses(length.scores))

    def _misses(self, scores: Sequence[float]) -> bool:
        return sum(scores) / len(scores) < self._threshold - TOLERANCE

    def _next_scout(self, lengths: list[_Length], low: int, top: int) -> int:
        """Doubles the length while nothing has failed, then halves the gap."""
        if low < 0:
            return 0
        if top < len(lengths):
            return (low + top) // 2
        return next(
            (index for index in range(low + 1, top) if lengths[index].tokens >= 2 * lengths[low].tokens), top - 1
        )

    def _settle(self, length: _Length, lengths: list[_Length]) -> Cell | None:
        """As many at once as a failure would take anyway, and more with every pass."""
        to_pass, to_fail = self._still_needed(length)
        clean = 0 if self._missed_depths(length) else len(length.scores)
        return self._pick(length, lengths, at_once=max(1, min(to_pass, max(min(to_fail, length.depths), 2 * clean))))

    def _look_back(self, lengths: list[_Length], low: int) -> Cell | None:
        """A sharp step needs no more. Under noise, shorter lengths are settled in turn until they prove a pass."""
        passed = [length for length in lengths[: low + 1] if self._outcome(length)]
        missed = [self._missed_depths(length) for length in lengths]
        always = set.intersection(*map(self._missed_depths, passed)) if len(passed) > 1 else set()
        recovers = any(
            depth in longer.by_depth and depth not in missed[later]
            for index, depths in enumerate(missed)
            for depth in depths
            for later, longer in enumerate(lengths[index + 1 :], index + 1)
        )
        if not recovers and not any(depths - always for depths in missed[: low + 1]):
            return self._repeat_misses(lengths, low + 1, missed)
        samples: list[Sample] = []
        for length in reversed(lengths[: low + 1]):
            if self._outcome(length) is None:
                return self._settle(length, lengths)
            samples += (
                Sample(score) for depth, scores in length.by_depth.items() if depth not in always for score in scores
            )
            if betting.evidence(betting.winnings(samples, self._threshold, above=True)) >= betting.ENOUGH:
                break
        return None

    def _repeat_misses(self, lengths: list[_Length], top: int, missed: list[set[float]]) -> Cell | None:
        """A depth that fails for good fails at the next length too. One that passes there shows noise."""
        if top + 1 >= len(lengths) or lengths[top + 1].flying:
            return None
        unconfirmed = missed[top].difference(*missed[top + 1 :], lengths[top + 1].by_depth)
        return next((cell for cell in lengths[top + 1].unsent if cell.depth_percent in unconfirmed), None)

    def _missed_depths(self, length: _Length) -> set[float]:
        return {depth for depth, scores in length.by_depth.items() if self._misses(scores)}

    def _pick(self, length: _Length, lengths: list[_Length], at_once: int, scouting: bool = False) -> Cell | None:
        """Depths that missed elsewhere go first, then the middle ones, where models fail most."""
        if length.flying >= at_once or not length.unsent:
            return None
        misses = Counter(depth for other in lengths for depth in self._missed_depths(other))
        # A depth that misses even where the length passes tells a scout nothing.
        harmless = {
            depth for other in lengths if scouting and self._outcome(other) for depth in self._missed_depths(other)
        }
        first_round = next(iter(length.unsent.values()))
        candidates = []
        for cell, round_ in length.unsent.items():
            if round_ > first_round:
                break
            candidates.append(cell)
        return min(
            candidates,
            key=lambda cell: (
                cell.depth_percent in harmless,
                -misses[cell.depth_percent],
                abs(cell.depth_percent - 50),
            ),
        )


def _length(tokens: int, cells: list[Cell]) -> _Length:
    return _Length(tokens, in_rounds(cells), len({cell.depth_percent for cell in cells}))


def in_rounds(cells: Sequence[Cell]) -> dict[Cell, int]:
    """Each round pairs the depths with other seeds and records, so that no single one decides a length."""
    columns = grouped(
        sorted(cells, key=lambda cell: (cell.depth_percent, cell.repeat)), lambda cell: cell.depth_percent
    )
    rounds = {
        cell: (position - shift) % len(column)
        for shift, column in enumerate(columns.values())
        for position, cell in enumerate(column)
    }
    return dict(sorted(rounds.items(), key=lambda pair: pair[1]))
