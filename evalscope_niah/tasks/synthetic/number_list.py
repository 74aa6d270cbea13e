"""One list of numbers and two questions: the first above a bound needs one find, their sum needs them all."""

from collections.abc import Iterator
from typing import Any

from pydantic import Field

from evalscope_niah.core.cell import Cell, Language
from evalscope_niah.core.randomness import Rng
from evalscope_niah.grading.values import AnswerPattern, whole
from evalscope_niah.tasks.base import Problem, TaskArgs
from evalscope_niah.tasks.synthetic.base import SyntheticTask, spread

_ASK_FIRST = {
    "english": "Reading the list from the top, what is the first number that is greater than {}?",
    "chinese": "从上往下看，列表中第一个大于 {} 的数是多少？",
}
_ASK_SUM = {
    "english": "What is the sum of all the numbers in the list that are greater than {}?",
    "chinese": "列表中所有大于 {} 的数之和是多少？",
}
# Three digits keep the arithmetic easy, so that the sum measures reading.
_SMALLEST, _LARGEST = 100, 999
_PLACE_OR_COUNT = r"(?:line|row|position|index|item) #?\d+|第 ?\d+|(?<!\d)\d+ ?(?:numbers|lines|items|entries|个|行)"


class NumberListArgs(TaskArgs):
    count: int = Field(4, ge=2, le=50, description="Numbers in the list that are above the bound.")


class _NumberListTask(SyntheticTask):
    Args = NumberListArgs
    args: NumberListArgs

    def draw_list(self, cell: Cell) -> tuple[int, list[str], dict[str, Any]]:
        """The bound, the numbers above it and the filler. Both tasks get the same at the same place in the grid."""
        rng = Rng("number_list", cell.subset, cell.context_length, float(cell.depth_percent), cell.seed)
        bound = rng.between(600, 900)
        above = rng.sample(range(bound + 1, _LARGEST + 1), self.args.count)
        return bound, [str(number) for number in above], {"seed": rng.below(2**32), "bound": bound}

    def filler(self, language: Language, spec: dict[str, Any]) -> Iterator[str]:
        rng = Rng("number_list", spec["seed"])
        while True:
            yield f"{rng.between(_SMALLEST, spec['bound'] - 1)}\n"


class FirstAboveTask(_NumberListTask):
    """Give the first number above a bound in a long list."""

    name = "first_above"

    def make(self, cell: Cell, rng: Rng) -> Problem:
        bound, above, filler = self.draw_list(cell)
        topic = whole(f"{bound}|first") + "|第一个|首个|最先"
        return Problem(
            question=_ASK_FIRST[cell.subset].format(bound),
            # The later ones are needles too, since only needles are sure to keep their order.
            needles=above,
            expected=above[:1],
            filler=filler,
            layout="lines",
            chance=1 / len(above),
            private=AnswerPattern(whole(r"\d{3,}(?:\.0+)?"), topic=topic, given=_PLACE_OR_COUNT),
        )


class SumAboveTask(_NumberListTask):
    """Sum the few numbers above a bound, which are spread over a long list."""

    name = "sum_above"
    skill = "global"
    uses_depth = False

    def make(self, cell: Cell, rng: Rng) -> Problem:
        bound, above, filler = self.draw_list(cell)
        # Any sum has four digits or more, unlike the list's numbers. One that is added to is not the last.
        total = r"(?<!\+)(?<!\+ )" + whole(r"\d{4,}(?:\.0+)?") + r"(?! ?\+)"
        return Problem(
            question=_ASK_SUM[cell.subset].format(bound),
            needles=above,
            expected=[str(sum(map(int, above)))],
            depths=spread(len(above), rng),
            filler=filler,
            layout="lines",
            chance=0.0,
            details={"bound": bound},
            private=AnswerPattern(
                total, topic=whole("sum|total") + "|总和|之和|合计|总计", given=_PLACE_OR_COUNT, stepwise=True
            ),
        )
