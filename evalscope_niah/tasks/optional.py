"""What a task may do beyond `make` and `grade`. It need only define the methods, and inherits from none of these."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol, runtime_checkable

from evalscope_niah.core.cell import Cell, Language
from evalscope_niah.core.errors import InputError
from evalscope_niah.core.messages import ToolCall
from evalscope_niah.core.models import Insights
from evalscope_niah.core.notices import Notice
from evalscope_niah.core.rows import Row
from evalscope_niah.grading.grade import Grade
from evalscope_niah.tasks.base import Problem, Task


@runtime_checkable
class HasFiller(Protocol):
    """It writes its own haystack."""

    def filler(self, language: Language, spec: dict[str, Any]) -> Iterator[str]:
        """The text that `Problem.filler` stands for. It is endless unless fitted.

        It must be a pure function of its input, in every later version of the task too, since recipes depend on it.
        """


@runtime_checkable
class Fitted(HasFiller, Protocol):
    """It fills a prompt with whole items."""

    def fit(
        self, cell: Cell, problem: Problem, budget: int, count: Callable[[str], int]
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """A filler spec of about `budget` tokens at most, and details for the row."""


@runtime_checkable
class ChoosesDepths(Protocol):
    def depths(self, grid: Sequence[float], chosen_by_user: bool) -> Sequence[float]:
        """The depths that this task runs at. Called once, before `uses_depth` is read."""


@runtime_checkable
class ReadsData(Protocol):
    def portable_args(self, folder: Path) -> dict[str, Any]:
        """Small JSON arguments that make this task again from any folder. Inline data is saved under `folder`."""


@runtime_checkable
class ChecksScorer(Protocol):
    def check_scorer(self, scorer: str) -> None:
        """Raises `InputError` if the data cannot be graded by this scorer: "rule", "judge" or "semantic"."""


@runtime_checkable
class CallsTools(Protocol):
    """Its answer is a tool call, so a server that ignores tools leaves the model no way to answer."""

    def grade_calls(self, problem: Problem, calls: Sequence[ToolCall], reply: str) -> Grade:
        """`reply` is the reply's text, followed by the calls written out."""


@runtime_checkable
class FixedNeedles(Protocol):
    """All cells of a subset have the same needles and question, which a model or the haystack may know already."""

    def counts_as_found(self, subset: Language) -> list[str]:
        """What the rule will credit. It is shown before the first request."""

    def check_haystack(self, problem: Problem, subset: Language, text: str) -> Iterator[Notice]:
        """Warns where the haystack's own text would spoil the test."""


@runtime_checkable
class PosesFromRow(Protocol):
    """A stored row is enough to grade its reply again, where the task's data would not be."""

    def stored_problem(self, row: Row) -> Problem: ...


@runtime_checkable
class HasInsights(Protocol):
    @staticmethod
    def insights(rows: Sequence[Row]) -> Insights:
        """A built-in task's own figures for the summary, from the rows of one subset."""


class Explanation(NamedTuple):
    expected: str
    reason: str | None = None
    """Why the reply is wrong, in words."""
    diff: str | None = None


@runtime_checkable
class Explains(Protocol):
    @staticmethod
    def explain(row: Row) -> Explanation:
        """For a built-in task's cell on the page, where `expected` beside the reply would not show what went wrong."""


def filler_of(task: Task, language: Language, spec: dict[str, Any]) -> Iterator[str]:
    if not isinstance(task, HasFiller):
        raise InputError(f"task: {task.name} gave a Problem with a `filler`, so it needs a method of that name.")
    return task.filler(language, spec)


def has_base(task: Task) -> bool:
    if task.items or task.controls:
        return False
    return not isinstance(task, HasFiller) if task.has_base is None else task.has_base
