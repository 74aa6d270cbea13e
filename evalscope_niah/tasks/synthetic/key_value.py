"""Retrieval of codes by their keys, among keys that look alike. In `absent`, half the cells lack the key."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import cycle, product
from typing import Any, Literal

from pydantic import Field

from evalscope_niah.core.cell import Cell, Language
from evalscope_niah.core.randomness import Rng
from evalscope_niah.grading.grade import Grade
from evalscope_niah.grading.reading import read
from evalscope_niah.grading.values import AnswerPattern, grade_values, one_of, whole
from evalscope_niah.tasks.base import Decoy, Problem, TaskArgs
from evalscope_niah.tasks.synthetic.base import (
    SyntheticTask,
    ValueType,
    distinct,
    draw_value,
    key_words,
    scattered,
    value_pattern,
    with_defaults,
)
from evalscope_niah.text.normalise import canonical

KeyType = Literal["word", "uuid"]

_ONLY_CODE = {"english": "The code for {key} is {value}.", "chinese": "“{key}”的口令是 {value}。"}
_ONE_OF_THE_CODES = {"english": "One of the codes for {key} is {value}.", "chinese": "“{key}”的口令之一是 {value}。"}
_ASK_ONE = {"english": "What is the code for {keys}?", "chinese": "{keys}的口令是什么？"}
_ASK_EACH = {"english": "What are the codes for {keys}?", "chinese": "{keys}的口令分别是什么？"}
_ASK_ALL = {"english": "What are all the codes for {keys}?", "chinese": "{keys}的口令有哪些？请全部列出。"}
# Roughly; it only sets the chance score.
_TOKENS_PER_LINE = 20
_NONE = {"english": "none", "chinese": "无"}
_WAY_OUT = {"english": ' If the text gives no code for it, answer "none".', "chinese": "如果文中没有给出，请回答“无”。"}

_TOLD = "mention|give|provide|state|specif|list|contain|include|appear|exist|say|have|find|found|see|present|available"
_SAYS_NONE = "|".join(
    [
        whole("none(?! of)|n/a|no such|no match|missing|absent|nothing for"),
        whole("no (?!further|additional|more|other)(?:[a-z]+ )?(?:code|mention|information|entry|record)s?"),
        rf"(?:not|n't|never|unable to) (?:[a-z]+ly |be )?(?:(?:{_TOLD})[a-z]*|in the (?:[a-z]+ )?text)",
        r"(?:isn't|is not) (?:one|any|a code)(?![a-z])",
        # On its own or as a verdict, but not inside a word such as 无法 or 毫无.
        r"(?:(?<![\u4e00-\u9fff])|(?<=[是为答]))(?:无|没有(?!\"\w))(?![\u4e00-\u9fff])",
        r"(?:没有?|未)(?:[在从]文[本章]?中|被|能|明确|直接)*(?:提到|提及|提供|给出|找到|出现|记录|记载|包含|列出|说明)",
        r"(?:文[本章]?[中里]并?)(?:没有|无(?![法论疑需]))|(?:没有|无)(?:此|该|相关|对应的?)?(?:口令|信息|记录)|不存在|找不到|查无",
    ]
)
_NOT_OF_MORE = r"(?![a-z ]*(?:again|elsewhere|else|further|additional|more)(?![a-z])|.{0,2}(?:更多|其他))"


class LookupArgs(TaskArgs):
    decoys: int = Field(7, ge=0, le=100, description="Keys that are in the text but not asked for.")
    key_type: KeyType = Field("word", description="Keys are two-part words or UUIDs.")
    value_type: ValueType = Field("number", description="Codes are 7-digit numbers, two-part words or UUIDs.")
    look_alike: bool = Field(True, description="Each decoy key shares half of an asked key.")


class KeyValueArgs(LookupArgs):
    queries: int = Field(1, ge=1, le=20, description="Keys that are asked for.")
    values: int = Field(1, ge=1, le=20, description="Codes that each key has.")
    decoy_haystack: bool = Field(False, description="The whole haystack is lines of other keys and their codes.")


def _fact(language: Language, key: str, value: str, one_of_several: bool = False) -> str:
    text = (_ONE_OF_THE_CODES if one_of_several else _ONLY_CODE)[language].format(key=key, value=value)
    # Chinese sets off Latin letters and digits with a space, but not its own words.
    return text.replace(" ", "") if language == "chinese" and not value.isascii() else text


def _ask(language: Language, keys: Sequence[str], several_each: bool = False) -> str:
    names = [key if language == "english" else f"“{key}”" for key in keys]
    comma, conjunction = (", ", " and ") if language == "english" else ("、", "和")
    listed = conjunction.join(filter(None, [comma.join(names[:-1]), names[-1]]))
    return (_ASK_ALL if several_each else _ASK_EACH if len(keys) > 1 else _ASK_ONE)[language].format(keys=listed)


def _draw_keys(args: LookupArgs, language: Language, asked: int, decoys: int, rng: Rng) -> tuple[list[str], list[str]]:
    words = key_words(language)

    def fresh() -> str:
        return rng.uuid() if args.key_type == "uuid" else words.draw(rng)

    def alike(key: str) -> str:
        if args.key_type == "word":
            return words.look_alike(key, rng)
        return key[:18] + fresh()[18:] if rng.below(2) else fresh()[:18] + key[18:]

    keys = distinct(fresh, asked)
    models = cycle(keys)
    return keys, distinct((lambda: alike(next(models))) if args.look_alike else fresh, decoys, keys)


def _draw_shared_keys(args: LookupArgs, language: Language, count: int, rng: Rng) -> list[str]:
    """Keys of which any may be asked for, so look-alikes come from a small table of first by second halves."""
    words, side = key_words(language), math.ceil(math.sqrt(count))
    if not args.look_alike:
        return _draw_keys(args, language, count, 0, rng)[0]
    if args.key_type == "word":
        halves = product(rng.sample(words.firsts, side), [words.joint], rng.sample(words.seconds, side))
    else:
        halves = product([rng.uuid()[:18] for _ in range(side)], [""], [rng.uuid()[18:] for _ in range(side)])
    return rng.sample(["".join(parts) for parts in halves], count)


def _code_form(
    args: LookupArgs, language: Language, asked: Sequence[str], keys: Sequence[str], count: int
) -> AnswerPattern:
    rival = key_words(language).pattern if args.key_type == "word" else one_of(k for k in keys if k not in asked)
    return AnswerPattern(value_pattern(args.value_type, language), count, one_of(asked), rival)


class KeyValueTask(SyntheticTask):
    args: KeyValueArgs
    shares_haystack = True

    def make(self, cell: Cell, rng: Rng) -> Problem:
        keys, rivals = _draw_keys(self.args, cell.subset, self.args.queries, self.args.decoys, rng)
        return self._problems(cell, [*keys, *rivals], 1, rng)[0]

    def make_shared(self, cells: Sequence[Cell], rng: Rng) -> Sequence[Problem]:
        count = max(len(cells) * self.args.queries, self.args.queries + self.args.decoys)
        return self._problems(cells[0], _draw_shared_keys(self.args, cells[0].subset, count, rng), len(cells), rng)

    def _problems(self, cell: Cell, keys: list[str], questions: int, rng: Rng) -> list[Problem]:
        """The questions take the keys in turn, and those that are left are decoys."""
        args, language = self.args, cell.subset
        owners = [key for key in keys for _ in range(args.values)]
        codes = distinct(lambda: draw_value(args.value_type, language, rng), len(owners))
        facts = [_fact(language, key, code, args.values > 1) for key, code in zip(owners, codes, strict=True)]
        count = args.queries * args.values
        # The haystack's order is not the question's.
        orders = [rng.shuffled(range(number * count, (number + 1) * count)) for number in range(questions)]
        candidates = len(codes) + (cell.context_length // _TOKENS_PER_LINE if args.decoy_haystack else 0)
        spec = {
            "seed": rng.below(2**32),
            "key_type": args.key_type,
            "value_type": args.value_type,
            "one_of_several": args.values > 1,
            "avoid": [*keys[: questions * args.queries], *codes[: questions * count]],
        }
        decoys = scattered(rng.shuffled(facts[questions * count :]), rng)
        asked_keys = [keys[start : start + args.queries] for start in range(0, len(keys), args.queries)]
        return [
            Problem(
                question=_ask(language, asked, args.values > 1),
                needles=[facts[index] for index in order],
                expected=[codes[index] for index in sorted(order)],
                decoys=() if number else decoys,
                filler=spec if args.decoy_haystack else None,
                layout="lines" if args.decoy_haystack else "prose",
                # With no decoy there is nothing to guess among: finding the one code is the task.
                chance=count / candidates if candidates > count else 0.0,
                details={"keys": asked},
                private=_code_form(args, language, asked, keys, count),
            )
            for number, (order, asked) in enumerate(zip(orders, asked_keys, strict=False))
        ]

    def grade(self, problem: Problem, reply: str) -> Grade:
        keys = [key for key in problem.details["keys"] for _ in range(self.args.values)]
        grade = grade_values(read(reply, problem.question), problem.private, problem.expected, keys)
        given = [code for code, found in zip(problem.expected, grade.found, strict=True) if found]
        found = [any(code in needle for code in given) for needle in problem.needles]
        return replace(grade, found=found)

    def filler(self, language: Language, spec: dict[str, Any]) -> Iterator[str]:
        rng, avoid = Rng("key_value", spec["seed"]), set(spec["avoid"])
        keys = iter(rng.uuid, None) if spec["key_type"] == "uuid" else cycle(rng.shuffled(key_words(language).all()))
        for key in keys:
            code = draw_value(spec["value_type"], language, rng)
            if key not in avoid and code not in avoid:
                yield _fact(language, key, code, spec["one_of_several"]) + "\n"


class UuidTask(KeyValueTask):
    """Repeat a fresh UUID."""

    name = "uuid"
    Args = with_defaults(KeyValueArgs, value_type="uuid", decoys=0)


class MultiKeyTask(KeyValueTask):
    """Give one key's code, among keys that look alike."""

    name = "multi_key"
    Args = KeyValueArgs


