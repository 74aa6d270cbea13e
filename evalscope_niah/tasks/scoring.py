"""A row with the score that its task's rule gives its reply, and the name of its failure."""

import re
from collections.abc import Iterable, Iterator, Sequence

from rapidfuzz.distance import OSA

from evalscope_niah.core.rows import FailureKind, Needle, Row
from evalscope_niah.core.states import State, cut_off
from evalscope_niah.grading import GRADER_VERSION
from evalscope_niah.grading.garbage import is_garbage
from evalscope_niah.grading.grade import Grade
from evalscope_niah.grading.needles import repeats
from evalscope_niah.grading.terms import Text, terms_of
from evalscope_niah.grading.thinking import without_thinking
from evalscope_niah.tasks.base import Problem, Task
from evalscope_niah.tasks.optional import CallsTools, filler_of
from evalscope_niah.text.normalise import canonical, without_digit_groups

# Only a value that nobody would guess proves a leak.
_UNGUESSABLE = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?<![\da-z.])(?!\d*0000)\d{7,}(?![\da-z])")


class SentValues:
    """The codes that a run's prompts have held."""

    def __init__(self, rows: Iterable[Row] = ()) -> None:
        self._values = {value for row in rows for value in _codes(_inserts(row))}

    def add(self, row: Row) -> None:
        self._values.update(_codes(_inserts(row)))

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self._values))

    def among(self, reply: str) -> list[str]:
        return [value for value in _codes([without_digit_groups(reply)]) if value in self._values]

    def foreign_to(self, row: Row) -> list[str]:
        """The sent codes in the row's reply that its own prompt does not hold."""
        own = _codes([row.question, *_inserts(row)])
        return [value for value in self.among(row.response or "") if value not in own]


def scored_by_rule(task: Task, problem: Problem, row: Row, sent: SentValues) -> Row:
    grade = _grade_reply(task, problem, row)
    if not 0 <= grade.score <= 1:
        raise ValueError(f"the task {task.name!r} gave the score {grade.score}, which is not from 0 to 1")
    if grade.is_unparsed_call and not _is_cut(task, problem, row):
        return row.unscored(State.UNPARSED_CALL, "The right call came as text: check the server's tool-call parser.")
    failure = _name_failure(task, problem, row, grade, sent) if grade.score < 1 else None
    if failure == "garbage":
        grade = Grade(0.0, details=grade.details, read_by=grade.read_by)
    elif not grade.answered and _is_cut(task, problem, row):
        return row.unscored(*cut_off(row.cut_by))
    return row.with_(
        state=State.OK,
        reason=None,
        score=grade.score,
        scorer="rule",
        rule_score=grade.score,
        grader_version=GRADER_VERSION,
        read_by=grade.read_by,
        failure=failure,
        needles=marked(row.needles, grade.found, grade.score),
        details={**row.details, **grade.details},
    )


def _grade_reply(task: Task, problem: Problem, row: Row) -> Grade:
    if row.tool_calls and isinstance(task, CallsTools):
        return task.grade_calls(problem, row.tool_calls, row.response or "")
    return task.grade(problem, without_thinking(row.response or "")[0])


def lacks_its_answer(task: Task, problem: Problem, row: Row) -> bool:
    """Whether the reply was cut before it answered. That never depends on whether it is right."""
    if not (row.has_unscored_reply and _is_cut(task, problem, row)):
        return False
    return row.state is not State.UNGRADED or not _grade_reply(task, problem, row).answered


def has_outdated_score(row: Row) -> bool:
    """Whether another version of the rule gave the score. That of a judge or another benchmark stands."""
    return row.is_scored and row.scorer not in ("judge", "benchmark") and row.grader_version != GRADER_VERSION


def _is_cut(task: Task, problem: Problem, row: Row) -> bool:
    """Whether the reply was cut short. Garbage never counts as cut, so that it is scored however it ends."""
    return (row.finish_reason == "length" or row.cut_by is not None) and not _is_garbage(task, problem, row)


def _is_garbage(task: Task, problem: Problem, row: Row) -> bool:
    """Whether the reply is garbage. The prompt's words can only clear it, so they are gathered only for a suspect."""
    reply = row.response or ""
    return is_garbage(reply) and is_garbage(reply, _prompt_text(task, problem, row))


def marked(needles: Sequence[Needle], found: Sequence[bool | None], score: float) -> list[Needle]:
    flags = found if len(found) == len(needles) else [score == 1] * len(needles)
    flags = [None if flag is None else bool(flag) for flag in flags]
    return [needle.model_copy(update={"found": flag}) for needle, flag in zip(needles, flags, strict=True)]


def _name_failure(task: Task, problem: Problem, row: Row, grade: Grade, sent: SentValues) -> FailureKind:
    reply = row.response or ""
    if not grade.score and _is_garbage(task, problem, row):
        return "garbage"
    foreign = sent.among(reply)
    prompt = canonical(_prompt_text(task, problem, row).replace("\n", "|")) if foreign or grade.wrong else ""
    if any(canonical(value) not in prompt for value in foreign):
        return "leak"
    # A needle with no answers stands for the numbers in it.
    numbers = [term.text for text in problem.expected if problem.free_text for term in terms_of(text) if term.is_number]
    expected = [canonical(value) for value in (*problem.expected, *numbers)]
    # Choices and labels are short or spelt in many ways, but they can only come from the prompt.
    rivals = [value for value in grade.wrong if problem.layout == "fitted" or canonical(value) in prompt]
    if any(_is_near(value, right) for value in grade.wrong if value not in rivals for right in expected):
        return "near_miss"
    decoys = [text for text in _inserts(row) if not any(needle.strip() in text for needle in problem.needles)]
    misled = problem.free_text and any(repeats(Text(reply), text, problem.question, problem.needles) for text in decoys)
    return "decoy" if rivals or misled else "miss"


def _is_near(value: str, right: str) -> bool:
    return len(right) > 3 and 0 < OSA.distance(canonical(value), right) <= (1 if len(right) < 6 else 2)


def _inserts(row: Row) -> list[str]:
    return [text for _, text in (row.recipe or {}).get("inserts", ())] or [needle.text for needle in row.needles]


def _codes(texts: Iterable[str]) -> list[str]:
    return _UNGUESSABLE.findall("\n".join(texts).lower())


def _prompt_text(task: Task, problem: Problem, row: Row) -> str:
    """All that the task put into the prompt."""
    texts = [f"{text}\n" for text in (problem.question, *_inserts(row), *(decoy.text for decoy in problem.decoys))]
    if problem.filler:
        left = (row.recipe or {}).get("end", 0)
        for piece in filler_of(task, "chinese" if row.subset == "chinese" else "english", problem.filler):
            if left <= 0:
                break
            texts.append(piece[:left])
            left -= len(piece)
    return "".join(texts)
