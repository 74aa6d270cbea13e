"""What the synthetic tasks share: their answers have a known form."""

from dataclasses import replace

from evalscope_niah.grading.grade import Grade
from evalscope_niah.grading.reading import read
from evalscope_niah.grading.values import grade_values
from evalscope_niah.tasks.base import Problem, Task


class SyntheticTask(Task):
    """`Problem.private` is the answer's `Form`.

    No question says how to answer, as such a sentence costs small models right answers (docs/scoring.md).
    """

    version = 3

    def grade(self, problem: Problem, reply: str) -> Grade:
        grade = grade_values(read(reply, problem.question), problem.private, problem.expected)
        return replace(grade, found=[*grade.found] * (len(problem.needles) // len(grade.found)))
