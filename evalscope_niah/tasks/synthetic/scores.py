"""From a final answer to a grade."""

from collections.abc import Sequence

from evalscope_niah.tasks.base import Grade, Problem
from evalscope_niah.tasks.synthetic.reading.answer import Answer, read_answer
from evalscope_niah.tasks.synthetic.reading.folding import canonical

_STORED_VALUES = 20


def answer_in(problem: Problem, reply: str) -> Answer:
    """The synthetic tasks keep a `Sought` in `Problem.private`."""
    return read_answer(reply, problem.question, problem.private)


def grade_values(problem: Problem, answer: Answer, disowned: Sequence[str] = ()) -> Grade:
    """The share of the expected values that were given. Each value too many cancels one, so listing all earns 0."""
    expected = [canonical(value) for value in problem.expected]
    found = [value in answer.values and value not in disowned for value in expected]
    surplus = max(0, len(answer.values) - len(expected))
    return Grade(
        max(0, sum(found) - surplus) / len(expected),
        found * (len(problem.needles) // len(found)),
        answered=answer.goes_on
        or (bool(answer.mentions) and max(len(answer.mentions), answer.list_items) >= len(expected)),
        details=stated(answer),
    )


def stated(answer: Answer) -> dict[str, object]:
    """For the row: what the reply was read as."""
    return {"stated": answer.values[:_STORED_VALUES]}
