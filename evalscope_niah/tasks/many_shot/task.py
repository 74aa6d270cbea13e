"""`task: many_shot`."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from evalscope_niah.core.cell import Cell, Language
from evalscope_niah.core.errors import DoesNotFit, InputError
from evalscope_niah.core.randomness import Rng
from evalscope_niah.core.rows import Row
from evalscope_niah.grading.free_text import grade_text
from evalscope_niah.grading.grade import Grade
from evalscope_niah.grading.reading import read
from evalscope_niah.grading.values import AnswerPattern, grade_values, label_form
from evalscope_niah.sources.tables.reading import digest, portable
from evalscope_niah.tasks.base import Problem, Task
from evalscope_niah.tasks.many_shot.data import Data, Example, ManyShotArgs
from evalscope_niah.tasks.many_shot.insights import ABLATIONS, many_shot_insights
from evalscope_niah.tasks.many_shot.selection import Bm25, Embeddings, Selection
from evalscope_niah.text.normalise import language_of
from evalscope_niah.text.templates import escaped

_LABELS = {"english": "\nThe labels are: ", "chinese": "\n可选的标签有："}
# These three go by the subset, and by whether the outputs are free-form.
_DEMONSTRATIONS = {
    ("english", False): "Input: {}\nLabel: {}",
    ("english", True): "Input: {}\nOutput: {}",
    ("chinese", False): "输入：{}\n标签：{}",
    ("chinese", True): "输入：{}\n输出：{}",
}
_INSTRUCTIONS = {
    ("english", False): "Label the last input as the examples do.",
    ("english", True): "Give the output for the last input as the examples do.",
    ("chinese", False): "请仿照示例，给出最后一条输入的标签。",
    ("chinese", True): "请仿照示例，给出最后一条输入的输出。",
}
# Without a question at the end, small chat models go on with the list and name no label.
_REQUESTS = {
    ("english", False): "Which of the labels above fits this input? Reply with the label alone.",
    ("english", True): "What is the output for this input? Reply with the output alone.",
    ("chinese", False): "上面哪个标签适合这条输入？只回答标签。",
    ("chinese", True): "这条输入的输出是什么？只回答输出。",
}
_SHARE = 0.1
_DISTINCTIVE_BYTES = 16
"""A query this long is also barred where a demonstration merely contains it."""


@dataclass
class _Query:
    example: Example
    first_budget: int | None = None


class ManyShotTask(Task):
    """Label a query after as many of your demonstrations as fit."""

    name = "many_shot"
    skill = "in-context learning"
    data_argument = "train"
    Args = ManyShotArgs
    insights = staticmethod(many_shot_insights)

    def __init__(self, args: ManyShotArgs) -> None:
        super().__init__(args)
        self.data = data = Data(args)
        self.items, self.notes = len(data.queries), data.notes
        self.language = args.language or language_of([example.input for example in data.train])
        self.fingerprint = digest([*data.train, *data.queries])
        self.uses_depth = bool(args.place_similar)
        if args.retrieval_load:
            self.variants = ABLATIONS["replace" if args.retrieval_load == "replace" else "remove"]
        if args.retrieval_load == "replace" and data.free_form:
            raise InputError("task_args.retrieval_load: `replace` needs labels, but the outputs are free-form.")
        inputs = [example.input for example in data.train]
        embedding = args.embedding_model, args.embedding_api_url, args.embedding_api_key_env
        self._similarity = Bm25(inputs) if args.similarity == "bm25" else Embeddings(inputs, *embedding)
        self._order = lru_cache(maxsize=32)(self._balanced)

    def depths(self, grid: Sequence[float], chosen_by_user: bool) -> Sequence[float]:
        self.uses_depth = chosen_by_user if self.args.place_similar is None else self.args.place_similar
        if isinstance(self._similarity, Embeddings) and (self.uses_depth or self.variants):
            self._similarity.embedder.check()
        if not self.uses_depth:
            return [0]
        return grid if chosen_by_user else [0, 50, 100]

    def make(self, cell: Cell, rng: Rng) -> Problem:
        return self._problem(self.data.queries[cell.item or 0], cell.subset)

    def stored_problem(self, row: Row) -> Problem:
        """The problem of the row's own query, since a run records no test data."""
        return self._problem(Example(row.question, row.expected[0]), self.language or "english")

    def _problem(self, query: Example, language: Language) -> Problem:
        free_form = self.data.free_form
        return Problem(
            question=query.input,
            needles=[],
            expected=[query.label],
            filler={},
            layout="fitted",
            template=self._template(language),
            free_text=free_form,
            references=[[query.label]] if free_form else (),
            chance=None if free_form else 1 / len(self.data.labels),
            details={} if free_form else {"label": query.label},
            private=_Query(query),
        )

    def _template(self, language: Language) -> str:
        kind = language, self.data.free_form
        opening = self.args.instruction or _INSTRUCTIONS[kind]
        if self.args.list_labels and self.data.labels:
            opening += _LABELS[language] + ", ".join(self.data.labels)
        query = self._demonstration(language, Example("{question}\n" + _REQUESTS[kind], "")).rstrip()
        return escaped(opening) + "{context}" + query

    def _demonstration(self, language: Language, example: Example) -> str:
        # The blank line leads, since tokenizers count one at the end of a text differently.
        return "\n\n" + _DEMONSTRATIONS[language, self.data.free_form].format(*example)

    def fit(
        self, cell: Cell, problem: Problem, budget: int, count: Callable[[str], int]
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        query: Example = problem.private.example
        if cell.variant:  # An ablation starts from the grid cell's demonstrations, and is not filled up again.
            problem.private.first_budget = problem.private.first_budget or budget
            budget = min(budget, problem.private.first_budget)
        selection = self._fill(cell, query, budget, count)
        order = self._order(cell.seed)
        if self.uses_depth or cell.variant:
            ranked = self._ranked(query, order, selection.shuffled())
            share = max(1, round(len(ranked) * _SHARE))
            if self.uses_depth:
                selection.moved, selection.depth = sorted(ranked[:share]), cell.depth_percent
            if cell.variant:
                selection.removed = sorted(ranked[:share] if "most" in cell.variant else ranked[-share:])
            if cell.variant in ABLATIONS["replace"]:
                selection.stand_ins = self._stand_ins(query, order, selection)
        shown = [self.data.train[order[position]].label for position in selection.positions()]
        details = {"shots": len(shown)} | ({} if self.data.free_form else {"label_shown": query.label in shown})
        return selection.to_spec(), details

    def filler(self, language: Language, spec: dict[str, Any]) -> Iterator[str]:
        order = self._order(spec["seed"])
        for position in Selection.from_spec(spec).positions():
            yield self._demonstration(language, self.data.train[order[position]])

    def grade(self, problem: Problem, reply: str) -> Grade:
        query: Example = problem.private.example
        # An echo of the query is dropped, since the query may hold a label's name.
        reading = read(re.sub(rf"(?:Input|输入)\W{{1,5}}{re.escape(query.input)}", "", reply, count=1), query.input)
        if self.data.free_form:
            return grade_text(reading, query.input, [[query.label]])
        grade = grade_values(reading, self._form, [query.label])
        labels = grade.details["stated"]
        return replace(grade, details={"predicted": labels[0] if len(labels) == 1 else None})

    def portable_args(self, folder: Path) -> dict[str, Any]:
        """Only what `filler` needs, so that a prompt can be rebuilt without the test data."""
        kept = {"columns", "train_split", "encoding", "delimiter", "sheet", "hub", "config"}
        args = self.args.model_dump(mode="json", exclude_defaults=True, include=kept)
        return {**args, "train": portable(self.args.train, folder), "free_form": self.data.free_form}

    @cached_property
    def _form(self) -> AnswerPattern:
        return label_form([*self.data.labels, *(query.label for query in self.data.queries)])

    @cached_property
    def _plain_inputs(self) -> list[str]:
        return [_plain(example.input) for example in self.data.train]

    def _balanced(self, seed: int) -> list[int]:
        return self.data.balanced_order(self.data.train, Rng("demonstrations", seed))

    def _is_query(self, query: Example) -> Callable[[int], bool]:
        plain, inputs = _plain(query.input), self._plain_inputs
        if len(plain.encode()) < _DISTINCTIVE_BYTES:
            return lambda number: inputs[number] == plain
        return lambda number: plain in inputs[number]

    def _fill(self, cell: Cell, query: Example, budget: int, count: Callable[[str], int]) -> Selection:
        selection, is_query, cost = Selection(cell.seed, 0), self._is_query(query), 0
        for position, number in enumerate(self._order(cell.seed)):
            if is_query(number):
                selection.barred.append(position)
            else:
                cost = count(self._demonstration(cell.subset, self.data.train[number]))
                if cost > budget:
                    break
                budget -= cost
            selection.taken = position + 1
        else:
            if budget > cost:
                raise DoesNotFit(
                    f"The {len(self.data.train):,} training examples are too few for this length: they fill about "
                    f"{max(cell.context_length - budget, 0):,} tokens. Add examples, or choose lengths below that."
                )
        if selection.taken == len(selection.barred):
            raise DoesNotFit("The first demonstration does not fit, and is never cut.")
        return selection

    def _ranked(self, query: Example, order: list[int], positions: list[int]) -> list[int]:
        """From the most to the least similar. Ties keep their order."""
        similarities = self._similarity.scores(query.input, [order[position] for position in positions])
        scores = dict(zip(positions, similarities, strict=True))
        return sorted(positions, key=lambda position: -scores[position])

    def _stand_ins(self, query: Example, order: list[int], selection: Selection) -> list[int]:
        """Per removed one, the most distant unused example of its label. Where none is left, a distant one repeats."""
        labels = [self.data.train[order[position]].label for position in selection.removed]
        wanted, is_query = set(labels), self._is_query(query)
        fellows = [
            position for position, n in enumerate(order) if self.data.train[n].label in wanted and not is_query(n)
        ]
        unused, farthest = defaultdict(list), {}
        for position in self._ranked(query, order, fellows):
            label = self.data.train[order[position]].label
            farthest[label] = position
            if position >= selection.taken:
                unused[label].append(position)
        return [unused[label].pop() if unused[label] else farthest[label] for label in labels]


def _plain(text: str) -> str:
    """The text without the case, spacing and final punctuation in which copies of a query differ."""
    return re.sub(r"\s+", " ", text.casefold()).strip(" .?!。？！")
