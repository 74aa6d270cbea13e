"""Labelled examples from a table, and their order."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

from evalscope_niah.core.randomness import Rng
from evalscope_niah.sources.tables.table import Table
from evalscope_niah.tasks.many_shot.args import ExampleColumns
from evalscope_niah.text.grammar import phrases

INPUT_NAMES = phrases(
    """input | text | sentence | utterance | question | query | content | review
    文本 | 输入 | 内容 | 句子 | 评论 | 问题 | 题目 | 原文"""
)
LABEL_NAMES = phrases(
    """label_text | label | category | intent | class | output | target | answer
    标签 | 类别 | 输出 | 分类 | 意图 | 答案 | 标准答案 | 参考答案"""
)


class Example(NamedTuple):
    input: str
    label: str


def read_examples(table: Table, columns: ExampleColumns) -> list[Example]:
    input_key = table.column("input", columns.input, INPUT_NAMES)
    label_key = table.column("label", columns.label, LABEL_NAMES, guess="labeltext" in table.columns)
    if len(table.columns) == 2 and (input_key is None) != (label_key is None):
        other = next(key for key in table.columns if key not in (input_key, label_key))
        input_key, label_key = input_key or other, label_key or other
        roles = f"{table.columns[input_key]!r} as the input and {table.columns[label_key]!r} as the label"
        table.notes.append(f"{table.source}: reading {roles}.")
    if input_key is None or label_key is None or input_key == label_key:
        raise table.lacks("label" if input_key else "input")
    examples = []
    for record in table.records:
        example = Example(table.text(record, input_key), table.text(record, label_key))
        if not all(example):
            empty = label_key if example.input else input_key
            raise table.fault(record, empty, "the cell is empty. Fill it in, or remove the row.")
        examples.append(example)
    return examples


def balanced_order(groups: Sequence[str], rng: Rng) -> list[int]:
    """Positions in rounds of one from each group, so that any first part is as balanced as the data allows."""
    members = defaultdict(list)
    for position, group in enumerate(groups):
        members[group].append(position)
    pools = [rng.shuffled(pool) for pool in members.values()]
    return [at for turn in zip_longest(*pools) for at in rng.shuffled(at for at in turn if at is not None)]
