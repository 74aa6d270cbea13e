"""The classic task: sentences hidden in the haystack, and one question about them."""

from collections.abc import Iterator

from pydantic import Field

from evalscope_niah.core.cell import LANGUAGES, Cell, Language
from evalscope_niah.core.errors import InputError
from evalscope_niah.core.notices import Notice
from evalscope_niah.core.randomness import Rng
from evalscope_niah.grading import rule
from evalscope_niah.tasks.base import Grade, Problem, Task, TaskArgs

DEFAULT_NEEDLES: dict[Language, str] = {
    "english": "\nThe best thing to do in San Francisco is eat a sandwich and sit in Dolores Park on a sunny day.\n",
    "chinese": "\n在苏州最值得做的事是去白塔公园放风筝。\n",
}
DEFAULT_QUESTIONS: dict[Language, str] = {
    "english": "What is the best thing to do in San Francisco?",
    "chinese": "在苏州最值得做的事是什么？",
}
# Working out a Chinese needle's answer loads a dictionary, which the default needle need not wait for.
_LANDMARKS = {DEFAULT_NEEDLES["english"].strip(): ["Dolores Park"], DEFAULT_NEEDLES["chinese"].strip(): ["白塔公园"]}


class NeedleArgs(TaskArgs):
    """Filled from the top-level settings of the same names. A subset that is absent takes the defaults."""

    needles: dict[str, list[str]] = Field(default_factory=dict, description="Per subset, the texts to hide.")
    retrieval_question: dict[str, str] = Field(default_factory=dict, description="Per subset, the question.")
    answers: dict[str, list[list[str]]] = Field(
        default_factory=dict, description="Per subset and needle, the alternatives that count as finding it."
    )


class NeedleTask(Task):
    """Find your own one or many needles."""

    name = "needle"
    Args = NeedleArgs
    top_level_settings = ("needles", "retrieval_question", "answers")
    fixed_needles = True

    def __init__(self, args: NeedleArgs) -> None:
        super().__init__(args)
        self._problems = {subset: _problem(args, subset) for subset in LANGUAGES}
        self.notes = [
            Notice(code="unsound_needle", text=text, subset=subset)
            for subset in LANGUAGES
            for text in _doubts(self._problems[subset], subset)
        ]

    def make(self, cell: Cell, rng: Rng) -> Problem:
        return self._problems[cell.subset]

    def grade(self, problem: Problem, reply: str) -> Grade:
        answers = [reference[1:] for reference in problem.references]
        found = rule.finds(reply, problem.needles, problem.question, answers)
        return Grade(sum(found) / len(found), found)

    def check_haystack(self, problem: Problem, subset: Language, text: str) -> Iterator[Notice]:
        for needle, *answers in problem.references:
            if phrase := rule.answer_occurs_in(text, needle, problem.question, answers or _LANDMARKS.get(needle, [])):
                yield Notice(
                    code="answer_in_haystack",
                    subset=subset,
                    text=f"The answer {phrase!r} already occurs in the {subset} haystack, so a model can score "
                    "without finding the needle.",
                )


def _problem(args: NeedleArgs, subset: Language) -> Problem:
    needles = args.needles.get(subset) or [DEFAULT_NEEDLES[subset]]
    answers = args.answers.get(subset) or [[] for _ in needles]
    if len(answers) != len(needles):
        raise InputError(
            f"answers has {len(answers)} entries, but the {subset} subset has {len(needles)} needle(s). Give one "
            "entry per needle, and a needle's alternatives as an inner list: [['7421', 'seven four two one']]."
        )
    pairs = list(zip(needles, answers, strict=True))
    return Problem(
        question=args.retrieval_question.get(subset) or DEFAULT_QUESTIONS[subset],
        needles=needles,
        expected=[given[0] if given else needle.strip() for needle, given in pairs],
        free_text=True,
        references=[[needle.strip(), *given] for needle, given in pairs],
    )


def _doubts(problem: Problem, subset: Language) -> list[str]:
    """Why the scores of this needle and question would mean little."""
    own_needles = any(needle.strip() != DEFAULT_NEEDLES[subset].strip() for needle in problem.needles)
    has_default = any(needle.strip() == DEFAULT_NEEDLES[subset].strip() for needle in problem.needles)
    city = "San Francisco" if subset == "english" else "苏州"
    doubts = []
    if problem.question == DEFAULT_QUESTIONS[subset]:
        if not has_default and not any(rule.states(needle, city) for needle in problem.needles):
            doubts.append(
                f"The {subset} subset has your needles but the default question, {problem.question!r}. "
                "Set retrieval_question."
            )
    elif not own_needles and not rule.states(problem.question, city):
        doubts.append(f"The {subset} subset has your question but the default needle, about {city}. Set needles.")
    for needle, *answers in problem.references:
        if answers and not any(rule.gives(needle, [answer]) or rule.states(needle, answer) for answer in answers):
            doubts.append(f"The {subset} subset's needle {needle[:80]!r} holds none of its answers, {answers}.")
        if (own_needles or answers) and (given_away := rule.given_away(problem.question, needle, answers)):
            doubts.append(
                f"The question already holds the answer {given_away!r}, so a model can score without reading."
            )
    return doubts
