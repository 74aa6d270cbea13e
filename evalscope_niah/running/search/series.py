"""The search of one subset and task: its rows so far, and the cells that it asks next."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import count, takewhile

from evalscope_niah.analysis.curve import Curve
from evalscope_niah.analysis.lengths import Length, Threshold
from evalscope_niah.core.cell import Cell
from evalscope_niah.core.grouping import grouped
from evalscope_niah.core.profile import ServerProfile
from evalscope_niah.core.randomness import Rng
from evalscope_niah.core.rows import Row
from evalscope_niah.core.states import State
from evalscope_niah.planning.plan import Plan
from evalscope_niah.running.search.choosing import CACHED_PRICE, Choice, choose

_OUTPUT_PRICE = 5


class Search:
    def __init__(self, plan: Plan, cells: Sequence[Cell], server: ServerProfile) -> None:
        """`cells` are the planned ones that the verdict counts, with those of the base."""
        self.cost = 0.0
        """What its cells have cost, in fresh input tokens, so that long replies do not take all the time."""
        self._plan, self._server = plan, server
        self._threshold = Threshold(plan.settings.threshold, plan.settings.threshold_mode)
        self._planned = grouped((cell for cell in cells if not cell.repeat), lambda cell: cell.context_length)
        self._open = {tokens: _in_rounds(planned) for tokens, planned in self._planned.items()}
        self._rows: dict[int, dict[Cell, Row]] = {0: {}}
        for tokens in filter(None, self._planned):
            self._rows[tokens] = {cell: plan.row(cell).unscored(State.NOT_NEEDED, None) for cell in self._open[tokens]}
        self._lengths: dict[int, Length] = {}
        self.review()

    def record(self, cell: Cell, row: Row) -> None:
        self._rows[cell.context_length][cell] = row.with_(variant=None) if cell.variant else row
        self._open.get(cell.context_length, {}).pop(cell, None)
        self._lengths.pop(cell.context_length, None)
        cached = row.usage.cached_tokens or 0
        self.cost += (row.prompt_tokens or 0) - (1 - CACHED_PRICE) * cached
        self.cost += _OUTPUT_PRICE * (row.usage.output_tokens or 0)

    def review(self) -> None:
        """Fits the curve to what has been recorded, and chooses again."""
        for tokens in self._rows.keys() - self._lengths.keys():
            self._lengths[tokens] = Length(tokens, list(self._rows[tokens].values()))
        base, *lengths = (self._lengths[tokens] for tokens in sorted(self._lengths))
        self.curve = Curve(base, lengths, self._threshold)
        # A task's own records are all in its base already.
        can_grow = (planned for tokens, planned in self._planned.items() if tokens or planned[0].is_base)
        self.choice = choose(
            self.curve, {planned[0].context_length: self._haystack_size(planned[0]) for planned in can_grow}
        )

    def take(self, choice: Choice) -> list[Cell]:
        """The cells for the choice: those of a shared haystack, or single ones."""
        tokens = choice.length.tokens
        if not self._open[tokens]:
            self._open[tokens] = _in_rounds(self._with_a_new_seed(tokens))
        rounds = self._open[tokens]
        earliest = next(iter(rounds.values()))
        cells = self._in_order(list(takewhile(lambda cell: rounds[cell] == earliest, rounds)), choice)
        haystack = self._plan.shared.of(cells[0])
        if haystack is None or len(haystack.problems) == 1:
            return cells[: choice.cells]
        if self._haystack_size(cells[0]) == 1:
            for cell in haystack.problems:
                rounds.pop(cell, None)
            return cells[:1]
        return [cell for cell in haystack.problems if cell in rounds]

    def _haystack_size(self, cell: Cell) -> int:
        """How many questions to ask over the cell's haystack. With no cache, one for each says most for its price."""
        haystack, tokens = self._plan.shared.of(cell), cell.context_length
        has_planned = any(not self._plan.is_added(other) for other in self._open[tokens])
        if haystack is None or (tokens and not has_planned and self._server.shows_cache_hits is False):
            return 1
        return len(haystack.problems)

    def _with_a_new_seed(self, tokens: int) -> list[Cell]:
        planned, used = self._planned[tokens], {cell.seed for cell in self._rows[tokens]}
        seed = next(
            seed for seed in count() if seed not in used and self._plan.is_added(replace(planned[0], seed=seed))
        )
        return list(dict.fromkeys(replace(cell, seed=seed) for cell in planned))

    def _in_order(self, cells: list[Cell], choice: Choice) -> list[Cell]:
        """Shuffles cells for `settle`. `bisect` ends sooner with the depths that missed elsewhere, then the middle."""
        if self.curve.is_sequential:
            return Rng("settle", cells[0]).shuffled(cells)
        lengths = list(zip(self.curve.tested, self.curve.outcomes, strict=True))
        misses = Counter(depth for length, _ in lengths for depth in length.missed_depths)
        # A depth that misses even where the length passes does not show where the limit is.
        passed = (length for length, outcome in lengths if outcome == "pass" and choice.is_first_look)
        harmless = {depth for length in passed for depth in length.missed_depths}

        def rank(cell: Cell) -> tuple[bool, int, float]:
            return cell.depth_percent in harmless, -misses[cell.depth_percent], abs(cell.depth_percent - 50)

        return sorted(cells, key=rank)


def _in_rounds(cells: Sequence[Cell]) -> dict[Cell, int]:
    """Gives each cell a round. A round holds every depth once, each with another seed or record, for fairness."""
    columns = grouped(sorted(cells, key=lambda cell: cell.depth_percent), lambda cell: cell.depth_percent)
    rounds = {
        cell: (position - shift) % len(column)
        for shift, column in enumerate(columns.values())
        for position, cell in enumerate(column)
    }
    return dict(sorted(rounds.items(), key=lambda pair: pair[1]))
