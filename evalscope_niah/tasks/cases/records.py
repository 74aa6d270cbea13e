"""The `task_args` of `cases`, and the cases that they make of a table's records."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import chain
from string import ascii_uppercase
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field, field_validator, model_validator

from evalscope_niah.core.errors import InputError
from evalscope_niah.sources.tables.json_records import flattened
from evalscope_niah.sources.tables.reading import Source, TableOptions, read_table
from evalscope_niah.sources.tables.table import Names, Record, SourceTable, column_key, parsed
from evalscope_niah.tasks.base import PathAsText, TaskArgs
from evalscope_niah.tasks.cases.right_choice import names_a_choice, right_choice_finder, split_choices

USUAL_NAMES = {
    role: names.split()
    for role, names in {
        "question": "question questions query query_text question_text user_input 问题 题目 题干 提问 试题 问句",
        "context": """context contexts context_text retrieved_contexts retrieval_context
            reference_contexts passages paragraphs documents
            narrative passage document article paragraph story source_text text
            上下文 文本 背景 原文 材料 阅读材料 背景材料 参考材料 参考资料 资料 文章 文档 段落 正文 短文""",
        "instruction": "instruction instructions 指令 作答要求 答题要求",
        "answer": """answer answers answer_choice answer_key correct_answer expected_answer reference_answer gold_answer
            ground_truth ground_truths reference references expected_output
            答案 标准答案 参考答案 正确答案 期望答案 预期答案 正确选项 回答""",
        "choices": "choices options 选项 备选项 候选项",
        "answer_index": "answer_index answer_idx",
        "group": "group domain category subject split 类别 分类 领域 科目 题型",
    }.items()
}
# Beside one of the others, a column with such a name holds what some system once answered.
_PLAIN_ANSWER = ("answer", "answers", "答案", "回答")
_LAST_RESORT = {"question": ("input",)}
# Beside a context, such a column holds a part of it.
_EVIDENCE = ("needle", "needles", "evidence", "evidences", "ctxs", "gold_passage", "gold_passages", "证据", "依据")
_LOOKED_AT, _RARE = 200, 0.02
_NUMBERED = {"answer": r"(?:answer|答案)\d+", "choices": r"(?:choice|option|选项)(?:[a-z]|\d+)"}


class CaseColumns(TaskArgs):
    question: str | None = None
    context: str | None = None
    instruction: str | None = None
    answer: str | list[str] | None = None
    choices: str | list[str] | None = None
    answer_index: str | None = None
    group: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _any_case(cls, value: Any) -> Any:
        return {str(role).lower(): name for role, name in value.items()} if isinstance(value, dict) else value


class CasesArgs(TaskArgs, TableOptions):
    path: Annotated[str | None, PathAsText] = Field(
        None, description="A JSON, JSON Lines, CSV, TSV, xlsx or Parquet file, or a data set's folder or id."
    )
    records: list[dict[str, Any]] | None = Field(None, description="The records themselves, in place of `path`.")
    split: str | None = Field(None, description="A data set's split. Default: test, else validation, else all.")
    columns: CaseColumns = Field(CaseColumns(), description="The columns' names, where they are not the usual ones.")
    group_by: str | None = Field(None, description="The column by which accuracy is broken down.")
    sample: int | None = Field(None, ge=1, description="Ask only this many records, the same ones in every run.")
    separator: str | None = Field(None, min_length=1, description="Between several answers or choices in one cell.")
    index_base: Literal[0, 1] | None = Field(None, description="The number of the first choice.")
    shuffle_choices: bool = Field(True, description="Order the choices by the seed.")
    controls: bool = Field(True, description="Also ask each question with its context alone, and with none.")
    haystack: Literal["default", "records"] = Field(
        "default", description="`records` buries each context among the other records' contexts."
    )

    @field_validator("records", mode="before")
    @classmethod
    def _one_record(cls, value: Any) -> Any:
        return [value] if isinstance(value, dict) else value


class Case(NamedTuple):
    question: str
    context: str
    instruction: str
    answers: Sequence[str]
    choices: Sequence[str]
    right: int | None
    """The right choice's position in `choices`."""
    group: str

    @property
    def has_an_answer(self) -> bool:
        return bool(self.answers or self.choices)


def _keys(args: CasesArgs, role: str) -> set[str]:
    named = getattr(args.columns, role)
    return set(map(column_key, [named] if named and isinstance(named, str) else named or USUAL_NAMES[role]))


