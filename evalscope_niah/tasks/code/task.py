"""`task: copy_code`, on generated functions or on the user's own."""

import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from difflib import unified_diff
from itertools import cycle, islice, product
from pathlib import Path
from statistics import fmean
from textwrap import dedent
from typing import Annotated, Any

from pydantic import Field
from rapidfuzz.distance import LCSseq, Levenshtein

from evalscope_niah.core.cell import Cell, Language
from evalscope_niah.core.grouping import grouped
from evalscope_niah.core.models import Insights, Table
from evalscope_niah.core.randomness import Rng
from evalscope_niah.core.rows import Row
from evalscope_niah.grading.grade import Grade
from evalscope_niah.tasks.base import DOCUMENT_BREAK, PathAsText, Problem, Task, TaskArgs
from evalscope_niah.tasks.code.copies import Function, read_copy, signature_of
from evalscope_niah.tasks.code.repository import read_repository
from evalscope_niah.tasks.optional import Explanation
from evalscope_niah.text.grammar import phrases

_TEMPLATE = {
    "english": "Here is the source code of a project.\n\n{context}\n\n{question}",
    "chinese": "下面是一个项目的源代码。\n\n{context}\n\n{question}",
}
_QUESTION = {
    "english": "Copy the whole function `{}` from the files above, exactly as it is written. Give only its code.",
    "chinese": "请把上面文件中的函数 `{}` 完整地照抄一遍，不要做任何改动，只给出代码。",
}
_RATE = "wrong_characters_per_1000"
_VERBS = {
    "estimate": "估算", "adjust": "调整", "compute": "计算", "scale": "换算",
    "total": "汇总", "limit": "限制", "correct": "校正", "forecast": "预测",
}  # fmt: skip
_OWNERS = {
    "batch": "批次", "route": "线路", "sensor": "传感器", "invoice": "发票", "pump": "水泵", "shift": "班次",
    "parcel": "包裹", "battery": "电池", "server": "服务器", "harvest": "收成", "cable": "电缆", "depot": "仓库",
}  # fmt: skip
_QUANTITIES = {
    "cost": "成本", "delay": "延迟", "load": "负载", "margin": "余量",
    "drift": "偏差", "score": "得分", "quota": "配额", "loss": "损耗",
}  # fmt: skip
_INPUTS = phrases("values | samples | readings | amounts | weights | prices")
_VARIABLES = phrases("base | offset | factor | ceiling | floor | bonus | step | spread | bias | rate | reserve | slack")
_STATEMENTS = (
    "{new} = {old} * {small} + {large}",
    "{new} = max({old}, {large}) - {small}",
    "{new} = ({old} + {large}) // {small}",
    "{new} = round({old} / {small}.{large}, 2)",
    "{new} = {old} + len({items}) % {large}",
    "{new} = {old} - {small} if {old} > {large} else {small}",
)
_FUNCTION_NAMES = ["_".join(words) for words in product(_VERBS, _OWNERS, _QUANTITIES)]


class CopyCodeArgs(TaskArgs):
    path: Annotated[str | None, PathAsText] = Field(
        None, description="A folder of your own source files, in place of generated ones."
    )


class CopyInsights(Insights):
    wrong_characters_per_1000: dict[int, float]
    """By length, over the replies that gave the right function."""

    def tables(self) -> list[Table]:
        rows = [[length, f"{rate:.1f}"] for length, rate in self.wrong_characters_per_1000.items()]
        return [Table("Copies of the right function", ["tokens", "wrong characters per 1,000"], rows)] if rows else []


