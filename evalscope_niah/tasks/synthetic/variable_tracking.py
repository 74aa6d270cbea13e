"""Multi-hop: a value that is handed from variable to variable."""

from collections.abc import Sequence
from itertools import pairwise
from typing import ClassVar

from pydantic import Field

from evalscope_niah.core.cell import Cell
from evalscope_niah.core.randomness import Rng
from evalscope_niah.grading.values import AnswerPattern, one_of, whole
from evalscope_niah.tasks.base import Problem, TaskArgs
from evalscope_niah.tasks.synthetic.base import SyntheticTask, scattered
from evalscope_niah.tasks.synthetic.vocabulary import ValueType, distinct, draw_value, value_pattern

_ASSIGNMENT = {"english": "Let {} = {}.", "chinese": "令 {} = {}。"}
_QUESTION = {
    "english": "Which variables end up with the value {}, directly or through other variables? Name all of them.",
    "chinese": "哪些变量的值最终等于 {}？请全部列出，包括间接赋值的。",
}
# Without vowels, no name is a word that a reply might use.
_LETTERS = "BCDFGHJKLMNPQRSTVWXZ"
_NAME_LENGTH = 5


class VariableTrackingArgs(TaskArgs):
    hops: int = Field(4, ge=1, le=50, description="Times that the value is handed on. One more variable holds it.")
    decoy_chains: int = Field(3, ge=0, le=20, description="Chains that hand on other values.")
    value_type: ValueType = Field("number", description="Values are 7-digit numbers, two-part words or UUIDs.")


class VariableTrackingTask(SyntheticTask):
    """Name every variable that ends up with a value, among decoy chains."""

    name = "variable_tracking"
    skill = "multi-hop"
    Args: ClassVar[type[TaskArgs]] = VariableTrackingArgs
    args: VariableTrackingArgs
    shares_haystack = True

    def make(self, cell: Cell, rng: Rng) -> Problem:
        return self.make_shared([cell], rng)[0]

    def make_shared(self, cells: Sequence[Cell], rng: Rng) -> Sequence[Problem]:
        args, language = self.args, cells[0].subset
        size, count = args.hops + 1, max(len(cells), args.decoy_chains + 1)
        values = distinct(lambda: draw_value(args.value_type, language, rng), count)
        drawn = distinct(lambda: "".join(rng.sample(_LETTERS, _NAME_LENGTH)), size * count)
        names = [drawn[start : start + size] for start in range(0, len(drawn), size)]
        chains = [
            [_ASSIGNMENT[language].format(name, source) for source, name in pairwise([value, *chain])]
            for value, chain in zip(values, names, strict=True)
        ]
        decoys = [decoy for chain in chains[len(cells) :] for decoy in scattered(chain, rng)]
        name = whole(f"[{_LETTERS.lower()}]{{{_NAME_LENGTH}}}")
        return [
            Problem(
                question=_QUESTION[language].format(value),
                needles=chains[number],
                expected=names[number],
                decoys=() if number else decoys,
                chance=1 / count if count > 1 else 0.0,
                private=AnswerPattern(name, size, one_of([value]), value_pattern(args.value_type, language)),
            )
            for number, value in enumerate(values[: len(cells)])
        ]
