"""`task: copy_code`."""

import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean
from textwrap import dedent
from typing import Annotated, Any

from pydantic import Field
from rapidfuzz.distance import LCSseq, Levenshtein

from evalscope_niah.core.cell import Cell, Language
from evalscope_niah.core.figures import Insights, Table
from evalscope_niah.core.randomness import Rng
from evalscope_niah.core.rows import Row
from evalscope_niah.grading.grade import Grade
from evalscope_niah.results.selection import grouped
from evalscope_niah.tasks.base import DOCUMENT_BREAK, PathAsText, Problem, Task, TaskArgs
from evalscope_niah.tasks.code import generated
from evalscope_niah.tasks.code.repository import read_repository

_TEMPLATE = {
    "english": "Here are the source files of a project.\n\n{context}\n\n{question}",
    "chinese": "下面是一个项目的源文件。\n\n{context}\n\n{question}",
}
_QUESTION = {
    "english": "Copy the whole function `{}` from the files above, exactly as it is written. Give only its code.",
    "chinese": "请把上面文件中的函数 `{}` 完整地照抄一遍，不要做任何改动，只给出代码。",
}
_HEADING = "# file: "
_RATE = "wrong_characters_per_1000"


class CopyCodeArgs(TaskArgs):
    path: Annotated[str | None, PathAsText] = Field(
        None, description="A folder of your own Python files, in place of generated ones."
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

    def __init__(self, args: CopyCodeArgs) -> None:
        super().__init__(args)
        self._own = read_repository(args.path) if args.path else None
        if self._own:
            self.fingerprint = hashlib.sha256(repr(self._own.files).encode()).hexdigest()
            if left := self._own.unreadable:
                self.notes = [f"{len(left):,} of the files are not valid Python, and are left out, such as {left[0]}."]

    def make(self, cell: Cell, rng: Rng) -> Problem:
        if self._own:
            name, path, *_, code = rng.choice(self._own.functions)
        else:
            name = generated.draw_name(rng)
            path, code = generated.path_of(name), generated.function(name, cell.subset, rng)
        return Problem(
            question=_QUESTION[cell.subset].format(name),
            needles=[_file(path, code)],
            expected=[code],
            filler={"seed": rng.below(2**32), "without": name},
            layout="documents",
            template=_TEMPLATE[cell.subset],
            chance=0.0,
            private=name,
        )

    def filler(self, language: Language, spec: dict[str, Any]) -> Iterator[str]:
        rng = Rng("copy_code", spec["seed"])
        while not self._own:
            if (name := generated.draw_name(rng)) != spec["without"]:
                yield _file(generated.path_of(name), generated.function(name, language, rng)) + DOCUMENT_BREAK
        asked = next(function for function in self._own.functions if function.name == spec["without"])
        while True:
            for path, lines in rng.shuffled(self._own.files.items()):
                kept = lines[: asked.start] + lines[asked.end :] if path == asked.path else lines
                yield _file(path, "\n".join(kept).strip()) + DOCUMENT_BREAK

    def grade(self, problem: Problem, reply: str) -> Grade:
        """The share of its lines that stand in order. Each line too many cancels one."""
        right, given = _lines(problem.expected[0]), _lines(_code_in(reply))
        defined = re.findall(r"\bdef (\w+)", "\n".join(given))
        if defined and problem.private not in defined and Levenshtein.distance(defined[0], problem.private) > 2:
            return Grade(0.0, wrong=defined[:1])
        score = max(0, LCSseq.similarity(right, given) - max(0, len(given) - len(right))) / len(right)
        code, copy = "\n".join(right), "\n".join(given)
        details = {_RATE: round(1000 * min(1, Levenshtein.distance(code, copy) / len(code)), 1)} if defined else {}
        has_ended = not defined or len(given) > len(right) or given[-1] == right[-1]
        return Grade(score, answered=has_ended, details=details, wrong=[copy] if defined and copy not in code else [])

    def portable_args(self, folder: Path) -> dict[str, Any]:
        return {"path": self.args.path and os.path.abspath(os.path.expanduser(self.args.path))}

    @staticmethod
    def insights(rows: Sequence[Row]) -> CopyInsights:
        lengths = grouped((row for row in rows if _RATE in row.details), lambda row: row.context_length)
        rates = {length: fmean(row.details[_RATE] for row in own) for length, own in sorted(lengths.items())}
        return CopyInsights(wrong_characters_per_1000=rates)


def _file(path: str, code: str) -> str:
    return f"{_HEADING}{path}\n{code}"


def _code_in(reply: str) -> str:
    """Its code blocks, or else all from its first definition to its last indented line."""
    if blocks := re.findall(r"^```[^\n]*\n(.*?)(?:^```|\Z)", reply, re.MULTILINE | re.DOTALL):
        return "\n".join(blocks)
    found = re.search(r"^ *(?:@\w|(?:async )?def ).*\n[ \t]+\S[^\n]*", reply, re.MULTILINE | re.DOTALL)
    return found[0] if found else reply


def _lines(code: str) -> list[str]:
    kept = (line.rstrip() for line in code.split("\n") if line.strip() and not line.startswith(_HEADING))
    return dedent("\n".join(kept)).split("\n")
