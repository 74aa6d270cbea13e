"""Which cells share a haystack: all those of a length and seed, or as many as keep their exact depths in one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import permutations

from evalscope_niah.core.cell import BASE_DEPTHS, Cell
from evalscope_niah.core.randomness import Rng
from evalscope_niah.prompts.builder import PromptBuilder, PromptOptions
from evalscope_niah.prompts.placement import among_others, needles_of
from evalscope_niah.prompts.tokens.tokenizer import Tokenizer
from evalscope_niah.tasks.base import Problem, SharedHaystack, Task, as_posed, make_problem
from evalscope_niah.text.normalise import count_han

_CHAT_TEMPLATE_TOKENS = 60


class SharedHaystacks:
    """Groups cells by an upper estimate of tokens, so that runs with different tokenizers ask the same questions."""

    def __init__(
        self, tasks: Mapping[str, Task], depths: Mapping[str, Sequence[float]], options: PromptOptions, reserve: int
    ) -> None:
        """Only the tasks in `depths` share haystacks."""
        self._tasks, self._depths, self._reserve = tasks, depths, reserve
        self._frames = PromptBuilder(Tokenizer(), tasks, {}, options)
        self._haystacks = lru_cache(maxsize=4096)(self._draw)

    def problem(self, cell: Cell) -> Problem:
        shared = self.of(cell)
        if shared is None:
            return make_problem(self._tasks[cell.task], cell)
        return replace(shared.problems[replace(cell, repeat=0)], shared_text=shared)

    def of(self, cell: Cell) -> SharedHaystack | None:
        return self._family(cell).get(replace(cell, repeat=0) if cell.repeat else cell)

    def is_split(self, cell: Cell) -> bool:
        return len(set(self._family(cell).values())) > 1

    def _family(self, cell: Cell) -> dict[Cell, SharedHaystack]:
        """The cells that one haystack would serve if it could."""
        if cell.task not in self._depths:
            return {}
        if cell.is_base:
            return self._haystacks(replace(cell, depth_percent=0, repeat=0), 0)
        if cell.variant or not cell.context_length:
            return {}
        family = 0
        if self._tasks[cell.task].items:
            step, period = self._rotation(cell.task)
            family = ((cell.item or 0) - self._depths[cell.task].index(cell.depth_percent) * step) % period
        return self._haystacks(Cell(cell.subset, cell.task, cell.context_length, 0, cell.seed), family)

    def _rotation(self, task: str) -> tuple[int, int]:
        """From one depth of a haystack to the next, the record moves on by a step, within a period.

        Neighbours in a file often share a context, and the step keeps them apart.
        """
        items, depths = self._tasks[task].items or 1, len(self._depths[task])
        return max(1, items // depths), max(items, depths)

    def _draw(self, place: Cell, family: int) -> dict[Cell, SharedHaystack]:
        task, depths = self._tasks[place.task], self._depths[place.task]
        cells = [replace(place, depth_percent=depth) for depth in (BASE_DEPTHS if place.is_base else depths)]
        if items := task.items:
            step, period = self._rotation(place.task)
            cells = [replace(cell, item=(family + index * step) % period) for index, cell in enumerate(cells)]
            cells = [cell for cell in cells if (cell.item or 0) < items]
        # A base's groups hold as many needles as the grid's, so that it is no easier or harder.
        parts = -(-len(cells) // min(task.most_shared, len(depths)))
        while True:
            haystacks = []
            for part in range(parts):
                own, number = cells[part::parts], family * len(depths) + part
                rng = Rng("shared", place.subset, place.task, place.context_length, place.seed, number)
                problems = task.make_shared(list(map(as_posed, own)), rng)
                haystacks.append(SharedHaystack(number, dict(zip(own, problems, strict=True))))
                if len(own) > 1 and not (_is_unambiguous(haystacks[-1]) and self._has_room(haystacks[-1])):
                    break
            else:
                return {cell: shared for shared in haystacks for cell in shared.problems}
            parts = min(len(cells), parts + 1 + parts // 4)

    def _has_room(self, shared: SharedHaystack) -> bool:
        needles = [needle for cell, problem in shared.problems.items() for needle in needles_of(cell, problem)]
        frames = {cell: _at_most("".join(self._frames.frame(cell, own))) for cell, own in shared.problems.items()}
        cell, longest = next(iter(shared.problems)), max(frames.values())
        room = as_posed(cell).context_length - self._reserve - _CHAT_TEMPLATE_TOKENS - longest
        room -= sum(_at_most(needle.text) for needle in needles)
        decoys = sum(_at_most(decoy) for decoy, _ in self._frames.decoys(shared.problems))
        spare = {cell: longest - tokens for cell, tokens in frames.items()}
        return room > decoys and among_others(needles, _at_most, room, spare)[1]


def _is_unambiguous(shared: SharedHaystack) -> bool:
    """Whether the questions differ, no needle stands twice, and all else of the problems is the same."""
    return all(
        one.question != other.question
        and (one.layout, one.filler, one.earlier_turns) == (other.layout, other.filler, other.earlier_turns)
        and one.layout in ("prose", "lines")
        and not any(needle.strip() in theirs for needle in one.needles for theirs in other.needles)
        for one, other in permutations(shared.problems.values(), 2)
    )


@lru_cache(maxsize=4096)
def _at_most(text: str) -> int:
    """An upper estimate of its tokens. Small vocabularies take two for a Chinese character."""
    return round(1.2 * Tokenizer().count(text)) + count_han(text)