def read_questions(source: Source, setting: str, args: CasesArgs) -> SourceTable:
    """The source as a table with one record for each question that can be answered."""
    keys = {role: _keys(args, role) for role in USUAL_NAMES}
    others = [*chain(*USUAL_NAMES.values()), *_EVIDENCE, *filter(None, [args.group_by])]
    known = Names(set(map(column_key, others)).union(*keys.values()), keys["question"])
    table = read_table(source, setting, args, args.resolved_source("cases"), known, args.split)
    if table.resolved.literal:
        return table
    table = flattened(table, keys["question"], keys["answer"] | keys["choices"] | keys["answer_index"])
    kept = [record for record in table.records if not _is_unanswerable(record)]
    if kept and (left_out := len(table.records) - len(kept)):
        table.notes.append(
            f"{table.source}: {left_out:,} of the questions are marked as unanswerable, and are left out."
        )
        table.records = kept
    return table


def _is_unanswerable(record: Record) -> bool:
    """Whether it is marked so, as in SQuAD 2.0 and MuSiQue. The hubs' SQuAD has only an object of empty lists."""
    impossible, answerable = (str(record.values.get(key)).lower() for key in ("isimpossible", "answerable"))
    answers = parsed(record.values.get("answers"))
    return impossible == "true" or answerable == "false" or (isinstance(answers, dict) and answers.get("text") == [])


def read_cases(table: SourceTable, args: CasesArgs) -> list[Case]:
    named = args.columns.model_dump() | ({"group": args.group_by} if args.group_by else {})
    keys = table.roles(lambda: {role: _columns(table, role, named) for role in USUAL_NAMES})
    if not keys["question"]:
        raise table.lacks("question")
    one = {role: found[0] if found else None for role, found in keys.items()}
    is_tidied = not table.resolved.first_format

    def case(record: Record) -> Case:
        question, instruction = table.text(record, one["question"]), table.text(record, one["instruction"])
        if not question:
            raise table.fault(record, one["question"], "the question is empty.")
        options = _choices(table, record, keys["choices"], args.separator)
        answers = [] if options else [text for text in _values(table, record, keys["answer"], args.separator) if text]
        if is_tidied and not options and (split := split_choices(question))[1]:
            is_marked = len(answers) == 1 and names_a_choice(answers[0], split[1])
            if is_marked or table.text(record, one["answer_index"]):
                (question, options), answers = split, []
        context = "\n\n".join(table.passages(record, one["context"]))
        if not (options or answers or context):
            problem = (
                f"there is neither an answer nor a context to grade a reply by. The columns are {table.listed_columns}."
                " Fill one in, or name its column in task_args.columns.answer or task_args.columns.context."
            )
            raise table.fault(record, one["answer"], problem)
        return Case(question, context, instruction, answers, options, None, table.text(record, one["group"]))

    cases = table.usable(case)
    right = right_choice_finder(
        table, [each.choices for each in cases], one["answer_index"], one["answer"], args.index_base
    )
    lacks_few = is_tidied and sum(not each.has_an_answer for each in cases) <= _RARE * len(cases)
    read, groups = iter(cases), dict[str, str]()

    def completed(record: Record) -> Case:
        found = next(read)
        if lacks_few and not found.has_an_answer:
            raise table.fault(record, one["answer"], "it has no answer, as the others do.")
        group = groups.setdefault(unicodedata.normalize("NFKC", found.group).casefold().rstrip("."), found.group)
        return found._replace(right=right(record, found.choices) if found.choices else None, group=group)

    cases = table.usable(completed)
    if named["context"] != "" and not any(each.context for each in cases):
        _look_for_a_context(table, {key for found in keys.values() for key in found}, cases)
    return cases


def _look_for_a_context(table: SourceTable, used: set[str], cases: Sequence[Case]) -> None:
    """Raises `InputError` where an unused column holds the answers, since the run would bury nothing."""
    unused = {key: name for key, name in table.columns.items() if key not in used}
    pairs = list(zip(table.records, cases, strict=True))[:_LOOKED_AT]
    for key, name in unused.items():
        holding = sum(_holds_its_answer(str(record.values.get(key)), case) for record, case in pairs)
        if 3 * holding >= len(pairs) and not table.resolved.first_format:
            raise InputError(
                f"{table.source} has no context column, but {name!r} holds the answers. If that is the context, name "
                'it in task_args.columns.context. To ask the questions over the haystack as it is, set that to "".'
            )
    if unused:
        table.notes.append(
            f"{table.source} has no context column with text, so its questions are asked over the haystack as it is. "
            f"If one of {', '.join(list(unused.values())[:8])} holds the context, name it in task_args.columns.context."
        )


