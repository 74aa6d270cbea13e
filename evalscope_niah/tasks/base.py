"""What a task is. A user's own task subclasses `Task` and writes `make`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict

from evalscope_niah.core.cell import Cell, Language
from evalscope_niah.core.errors import InputError
from evalscope_niah.core.messages import Message, Tool, ToolCall
from evalscope_niah.core.models import Insights
from evalscope_niah.core.notices import Notice
from evalscope_niah.core.randomness import Rng
from evalscope_niah.core.rows import Row
from evalscope_niah.grading.free_text import grade_text
from evalscope_niah.grading.grade import Grade
from evalscope_niah.grading.reading import read
from evalscope_niah.settings.values import path_as_text

Layout = Literal["prose", "lines", "documents", "fitted", "bare"]
DOCUMENT_BREAK = "\n\n---\n\n"


@dataclass(frozen=True)
class Decoy:
    """Text that is inserted whole like a needle, but counts as haystack."""

    text: str
    depth_percent: float


@dataclass(frozen=True)
class Problem:
    """One cell's content, before it is sized."""

    question: str
    needles: Sequence[str]
    expected: Sequence[str]
    """A reply that states just these scores 1."""
    depths: Sequence[float] | None = None
    """Ascending depths of the needles, in place of the even spread from the cell's depth."""
    decoys: Sequence[Decoy] = ()
    filler: dict[str, Any] | None = None
    """A small JSON value for `Task.filler`, whose text then replaces the haystack."""
    layout: Layout = "prose"
    """
    prose: running text. lines: one item a line; inserts go between lines and get their own line end.
    documents: texts that each end in DOCUMENT_BREAK. fitted: `Task.fit` picks whole items.
    bare: the needles alone, with no haystack and no length.
    """
    template: str | None = None
    """Replaces the default prompt template, but not the user's."""
    free_text: bool = False
    """Whether a judge or embeddings may grade the reply in place of `Task.grade`."""
    references: Sequence[Sequence[str]] = ()
    """For free text: per fact that is graded, its accepted answers. Empty where only a judge can grade."""
    chance: float | None = None
    """The score of a blind guess among the candidates."""
    details: dict[str, Any] = field(default_factory=dict)
    """Small JSON values that are copied into the cell's row."""
    private: Any = None
    """Whatever `Task.grade` needs. Never stored."""
    earlier_turns: Sequence[Message] = ()
    """Between the system prompt and the user message that holds the haystack."""
    later_turns: Sequence[Message] = ()
    tools: Sequence[Tool] = ()
    in_turns: bool = False
    """Whether its template, needles and decoys hold `turn` marks, which cut the text into messages."""
    system: str | None = None
    """Replaces the default system prompt, but not the user's."""
    shared_text: "SharedText | None" = None
    """Set by the run, under `shared_haystack`."""


@dataclass(frozen=True, eq=False)
class SharedText:
    """One haystack that holds the needles and decoys of several cells."""

    number: int
    """Among the texts of its subset, task, length and seed."""
    problems: Mapping[Cell, Problem]


PathAsText = BeforeValidator(path_as_text)
"""For an argument that may be given as a `Path`."""


class TaskArgs(BaseModel):
    """Base of a task's `task_args`. Give each field a default and a description."""

    model_config = ConfigDict(extra="forbid", frozen=True)


