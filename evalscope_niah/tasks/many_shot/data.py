"""The `task_args` of `many_shot`, and the demonstrations and queries that they name."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from evalscope_niah.core.errors import InputError
from evalscope_niah.core.grouping import grouped
from evalscope_niah.core.randomness import Rng
from evalscope_niah.grading.values import label_key
from evalscope_niah.sources.tables.reading import Source, TableOptions, read_table
from evalscope_niah.sources.tables.table import Names, Record, SourceTable, column_key
from evalscope_niah.tasks.base import PathAsText, TaskArgs
from evalscope_niah.text.grammar import phrases

INPUT_NAMES = phrases(
    """input | text | sentence | utterance | question | query | content | review
    文本 | 输入 | 内容 | 句子 | 评论 | 问题 | 题目 | 原文"""
)
LABEL_NAMES = phrases(
    """label_text | label | category | intent | class | output | target | answer
    标签 | 类别 | 输出 | 分类 | 意图 | 答案 | 标准答案 | 参考答案"""
)
_FEW_LABELS = 10


class ExampleColumns(TaskArgs):
    input: str | None = None
    label: str | None = None


class ManyShotArgs(TaskArgs, TableOptions):
    train: Annotated[Source | None, PathAsText] = Field(
        None, description="The demonstrations: a file, a data set, or inline records."
    )
    test: Annotated[Source | None, PathAsText] = Field(
        None, description="Where the queries come from. Default: the training data."
    )
    queries: int = Field(50, ge=1, description="How many queries are asked at each length.")
    train_split: str | None = Field(None, description="A data set's split for `train`. Default: train.")
    test_split: str | None = Field(None, description="Its split for `test`. Default: test, else validation.")
    columns: ExampleColumns = Field(ExampleColumns(), description="`input` and `label`, where they are not detected.")
    instruction: str | None = Field(None, description="Replaces the sentence above the demonstrations.")
    list_labels: bool = Field(False, description="Name every label above the demonstrations.")
    free_form: bool | None = Field(None, description="Whether outputs are free text, not labels. Detected by default.")
    place_similar: bool | None = Field(
        None, description="Put the 10% most similar demonstrations at the cell's depth. Default: if depths are set."
    )
    retrieval_load: bool | Literal["remove", "replace"] = Field(
        False, description="Measure the retrieval load. `replace` swaps demonstrations where `true` removes them."
    )
    similarity: Literal["bm25", "embeddings"] = Field("bm25", description="How inputs are compared with the query.")
    embedding_model: str | None = Field(None, description="For `similarity: embeddings`, as for the semantic scorer.")
    embedding_api_url: str | None = Field(None, description="An OpenAI-compatible base URL for those embeddings.")
    embedding_api_key_env: str | None = Field(
        None, pattern=r"^[A-Z_][A-Z0-9_]*$", description="The environment variable that holds that endpoint's key."
    )


class Example(NamedTuple):
    input: str
    label: str


def _find_columns(table: SourceTable, columns: ExampleColumns) -> dict[str, list[str]]:
    input_key = table.column("input", columns.input, INPUT_NAMES)
    label_key = table.column("label", columns.label, LABEL_NAMES, guess="labeltext" in table.columns)
    if len(table.columns) == 2 and (input_key is None) != (label_key is None):
        other = next(key for key in table.columns if key not in (input_key, label_key))
        input_key, label_key = input_key or other, label_key or other
        roles = f"{table.columns[input_key]!r} as the input and {table.columns[label_key]!r} as the label"
        table.notes.append(f"{table.source}: reading {roles}.")
    if input_key is None or label_key is None or input_key == label_key:
        raise table.lacks("label" if input_key else "input")
    return {"input": [input_key], "label": [label_key]}


class Data:
    def __init__(self, args: ManyShotArgs) -> None:
        if args.train is None:
            raise InputError("task: many_shot needs task_args.train: a file, a data set, or inline records.")
        self.notes: list[str] = []
        self.train = self._read(args, args.train, "train", args.train_split, ("train",))
        test = None
        if args.test_split or args.test is not None:
            source = args.train if args.test is None else args.test
            test = self._read(args, source, "test", args.test_split, ("test", "validation"))
        outputs = len({example.label for example in self.train})
        self.free_form = outputs > max(_FEW_LABELS, len(self.train) / 2) if args.free_form is None else args.free_form
        self.labels: list[str] = []
        if not self.free_form:
            test = self._unify_labels(test)
        elif args.free_form is None:
            self.notes.append("Most outputs occur once, so they are graded as free text. task_args.free_form decides.")
        pool = test or self.train
        order = self.balanced_order(pool, Rng("queries"))
        self.queries = [pool[index] for index in order[: args.queries]]
        if len(pool) < args.queries and "queries" in args.model_fields_set:
            self.notes.append(f"task_args.queries is {args.queries:,}, but there are only {len(pool):,} to ask.")
        unseen = sorted({query.label for query in self.queries} - set(self.labels))
        if unseen and not self.free_form:
            problem = f"{len(unseen)} label(s) of the queries are not in the training data: {', '.join(unseen[:5])}."
            if all(query.label in unseen for query in self.queries):
                raise InputError(f"task_args.test: {problem} Its labels are {', '.join(self.labels[:5])}, and so on.")
            self.notes.append(problem)

    def balanced_order(self, examples: Sequence[Example], rng: Rng) -> list[int]:
        """Positions in rounds of one for each label, so that any first part is as balanced as the data allows."""
        labels = grouped(range(len(examples)), lambda position: "" if self.free_form else examples[position].label)
        rounds = zip_longest(*(rng.shuffled(positions) for positions in labels.values()))
        return [drawn for turn in rounds for drawn in rng.shuffled(each for each in turn if each is not None)]

    def _read(
        self, args: ManyShotArgs, source: Source, role: str, split: str | None, usual: tuple[str, ...]
    ) -> list[Example]:
        labels = set(map(column_key, [args.columns.label] if args.columns.label else LABEL_NAMES))
        others = map(column_key, [*INPUT_NAMES, *LABEL_NAMES, *filter(None, [args.columns.input])])
        names, resolved = Names({*labels, *others}, labels), args.resolved_source(f"many_shot/{role}")
        table = read_table(source, f"task_args.{role}", args, resolved, names, split, usual)
        keys = table.roles(lambda: _find_columns(table, args.columns))
        input_key, output_key = keys["input"][0], keys["label"][0]

        def example(record: Record) -> Example:
            found = Example(table.text(record, input_key), table.text(record, output_key))
            if not all(found):
                raise table.fault(record, output_key if found.input else input_key, "the cell is empty.")
            return found

        examples = table.usable(example)
        self.notes += table.notes[:10]
        return examples

    def _unify_labels(self, test: list[Example] | None) -> list[Example] | None:
        """Labels that differ only in case or spacing take their first spelling."""
        first: dict[str, str] = {}
        spellings = dict.fromkeys(example.label for example in [*self.train, *(test or ())])
        unified = {label: first.setdefault(label_key(label), label) for label in spellings}
        if merged := [f"{label!r} as {kept!r}" for label, kept in unified.items() if label != kept]:
            self.notes.append(f"Labels that differ only in spelling are read as one: {', '.join(merged[:5])}.")
        self.train = [Example(text, unified[label]) for text, label in self.train]
        self.labels = sorted({example.label for example in self.train})
        if len(self.labels) < 2:
            raise InputError(f"task_args.train has only the label {self.labels[0]!r}. Check task_args.columns.label.")
        return test and [Example(text, unified[label]) for text, label in test]