def _holds_its_answer(text: str, case: Case) -> bool:
    answers = case.answers if case.right is None else [case.choices[case.right]]
    shorter = (re.escape(answer.lower()) for answer in answers if len(text) > 1.5 * len(answer))
    return _is_prose(text) and any(re.search(rf"(?<![0-9a-z]){each}(?![0-9a-z])", text.lower()) for each in shorter)


def _is_prose(text: str) -> bool:
    """Whether it reads as words of a sentence, and not as an id or a label."""
    return bool(re.search(r"[^\W\d]{2,},? \S+ \S|[\u3400-\u9fff]{4}", text))


def _columns(table: SourceTable, role: str, named: dict[str, str | list[str] | None]) -> list[str]:
    names = named[role]
    if names == "":
        return []
    if names:
        return [key for name in ([names] if isinstance(names, str) else names) if (key := table.column(role, name, ()))]
    taken = {
        table.column(other, name, ())
        for other, name in named.items()
        if isinstance(name, str) and name and other != "group"
    }
    usual = _usual_column(table, role, taken)
    found = [usual] if usual and usual not in taken else []
    if role == "answer" and not table.resolved.literal:
        if usual and usual not in map(column_key, _PLAIN_ANSWER):
            return found
        found += [key for key in ("answeraliases", "aliases") if key in table.columns]
    if role in _NUMBERED:
        found += [key for key in table.columns if re.fullmatch(_NUMBERED[role], key) and key not in found]
    if role == "context" and not (found or table.resolved.first_format):
        evidence = (key for key in map(column_key, _EVIDENCE) if key in table.columns and key not in taken)
        found = [key for key in evidence if any(_is_prose(str(each.values.get(key))) for each in table.records)][:1]
    if role == "choices" and not found and {"a", "b"} <= table.columns.keys():
        found = [letter for letter in "abcdefghij" if letter in table.columns]
    return found


def _usual_column(table: SourceTable, role: str, taken: set[str | None]) -> str | None:
    if table.resolved.literal:
        return table.column(role, None, USUAL_NAMES[role])
    names = [name for name in USUAL_NAMES[role] if column_key(name) not in taken]
    if role == "answer":
        reference = table.column(role, None, [name for name in names if name not in _PLAIN_ANSWER])
        plain = table.column(role, None, [name for name in names if name in _PLAIN_ANSWER], guess=bool(reference))
        if reference and plain and any(record.values.get(reference) for record in table.records):
            table.notes.append(
                f"{table.source}: replies are graded against {table.columns[reference]!r}, and not "
                f"{table.columns[plain]!r}. task_args.columns.answer decides."
            )
            return reference
        return plain or reference
    # Two columns that may be the group stop nothing, as the group changes no score.
    found = table.column(role, None, names, guess=role == "group")
    return found or table.column(role, None, _LAST_RESORT.get(role, ()))


def _values(table: SourceTable, record: Record, keys: Sequence[str], separator: str | None) -> list[str]:
    values = [text for key in keys for text in table.texts(record, key)]
    return [part.strip() for text in values for part in text.split(separator)] if separator else values


def _choices(table: SourceTable, record: Record, keys: Sequence[str], separator: str | None) -> list[str]:
    choices = _values(table, record, keys, separator)
    if len(choices) == 1 and not separator:
        lines = [line for line in choices[0].split("\n") if line.strip()]
        choices = [part.strip() for part in (lines if len(lines) > 1 else choices[0].split("|"))]
    while choices and not choices[-1]:
        choices.pop()
    if not choices:
        return []
    if not 2 <= len(choices) <= len(ascii_uppercase) or not all(choices):
        problem = (
            f"expected 2 to 26 choices, none empty, but read {str(choices)[:100]}. Write them as a list such as "
            '["red", "blue"], one a line, or with task_args.separator between them.'
        )
        raise table.fault(record, keys[0], problem)
    lettered = [
        re.match(rf"\(?{letter}[).、:：）．]\s*(?=\S)", text)
        for letter, text in zip(ascii_uppercase, choices, strict=False)
    ]
    if all(lettered):
        choices = [text[match.end() :] for match, text in zip(lettered, choices, strict=True) if match]
    return [" ".join(text.split()) for text in choices]
