"""`task: cases`: how each of the user's questions is asked and graded."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from statistics import median
from string import ascii_uppercase
from typing import Any

from evalscope_niah.core.cell import CONTEXT_ONLY, NO_CONTEXT, Cell, Language
from evalscope_niah.core.errors import InputError
from evalscope_niah.core.randomness import Rng
from evalscope_niah.grading.free_text import grade_text
from evalscope_niah.grading.grade import Grade
from evalscope_niah.grading.reading import read
from evalscope_niah.grading.values import choice_form, grade_values
from evalscope_niah.sources.tables.reading import Source, digest, portable
from evalscope_niah.tasks.base import DOCUMENT_BREAK, Layout, Problem, Task
from evalscope_niah.tasks.cases.insights import case_insights
from evalscope_niah.tasks.cases.records import Case, CasesArgs, read_cases, read_questions
from evalscope_niah.text.normalise import language_of
from evalscope_niah.text.templates import TEMPLATES, WITHOUT_TEXT

_CITES_OTHER_CHOICES = re.compile(
    r"(?i:of the above|of these)|\b[A-H],? (?:and|or|&) [A-H]\b|以上|上述|[A-H][和与或、][A-H]"
)
_MANY_RECORDS = 500
_LONG_ANSWER_WORDS = 12
_HOW_TO_CHOOSE = {
    "english": "Reason step by step, then end with a last line of the form `ANSWER: <letter>`.",
    "chinese": "请逐步推理，并在最后一行按 `ANSWER: <字母>` 的格式给出答案。",
}
_QUESTION = {"english": "Question: ", "chinese": "问题："}
_LONGEST_QUOTATION = 400


class CasesTask(Task):
    """Answer your own questions, each about a context that is buried whole."""

    name = "cases"
    skill = "question answering"
    data_argument = "path"
    Args = CasesArgs
    insights = staticmethod(case_insights)

    def __init__(self, args: CasesArgs) -> None:
        super().__init__(args)
        if (args.path is None) == (args.records is None):
            raise InputError("task: cases needs either task_args.path (a file or data set) or task_args.records.")
        self._source: Source = args.path or args.records or []
        setting = "task_args.path" if args.records is None else "task_args.records"
        table = read_questions(self._source, setting, args)
        self.cases = read_cases(table, args)
        self._origin, self._places = table.source, [record.place for record in table.records]
        self._asked: Sequence[int] = range(len(self.cases))
        if args.sample and args.sample < len(self.cases):
            self._asked = sorted(Rng("cases").sample(self._asked, args.sample))
        self.items = len(self._asked)
        self.uses_depth = any(self.cases[number].context for number in self._asked)
        # `haystack: records` cannot share a haystack, because its documents are laid out for one depth.
        self.shares_haystack = self.uses_depth and args.haystack != "records"
        if args.controls:
            self.controls = (CONTEXT_ONLY, NO_CONTEXT) if self.uses_depth else (NO_CONTEXT,)
        self.language = args.language or language_of([case.question for case in self.cases])
        self.fingerprint = digest(self.cases)
        self.notes = table.notes[:10] + self._doubts()
        if args.haystack == "records" and len(self._documents) < 2:
            raise InputError(f"task_args.haystack: `records` needs two or more different contexts in {table.source}.")

    def depths(self, grid: Sequence[float], chosen_by_user: bool) -> Sequence[float]:
        return grid if self.uses_depth else grid[:1]

    def check_scorer(self, scorer: str) -> None:
        open_ended = [self._places[number] for number in self._asked if not self.cases[number].has_an_answer]
        if open_ended and scorer != "judge":
            more = f" and {len(open_ended) - 5:,} more" if len(open_ended) > 5 else ""
            raise InputError(
                f"{self._origin}, {', '.join(open_ended[:5])}{more}: no answer is given, and only a judge can grade a "
                "reply against the context. Add the answer, name its column in task_args.columns.answer, or "
                "configure a judge."
            )

    def make(self, cell: Cell, rng: Rng) -> Problem:
        number = self._asked[cell.item or 0]
        case = self.cases[number]
        layout: Layout = "bare" if cell.variant else "documents" if self.args.haystack == "records" else "prose"
        # Blank lines set a context off from running text, so that it does not merge into a sentence.
        context = f"\n\n{case.context}\n\n" if layout == "prose" else case.context
        needles = [context] if case.context and cell.variant != NO_CONTEXT else []
        blind = bool(cell.variant) and not needles
        problem = Problem(
            question=_question(case, cell.subset),
            needles=needles,
            expected=case.answers[:1],
            filler={"record": number, "seed": cell.seed} if layout == "documents" else None,
            layout=layout,
            template=_template(case, cell.subset, blind),
            details={"record": self._places[number], **({"group": case.group} if case.group else {})},
            private=case,
        )
        if case.right is None:
            # With no answer a judge grades against the needle, which a blind question lacks.
            accepted = case.answers or ([case.context] if blind else [])
            return replace(problem, free_text=True, references=[accepted] if accepted else [])
        order = list(range(len(case.choices)))
        if self.args.shuffle_choices and not any(map(_CITES_OTHER_CHOICES.search, case.choices)):
            order = Rng("choices", cell.seed, number).shuffled(order)
        choices, right = [case.choices[index] for index in order], order.index(case.right)
        listed = "\n".join(f"{letter}) {choice}" for letter, choice in zip(ascii_uppercase, choices, strict=False))
        return replace(
            problem,
            question=f"{problem.question}\n\n{listed}\n\n{_HOW_TO_CHOOSE[cell.subset]}",
            expected=[ascii_uppercase[right]],
            chance=choices.count(choices[right]) / len(choices),
            private=case._replace(choices=choices, right=right),
        )

    def make_shared(self, cells: Sequence[Cell], rng: Rng) -> Sequence[Problem]:
        """Other records add no choice, so the chance stays."""
        return [self.make(cell, rng) for cell in cells]

    def grade(self, problem: Problem, reply: str) -> Grade:
        case: Case = problem.private
        if case.right is None:
            reading = read(_without_echo(reply, case), case.question)
            return grade_text(reading, case.question, [case.answers], case.context)
        reading = read(reply, case.question)
        grade = grade_values(reading, choice_form(reading, case.choices), problem.expected)
        letters = grade.details["stated"]
        chosen = letters[0] if len(letters) == 1 else None
        # Two choices may have one text.
        right = chosen is not None and case.choices[ascii_uppercase.index(chosen)] == case.choices[case.right]
        return replace(grade, score=float(right), found=(), details={"choice": chosen})

    def filler(self, language: Language, spec: dict[str, Any]) -> Iterator[str]:
        own = _plain(self.cases[spec["record"]].context)
        rng, size = Rng("documents", spec["seed"], spec["record"]), len(self._documents)
        # A document that contains the context is a copy of it too, unless that leaves none.
        has_unrelated = any(own not in plain for plain, _ in self._documents)
        while True:
            # A shuffle, drawn only as far as it is read.
            moved: dict[int, int] = {}
            for position in range(size):
                pick = position + rng.below(size - position)
                plain, text = self._documents[moved.get(pick, pick)]
                moved[pick] = moved.get(position, position)
                if own not in plain if has_unrelated else plain != own:
                    yield text + DOCUMENT_BREAK

    def portable_args(self, folder: Path) -> dict[str, Any]:
        args = self.args.model_dump(mode="json", exclude_defaults=True, exclude={"records"})
        return {**args, "path": portable(self._source, folder)}

    @cached_property
    def _documents(self) -> list[tuple[str, str]]:
        return list({_plain(case.context): case.context for case in self.cases if case.context}.items())

    def _doubts(self) -> list[str]:
        doubts = []
        if len(self._asked) > _MANY_RECORDS and not self.args.sample:
            doubts.append(
                f"All {self.items:,} records are asked at every length and depth. task_args.sample asks fewer."
            )
        if self.uses_depth and (bare := [number for number in self._asked if not self.cases[number].context]):
            doubts.append(
                f"{len(bare):,} record(s) have no context, and are asked over the haystack as it is. "
                f"The first is {self._origin}, {self._places[bare[0]]}."
            )
        answers = [(number, self.cases[number].answers[0]) for number in self._asked if self.cases[number].answers]
        if answers and median(len(re.findall(r"[a-zA-Z]+|\w\w?", text)) for _, text in answers) > _LONG_ANSWER_WORDS:
            doubts.append("The answers are long. A judge grades such answers better than the rule or embeddings do.")
        piped = next((number for number, text in answers if "|" in text), None)
        if piped is not None and not self.args.separator:
            doubts.append(
                f"{self._origin}, {self._places[piped]}: the answer holds '|' and is read as one answer. "
                "If it lists alternatives, set task_args.separator."
            )
        return doubts


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())


def _question(case: Case, language: Language) -> str:
    """The question with its instruction, which the user's own template then keeps too."""
    return f"{case.instruction}\n{_QUESTION[language]}{case.question}" if case.instruction else case.question


def without_instruction(text: str) -> str:
    return re.split("|".join(f"\n{label}" for label in _QUESTION.values()), text)[-1]


def _template(case: Case, language: Language, blind: bool) -> str:
    text = WITHOUT_TEXT[language] if blind else TEMPLATES[language]
    if case.choices:  # The default template ends in "Answer:", which invites an answer with no reasoning.
        text = text.partition("{question}")[0] + "{question}"
    return text.replace(_QUESTION[language], "") if case.instruction else text


def _without_echo(reply: str, case: Case) -> str:
    """The reply without a copy of the prompt or of a long context, which would hold the answer without giving it."""
    if reply.lstrip().startswith(tuple(template[:10] for template in TEMPLATES.values())):
        _, asked, answer = reply.rpartition(case.question)
        return answer if asked else ""
    before, copied, after = reply.partition(case.context) if case.context else (reply, "", "")
    if copied and case.question in after:
        return before + after.partition(case.question)[2]
    if len(copied) > max([_LONGEST_QUOTATION, *(4 * len(answer) for answer in case.answers)]):
        return before + after
    return reply
