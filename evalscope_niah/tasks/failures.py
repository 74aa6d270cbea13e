"""Names the way in which a reply failed."""

import re
from collections.abc import Iterable

from rapidfuzz.distance import OSA

from evalscope_niah.core.rows import FailureKind, Row
from evalscope_niah.grading.garbage import is_garbage
from evalscope_niah.grading.grade import Grade
from evalscope_niah.grading.needles import repeats
from evalscope_niah.grading.terms import Text, terms_of
from evalscope_niah.tasks.base import Problem, Task
from evalscope_niah.text.normalise import canonical, without_digit_groups

# Only a value that nobody would guess proves a leak.
_UNGUESSABLE = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?<![\da-z.])(?!\d*0000)\d{7,}(?![\da-z])")


class SentValues:
    """The codes that a run's prompts have held."""

    def __init__(self, rows: Iterable[Row] = ()) -> None:
        self._values = {value for row in rows for value in _codes(_inserts(row))}

    def add(self, row: Row) -> None:
        self._values.update(_codes(_inserts(row)))

    def among(self, reply: str) -> list[str]:
        return [value for value in _codes([without_digit_groups(reply)]) if value in self._values]

    def foreign_to(self, row: Row) -> list[str]:
        """Those in its reply that none of its own inserts holds."""
        own = _codes([row.question, *_inserts(row)])
        return [value for value in self.among(row.response or "") if value not in own]


def name_failure(task: Task, problem: Problem, row: Row, grade: Grade, sent: SentValues) -> FailureKind:
    reply = row.response or ""
    if not grade.score and is_garbage(reply):
        return "garbage"
    foreign = sent.among(reply)
    prompt = _prompt_text(task, problem, row) if foreign or grade.wrong else ""
    if any(canonical(value) not in prompt for value in foreign):
        return "leak"
    # A needle with no answers stands for the numbers in it.
    numbers = [term.text for text in problem.expected if problem.free_text for term in terms_of(text) if term.is_number]
    expected = [canonical(value) for value in (*problem.expected, *numbers)]
    # Choices and labels are short or spelt in many ways, but they can only come from the prompt.
    rivals = [value for value in grade.wrong if problem.layout == "fitted" or canonical(value) in prompt]
    if any(_is_near(value, right) for value in grade.wrong if value not in rivals for right in expected):
        return "near_miss"
    distractors = [text for text in _inserts(row) if not any(needle.strip() in text for needle in problem.needles)]
    misled = problem.free_text and any(
        repeats(Text(reply), text, problem.question, problem.needles) for text in distractors
    )
    return "decoy" if rivals or misled else "miss"


def _is_near(value: str, right: str) -> bool:
    return len(right) > 3 and 0 < OSA.distance(canonical(value), right) <= (1 if len(right) < 6 else 2)


def _inserts(row: Row) -> list[str]:
    return [text for _, text in (row.recipe or {}).get("inserts", ())] or [needle.text for needle in row.needles]


def _codes(texts: Iterable[str]) -> list[str]:
    return _UNGUESSABLE.findall("\n".join(texts).lower())


def _prompt_text(task: Task, problem: Problem, row: Row) -> str:
    """All that the task put into the prompt, in the spelling of values."""
    texts = [problem.question, *_inserts(row), *(decoy.text for decoy in problem.decoys)]
    if problem.filler:
        left = (row.recipe or {}).get("end", 0)
        for piece in task.filler("chinese" if row.subset == "chinese" else "english", problem.filler):
            if left <= 0:
                break
            texts.append(piece[:left])
            left -= len(piece)
    return canonical("".join(texts).replace("\n", "|"))
