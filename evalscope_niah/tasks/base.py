"""What a task is: a name, its arguments, `make` and `grade`. What it may do besides is in optional.py."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, PrivateAttr

from evalscope_niah.core.cell import Cell, Language
from evalscope_niah.core.errors import InputError
from evalscope_niah.core.messages import Message, Tool
from evalscope_niah.core.notices import Notice
from evalscope_niah.core.randomness import Rng
from evalscope_niah.core.sources import ResolvedSource, ResolvedSources
from evalscope_niah.grading.free_text import grade_text
from evalscope_niah.grading.grade import Grade
from evalscope_niah.grading.reading import read
from evalscope_niah.settings.values import path_as_text

Layout = Literal["prose", "lines", "documents", "fitted", "bare"]
DOCUMENT_BREAK = "\n\n---\n\n"
BASE_POSED_AT = 1000
"""A base's problem is the one that the task would pose at this length. It is then asked with no haystack."""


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
    """A small JSON value for `HasFiller.filler`, whose text then replaces the haystack."""
    layout: Layout = "prose"
    """
    prose: running text. lines: one item a line; inserts go between lines and get their own line end.
    documents: texts that each end in DOCUMENT_BREAK. fitted: `Fitted.fit` picks whole items.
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
    shared_text: "SharedHaystack | None" = None
    """Set by the run, under `shared_haystack`."""


@dataclass(frozen=True, eq=False)
class SharedHaystack:
    """One haystack that holds the needles and decoys of several cells."""

    number: int
    """Among the haystacks of its subset, task, length and seed."""
    problems: Mapping[Cell, Problem]


PathAsText = BeforeValidator(path_as_text)
"""For an argument that may be given as a `Path`."""


class TaskArgs(BaseModel):
    """Base of a task's `task_args`. Give each field a default and a description."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    _sources: ResolvedSources = PrivateAttr(default_factory=ResolvedSources)

    def resolved_source(self, name: str) -> ResolvedSource:
        """What the run has recorded of one of the task's files, for its reader to use and fill in."""
        return self._sources.of(name)


class Task:
    """Turns a cell into a problem, and grades replies. One instance serves a run, from several threads."""

    name: ClassVar[str]
    Args: ClassVar[type[TaskArgs]] = TaskArgs

    # Most tasks keep these defaults.
    skill: ClassVar[str] = "retrieval"
    """The summary groups tasks by it."""
    version: int = 1
    """Raise it when the prompts change."""
    haystack: ClassVar[str | None] = None
    """A source such as "noise" that replaces `haystack: auto`."""
    uses_depth: bool = True
    """False where depth means nothing: depths are then repeats, and the picture is a curve."""
    shares_haystack: bool = False
    """Whether a question still has one answer when other cells' needles are in the haystack."""
    most_shared: int = 100
    """How many cells one haystack may serve."""
    has_base: bool | None = None
    """Whether its needles and decoys alone can be asked. None: yes, unless it has records, controls or a filler."""

    # For a task with records of its own.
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
    data_argument: ClassVar[str | None] = None
    """The argument that names the data, which may move: `reconstruct --corpus` replaces it."""
    notes: Sequence[str | Notice] = ()
    """Warnings about the data, logged once and kept in the summary."""

    def __init__(self, args: Any) -> None:
        """Read and check the task's data here, and raise `InputError` for a fault."""
        self.args = args

    def make(self, cell: Cell, rng: Rng) -> Problem:
        """Draw every value from `rng`, which is seeded by the cell. Must be quick: it runs more than once."""
        raise NotImplementedError

    def grade(self, problem: Problem, reply: str) -> Grade:
        """By default, the share of `expected` that the reply gives. `reply` holds no thinking."""
        check_problem(self, problem)
        grade = grade_text(read(reply, problem.question), problem.question, [[text] for text in problem.expected])
        return grade if len(grade.found) == len(problem.needles) else replace(grade, found=())

    def make_shared(self, cells: Sequence[Cell], rng: Rng) -> Sequence[Problem]:
        """With `shares_haystack`: the problems of one haystack. Override it to draw their values together."""
        problems = [self.make(cell, rng) for cell in cells]
        if len(cells) == 1:
            return problems
        return [replace(problem, chance=(problem.chance or 1) / len(cells)) for problem in problems]


def make_problem(task: Task, cell: Cell) -> Problem:
    place = (cell.subset, cell.task, cell.context_length, float(cell.depth_percent))
    return task.make(as_posed(cell), Rng(*place, cell.seed, cell.item))


def as_posed(cell: Cell) -> Cell:
    """The cell as its task sees it: that of a base looks like one of the grid."""
    return replace(cell, context_length=BASE_POSED_AT, variant=None) if cell.is_base else cell


def check_problem(task: Task, problem: Problem) -> None:
    if not problem.expected and type(task).grade is Task.grade:
        raise InputError(f"task: {task.name} gave a Problem with no `expected`. Fill that in, or override `grade`.")