class CopyCodeTask(Task):
    """Copy a named function exactly, out of many source files."""

    name = "copy_code"
    skill = "code"
    data_argument = "path"
    Args = CopyCodeArgs
    has_base = True

    def __init__(self, args: CopyCodeArgs) -> None:
        super().__init__(args)
        self._own = read_repository(args.path, args.resolved_source(self.name)) if args.path else None
        self._known: dict[str, Function] = {}
        if self._own:
            functions = (Function(path, name, code) for path, _, name, code in self._own.excerpts if name)
            self._known = {signature_of(function): function for function in functions}
            self.fingerprint = hashlib.sha256(repr(self._own.excerpts).encode()).hexdigest()
            if left := self._own.unreadable:
                self.notes = [f"{len(left):,} of the files are left out, such as {left[0]}."]

    def make(self, cell: Cell, rng: Rng) -> Problem:
        if self._own:
            path, text, name, code = rng.choice(self._own.functions)
            assert name
        else:
            path, name, code = _generated(rng.choice(_FUNCTION_NAMES), cell.subset, rng)
            text = code
        return Problem(
            question=_QUESTION[cell.subset].format(name),
            needles=[_file(path, text)],
            expected=[code],
            filler={"seed": rng.below(2**32), "without": name},
            layout="documents",
            template=_TEMPLATE[cell.subset],
            chance=0.0,
            private=Function(path, name, code),
        )

    def filler(self, language: Language, spec: dict[str, Any]) -> Iterator[str]:
        rng = Rng("copy_code", spec["seed"])
        while self._own:
            others = (each for each in self._own.excerpts if each.name != spec["without"])
            yield from (_file(each.path, each.text) + DOCUMENT_BREAK for each in rng.shuffled(others))
        for name in cycle(rng.shuffled(name for name in _FUNCTION_NAMES if name != spec["without"])):
            path, _, code = _generated(name, language, rng)
            yield _file(path, code) + DOCUMENT_BREAK

    def grade(self, problem: Problem, reply: str) -> Grade:
        """The share of its lines that stand in order. Each line too many cancels one."""
        right, given, instead, has_ended = read_copy(reply, problem.private, self._known)
        if not given:
            return Grade(0.0, answered=has_ended, wrong=instead[:1])
        code, copy = "\n".join(right), "\n".join(given)
        score = max(0, LCSseq.similarity(right, given) - max(0, len(given) - len(right))) / len(right)
        details = {_RATE: round(1000 * min(1, Levenshtein.distance(code, copy) / len(code)), 1)}
        return Grade(score, answered=has_ended, details=details, wrong=[] if copy in code else [copy])

    def portable_args(self, folder: Path) -> dict[str, Any]:
        return {"path": self.args.path and os.path.abspath(os.path.expanduser(self.args.path))}

    @staticmethod
    def explain(row: Row) -> Explanation:
        if row.score is None or row.score == 1:
            return Explanation(row.expected[0])
        fenced = re.findall(r"```\w*[ \t\r]*\n(.*?)(?:```|\Z)", row.response or "", re.DOTALL)
        sides = row.expected[0], "".join(fenced) or row.response or ""
        right, given = (dedent(text).strip("\n").splitlines() for text in sides)
        lines = unified_diff(right, given, n=len(right), lineterm="")
        return Explanation(row.expected[0], diff="\n".join(islice(lines, 3, None)))  # After its three header lines.

    @staticmethod
    def insights(rows: Sequence[Row]) -> CopyInsights:
        lengths = grouped((row for row in rows if _RATE in row.details), lambda row: row.context_length)
        rates = {length: fmean(row.details[_RATE] for row in lengths[length]) for length in sorted(lengths)}
        return CopyInsights(wrong_characters_per_1000=rates)


def _file(path: str, code: str) -> str:
    return f"# file: {path}\n{code}"


def _generated(name: str, language: Language, rng: Rng) -> Function:
    """A seeded Python function, whose numbers and names cannot be guessed from its first lines."""
    verb, owner, quantity = name.split("_")
    purpose = {
        "english": f"{verb.title()} the {quantity} of one {owner}.",
        "chinese": f"{_VERBS[verb]}{_OWNERS[owner]}的{_QUANTITIES[quantity]}。",
    }
    items, names = rng.choice(_INPUTS), rng.sample(_VARIABLES, rng.between(4, 6))
    body = [f'"""{purpose[language]}"""', f"{names[0]} = sum({items}[:{rng.between(2, 99)}])"]
    for index, new in enumerate(names[1:]):
        numbers = {"small": rng.between(2, 97), "large": rng.between(100, 9999)}
        body.append(rng.choice(_STATEMENTS).format(new=new, old=names[index], items=items, **numbers))
    body.append(f"return {names[-1]} + {rng.choice(names[:-1])}")
    return Function(f"{owner}/{quantity}/{verb}.py", name, "\n    ".join([f"def {name}({items}):", *body]))
