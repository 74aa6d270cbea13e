"""Multi-hop: a value that is handed from variable to variable."""

from itertools import pairwise
from typing import ClassVar

from pydantic import Field

from evalscope_niah.core.cell import Cell
from evalscope_niah.core.randomness import Rng
from evalscope_niah.grading.values import Form, one_of, whole
from evalscope_niah.tasks.base import Problem, TaskArgs
from evalscope_niah.tasks.synthetic.base import SyntheticTask
from evalscope_niah.tasks.synthetic.placing import scattered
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

    def draw(self, cell: Cell, rng: Rng) -> Problem:
        args, language = self.args, cell.subset
        size, chains = args.hops + 1, args.decoy_chains + 1
        values = distinct(lambda: draw_value(args.value_type, language, rng), chains)
        names = distinct(lambda: "".join(rng.sample(_LETTERS, _NAME_LENGTH)), size * chains)
        needles, *others = (
            [
                _ASSIGNMENT[language].format(name, source)
                for source, name in pairwise([value, *names[index * size : (index + 1) * size]])
            ]
            for index, value in enumerate(values)
        )
        name = whole(f"[{_LETTERS.lower()}]{{{_NAME_LENGTH}}}")
        return Problem(
            question=_QUESTION[language].format(values[0]),
            needles=needles,
            expected=names[:size],
            decoys=[decoy for chain in others for decoy in scattered(chain, rng)],
            chance=1 / chains if others else 0.0,
            private=Form(name, size, one_of(values[:1]), value_pattern(args.value_type, language)),
        )