class MultiValueTask(KeyValueTask):
    """Give all 4 codes of one key, among decoys."""

    name = "multi_value"
    Args = with_defaults(KeyValueArgs, values=4, decoys=3)


class MultiQueryTask(KeyValueTask):
    """Give the codes of 4 keys, among decoys."""

    name = "multi_query"
    Args = with_defaults(KeyValueArgs, queries=4, decoys=12)


class AbsentTask(SyntheticTask):
    """Give a key's code, or say that the text has none."""

    name = "absent"
    Args = LookupArgs
    args: LookupArgs
    shares_haystack = True

    def make(self, cell: Cell, rng: Rng) -> Problem:
        keys, rivals = _draw_keys(self.args, cell.subset, 1, self.args.decoys + 1, rng)
        return self._problems([cell], keys, rivals, rng)[0]

    def make_shared(self, cells: Sequence[Cell], rng: Rng) -> Sequence[Problem]:
        count = len(cells)
        keys = _draw_shared_keys(self.args, cells[0].subset, count + max(count, self.args.decoys + 1), rng)
        return self._problems(cells, keys[:count], keys[count:], rng)

    def _problems(self, cells: Sequence[Cell], keys: list[str], rivals: list[str], rng: Rng) -> list[Problem]:
        args, language = self.args, cells[0].subset
        codes = distinct(lambda: draw_value(args.value_type, language, rng), len(rivals))
        # A look-alike takes a missing needle's place, so that counting the codes gives nothing away.
        owners = [rival if _is_missing(cell) else key for cell, key, rival in zip(cells, keys, rivals, strict=False)]
        facts = [_fact(language, *pair) for pair in zip([*owners, *rivals[len(cells) :]], codes, strict=True)]
        decoys = scattered(facts[len(cells) :], rng)
        problems = []
        for cell, key, sentence, code in zip(cells, keys, facts, codes, strict=False):
            missing = _is_missing(cell)
            in_its_place = [Decoy(sentence, cell.depth_percent)] if missing else []
            problem = Problem(
                question=_ask(language, [key]) + _WAY_OUT[language],
                needles=[] if missing else [sentence],
                expected=[_NONE[language] if missing else code],
                decoys=in_its_place + decoys if cell is cells[0] else in_its_place,
                chance=0.5,
                details={"missing": missing},
                private=_or_none(_code_form(args, language, [key], [*keys, *rivals], 1), language),
            )
            problems.append(problem)
        return problems


def _is_missing(cell: Cell) -> bool:
    """Whether the cell's key is absent. Depths d and 100 - d differ, as do neighbouring seeds, for an even split."""
    coin = Rng("absent", cell.subset, cell.context_length, f"{abs(cell.depth_percent - 50):.1f}").below(2)
    return (coin + (cell.depth_percent > 50) + cell.seed) % 2 == 1


def _or_none(codes: AnswerPattern, language: Language) -> AnswerPattern:
    def spell(text: str) -> str:
        return canonical(text) if re.fullmatch(codes.value, text, re.IGNORECASE) else _NONE[language]

    return replace(codes, value=f"{codes.value}|(?:{_SAYS_NONE}){_NOT_OF_MORE}", spell=spell)
