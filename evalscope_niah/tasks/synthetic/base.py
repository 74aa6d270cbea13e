"""What the synthetic tasks share: answers of a known form, defaults, and the depths of further inserts."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import Any

from pydantic import create_model

from evalscope_niah.core.randomness import Rng
from evalscope_niah.grading.grade import Grade
from evalscope_niah.grading.reading import read
from evalscope_niah.grading.values import grade_values
from evalscope_niah.tasks.base import Decoy, Problem, Task, TaskArgs


class SyntheticTask(Task):
    """`Problem.private` is the answer's `AnswerPattern`.

    No question says how to answer, as such a sentence costs small models right answers (docs/scoring.md).
    """

    version = 3
    has_base = True

    def grade(self, problem: Problem, reply: str) -> Grade:
        grade = grade_values(read(reply, problem.question), problem.private, problem.expected)
        return replace(grade, found=[*grade.found] * (len(problem.needles) // len(grade.found)))


def with_defaults(base: type[TaskArgs], **defaults: object) -> type[TaskArgs]:
    """The same arguments, limits and descriptions, with other defaults."""
    fields: dict[str, Any] = {}
    for name, default in defaults.items():
        field = copy(base.model_fields[name])
        field.default = default
        fields[name] = (field.annotation, field)
    return create_model(base.__name__, __base__=base, **fields)


def spread(count: int, rng: Rng) -> list[float]:
    """Ascending depths over the whole text, one in each of `count` equal stretches."""
    return [round((index + rng.random()) * 100 / count, 2) for index in range(count)]


def scattered(texts: Sequence[str], rng: Rng) -> list[Decoy]:
    """Decoys all over the text, in the given order."""
    return [Decoy(text, depth) for text, depth in zip(texts, spread(len(texts), rng), strict=True)]
