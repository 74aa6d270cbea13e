"""The classic task: sentences hidden in the haystack, and one question about them."""

import re
from collections.abc import Iterator
from itertools import groupby, islice

from pydantic import Field

from evalscope_niah.core.cell import LANGUAGES, Cell, Language
from evalscope_niah.core.errors import InputError
from evalscope_niah.core.notices import Notice
from evalscope_niah.core.randomness import Rng
from evalscope_niah.core.spelling import setting
from evalscope_niah.grading.free_text import grade_text, states
from evalscope_niah.grading.grade import Grade
from evalscope_niah.grading.needles import is_distinctive, own_terms, rival_values
from evalscope_niah.grading.reading import Reading, read
from evalscope_niah.grading.terms import terms_of
from evalscope_niah.tasks.base import Problem, Task, TaskArgs

DEFAULT_NEEDLES: dict[Language, str] = {
    "english": "\nThe best thing to do in San Francisco is eat a sandwich and sit in Dolores Park on a sunny day.\n",
    "chinese": "\n在苏州最值得做的事是去白塔公园放风筝。\n",
}
DEFAULT_QUESTIONS: dict[Language, str] = {
    "english": "What is the best thing to do in San Francisco?",
    "chinese": "在苏州最值得做的事是什么？",
}
DEFAULT_ANSWERS: dict[Language, str] = {"english": "sandwich in Dolores Park", "chinese": "白塔公园 风筝"}
_PLACES_CHECKED = 2000
_FEW_TERMS = 4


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
    has_base = False  # With no haystack, all its cells would be one prompt.

    def __init__(self, args: NeedleArgs) -> None:
        super().__init__(args)
        self._problems = {subset: _problem(args, subset) for subset in LANGUAGES}
        self._answers = {subset: _answers(self._problems[subset], subset) for subset in LANGUAGES}
        self.notes = [
            Notice(code=code, text=text, subset=subset)
            for subset in LANGUAGES
            for code, text in _doubts(self._problems[subset], subset, self._answers[subset])
        ]

    def make(self, cell: Cell, rng: Rng) -> Problem:
        return self._problems[cell.subset]

    def grade(self, problem: Problem, reply: str) -> Grade:
        answers, question = self._answers[problem.private], problem.question
        # A needle may itself list questions, which a reply that quotes it does not make up.
        quoted = any(needle.strip() in reply for needle in problem.needles if re.search("[?？]", needle))
        reading = Reading(reply, [], [], False) if quoted else read(reply, question)
        return grade_text(reading, question, answers, needles=problem.needles)

    def counts_as_found(self, subset: Language) -> list[str]:
        problem, lines = self._problems[subset], []
        for needle, answers in zip(problem.needles, self._answers[subset], strict=True):
            terms = dict.fromkeys(term.text for term in own_terms(needle, problem.question, problem.needles))
            derived = f"of the words {', '.join(terms)}: any name or number, two that stand together, or most of them"
            lines.append(f"the words of {' or '.join(map(repr, answers))}" if answers else derived)
        return lines

    def check_haystack(self, problem: Problem, subset: Language, text: str) -> Iterator[Notice]:
        for needle, answers in zip(problem.needles, self._answers[subset], strict=True):
            for phrase in answers or _candidates(problem, needle):
                if _occurs(phrase, text):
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
        private=subset,
    )


def _answers(problem: Problem, subset: Language) -> list[list[str]]:
    """Per needle, the user's answers, or ours for the default needle and question."""
    default = (DEFAULT_NEEDLES[subset].strip(), DEFAULT_QUESTIONS[subset])
    return [
        [DEFAULT_ANSWERS[subset]] if not given and (needle, problem.question) == default else given
        for needle, *given in problem.references
    ]


def _candidates(problem: Problem, needle: str) -> list[str]:
    """The needle's names and numbers, any of which earns the credit by itself."""
    own = own_terms(needle, problem.question, problem.needles)
    runs = groupby(terms_of(needle), lambda term: term in own and is_distinctive(term) and (term.is_name or term.text))
    return [" ".join(term.text for term in run) for telling, run in runs if telling]


def _occurs(phrase: str, text: str) -> bool:
    lowered = text.lower()
    rarest = min(re.findall(r"[a-z]+|\d+|[^\W\da-z_]+", phrase.lower()), key=lowered.count, default=phrase)
    reach = 2 * len(phrase) + 20
    pattern = rf"(?<![a-z\d]){re.escape(rarest)}(?![a-z\d])" if rarest.isascii() else rarest
    places = islice(re.finditer(pattern, lowered), _PLACES_CHECKED)
    return any(states(text[max(match.start() - reach, 0) : match.end() + reach], phrase) for match in places)


def _doubts(problem: Problem, subset: Language, answers: list[list[str]]) -> Iterator[tuple[str, str]]:
    """Why the scores of this needle and question would mean little, each with its code."""
    is_default = [needle.strip() == DEFAULT_NEEDLES[subset].strip() for needle in problem.needles]
    city, question = "San Francisco" if subset == "english" else "苏州", problem.question
    if question == DEFAULT_QUESTIONS[subset]:
        if not any(states(needle, city) for needle in problem.needles):
            text = (
                f"The {subset} subset has your needles but the default question, {question!r}. "
                f"Give yours with {setting('retrieval_question')}."
            )
            yield "default_question", text
    elif all(is_default) and not states(question, city):
        text = f"The {subset} subset has your question but the default needle, about {city}. Set needles."
        yield "default_needle", text
    needles = [accepted[0] for accepted in problem.references]
    for (needle, *given), own in zip(problem.references, answers, strict=True):
        if given and not grade_text(Reading(needle, [], [], False), "", [given]).score:
            text = f"The {subset} subset's needle {needle[:80]!r} holds none of its answers, {given}."
            yield "answer_not_in_needle", text
        given_away = [answer for answer in given if states(question, answer)]
        if given_away or not (own or own_terms(needle, question)):
            held = given_away[0] if given_away else needle
            text = f"The question already holds the answer {held!r}, so a model can score without reading."
            yield "answer_in_question", text
        elif not own and (rivals := rival_values(needle, question, needles)):
            text = (
                f"The needle {needle[:80]!r} holds both {rivals[0]} and {rivals[1]}, and the rule cannot tell which is "
                f"asked for. Give the right answer with {setting('answers')}, or use a judge."
            )
            yield "rival_values", text
        elif not own and (len(_candidates(problem, needle)) > 1 or len(own_terms(needle, question)) > _FEW_TERMS):
            text = (
                f"The needle {needle[:80]!r} holds several things that would count as found. "
                "Name the right one in answers (--answer), or use a judge."
            )
            yield "several_candidates", text
