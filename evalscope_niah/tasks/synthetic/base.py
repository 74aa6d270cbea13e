"""What the synthetic tasks share: they ask for an answer line, and their answers have a known form."""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

from evalscope_niah.core.cell import Cell
from evalscope_niah.core.randomness import Rng
from evalscope_niah.grading.grade import Grade
from evalscope_niah.grading.reading import read
from evalscope_niah.grading.values import grade_values
from evalscope_niah.tasks.base import Problem, Task

# Small models are touchy about this wording: docs/scoring.md has its measurement.
_ANSWER_LINE = {
    "english": '\nGive your final answer on a last line, after "Answer:".',
    "chinese": "请在最后一行以“答案：”开头给出答案。",
}
_ANSWER_LINE_OF_PAIRS = {
    "english": '\nGive your final answer on a last line, after "Answer:", as key: value pairs.',
    "chinese": "请在最后一行以“答案：”开头，按“名称：口令”的格式逐个列出。",
}


class SyntheticTask(Task):
    """`Problem.private` is the answer's `Form`. Version 1 asked for no answer line."""

    version = 2
    oldest_version: ClassVar[int | None] = 1

    def draw(self, cell: Cell, rng: Rng) -> Problem:
        raise NotImplementedError

    def draw_shared(self, cells: Sequence[Cell], rng: Rng) -> Sequence[Problem]:
        """The cells' needles are one another's decoys. Any that are still lacking go with the first problem."""
        raise NotImplementedError

    def make(self, cell: Cell, rng: Rng) -> Problem:
        return self._instructed(self.draw(cell, rng), cell)

    def make_shared(self, cells: Sequence[Cell], rng: Rng) -> Sequence[Problem]:
        return [self._instructed(problem, cells[0]) for problem in self.draw_shared(cells, rng)]

    def _instructed(self, problem: Problem, cell: Cell) -> Problem:
        wording = _ANSWER_LINE_OF_PAIRS if len(problem.details.get("keys", ())) > 1 else _ANSWER_LINE
        return replace(problem, instruction=wording[cell.subset]) if self.version > 1 else problem

    def grade(self, problem: Problem, reply: str) -> Grade:
        grade = grade_values(read(reply, problem.question), problem.private, problem.expected)
        return replace(grade, found=[*grade.found] * (len(problem.needles) // len(grade.found)))