class Task:
    """Turns a cell into a problem, and grades replies. One instance serves a run, from several threads."""

    name: ClassVar[str]
    skill: ClassVar[str] = "retrieval"
    version: int = 1
    """Raise it when the prompts change. `filler` must keep serving the specs of older versions."""
    haystack: ClassVar[str | None] = None
    """A source such as "noise" that replaces `haystack: auto`."""
    data_argument: ClassVar[str | None] = None
    """The argument that names the file which `filler` reads, so that `reconstruct --corpus` can move it."""
    Args: ClassVar[type[TaskArgs]] = TaskArgs
    top_level_settings: ClassVar[Sequence[str]] = ()
    """The `extra_params` that fill `Args`, in place of `task_args`."""
    fixed_needles: ClassVar[bool] = False
    """Whether all cells of a subset have the same needles and question."""
    answers_by_tool_call: ClassVar[bool] = False
    """Whether a server that ignores tools leaves the model no way to answer."""
    gains_with_length: ClassVar[bool] = False
    """Whether a short length may fail where a longer one passes, which misleads a search."""

    uses_depth: bool = True
    """False where depth means nothing: depths are then repeats, and the picture is a curve."""
    shares_haystack: bool = False
    """Whether a question still has one answer when other cells' needles are in the text. See `make_shared`."""
    most_shared: int = 100
    """How many cells one text may serve."""
    items: int | None = None
    """How many records or queries are asked at each length and depth."""
    variants: Sequence[str] = ()
    """Further cells beside each one of the grid."""
    controls: Sequence[str] = ()
    """Further cells once per item and seed, with `context_length` 0."""
    language: Language | None = None
    """The language of the task's data: the only subset that runs, unless the user lists subsets."""
    fingerprint: str = ""
    """A digest of the task's data, so that a resume notices a change."""
    notes: Sequence[str | Notice] = ()
    """Warnings about the data, logged once and kept in the summary."""

    def __init__(self, args: Any) -> None:
        """Read and check the task's data here, and raise `InputError` for a fault."""
        self.args = args

    def make(self, cell: Cell, rng: Rng) -> Problem:
        """Draw every value from `rng`, which is seeded by the cell. Must be quick: it runs more than once."""
        raise NotImplementedError

    def make_shared(self, cells: Sequence[Cell], rng: Rng) -> Sequence[Problem]:
        """A problem for each cell, all of which go into one text. Override it to draw their values together."""
        problems = [self.make(cell, rng) for cell in cells]
        if len(cells) == 1:
            return problems
        return [replace(problem, chance=(problem.chance or 1) / len(cells)) for problem in problems]

    def grade(self, problem: Problem, reply: str) -> Grade:
        """By default, the share of `expected` that the reply gives. `reply` holds no thinking."""
        self.check_problem(problem)
        grade = grade_text(read(reply, problem.question), problem.question, [[text] for text in problem.expected])
        return grade if len(grade.found) == len(problem.needles) else replace(grade, found=())

    def grade_calls(self, problem: Problem, calls: Sequence[ToolCall], reply: str) -> Grade:
        """For a reply that calls tools. `reply` is its text, followed by the calls written out."""
        return self.grade(problem, reply)

    def check_problem(self, problem: Problem) -> None:
        if not problem.expected and type(self).grade is Task.grade:
            raise InputError(f"task: {self.name} gave a Problem with no `expected`. Fill that in, or override `grade`.")

    def filler(self, language: Language, spec: dict[str, Any]) -> Iterator[str]:
        """The text that `Problem.filler` stands for, a pure function of its input. Endless unless fitted."""
        raise NotImplementedError

    def fit(
        self, cell: Cell, problem: Problem, budget: int, count: Callable[[str], int]
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """For the fitted layout: a filler spec of about `budget` tokens at most, and details for the row."""
        raise NotImplementedError

    def depths(self, grid: Sequence[float], chosen_by_user: bool) -> Sequence[float]:
        """The depths that this task runs at. Called once, before `uses_depth` is read."""
        return grid

    def check_scorer(self, scorer: str) -> None:
        """Raise `InputError` if the data cannot be graded by this scorer: "rule", "judge" or "semantic"."""

    def counts_as_found(self, subset: Language) -> list[str]:
        """What the rule will credit, where that is not plain. It is shown before the first request."""
        return []

    def check_haystack(self, problem: Problem, subset: Language, text: str) -> Iterator[Notice]:
        """Warns where the haystack's own text would spoil the test. Called only with `fixed_needles`."""
        return iter(())

    def stored_problem(self, row: Row) -> Problem | None:
        """The problem that a stored row answers, or None if this task no longer poses it."""
        if (row.item or 0) >= (self.items or 1):
            return None
        problem = make_problem(self, row.cell)
        posed = problem.question == row.question and list(problem.needles) == [needle.text for needle in row.needles]
        return problem if posed else None

    @staticmethod
    def insights(rows: Sequence[Row]) -> Insights | None:
        """A built-in task's own figures for the summary, from the rows of one subset."""
        return None

    def portable_args(self, folder: Path) -> dict[str, Any]:
        """Small JSON arguments that rebuild this task for `filler` later. Inline data is saved under `folder`."""
        return dict(self.args.model_dump(mode="json"))


def make_problem(task: Task, cell: Cell) -> Problem:
    place = (cell.subset, cell.task, cell.context_length, float(cell.depth_percent))
    return task.make(cell, Rng(*place, cell.seed, cell.item))


def reworded(first: Mapping[str, int], second: Mapping[str, int]) -> str:
    """Of two runs' tasks with their versions, the names of those that both have and word differently."""
    return ", ".join(name for name in first if second.get(name, first[name]) != first[name])
