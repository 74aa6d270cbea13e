"""Retrieval of codes by their keys, among keys that look alike."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import cycle
from typing import Any, Literal

from pydantic import Field

from evalscope_niah.core.cell import Cell, Language
from evalscope_niah.core.randomness import Rng
from evalscope_niah.grading.grade import Grade
from evalscope_niah.grading.reading import read
from evalscope_niah.grading.values import Form, grade_values, one_of
from evalscope_niah.tasks.base import Problem, TaskArgs
from evalscope_niah.tasks.synthetic.arguments import with_defaults
from evalscope_niah.tasks.synthetic.base import SyntheticTask
from evalscope_niah.tasks.synthetic.placing import scattered
from evalscope_niah.tasks.synthetic.vocabulary import ValueType, distinct, draw_value, key_words, value_pattern

KeyType = Literal["word", "uuid"]

_ONLY_CODE = {"english": "The code for {key} is {value}.", "chinese": "“{key}”的口令是 {value}。"}
_ONE_OF_THE_CODES = {"english": "One of the codes for {key} is {value}.", "chinese": "“{key}”的口令之一是 {value}。"}
_ASK_ONE = {"english": "What is the code for {keys}?", "chinese": "{keys}的口令是什么？"}
_ASK_EACH = {"english": "What are the codes for {keys}?", "chinese": "{keys}的口令分别是什么？"}
_ASK_ALL = {"english": "What are all the codes for {keys}?", "chinese": "{keys}的口令有哪些？请全部列出。"}
# Roughly; it only sets the chance score.
_TOKENS_PER_LINE = 20


class LookupArgs(TaskArgs):
    decoys: int = Field(7, ge=0, le=100, description="Keys that are in the text but not asked for.")
    key_type: KeyType = Field("word", description="Keys are two-part words or UUIDs.")
    value_type: ValueType = Field("number", description="Codes are 7-digit numbers, two-part words or UUIDs.")
    look_alike: bool = Field(True, description="Each decoy key shares half of an asked key.")


class KeyValueArgs(LookupArgs):
    queries: int = Field(1, ge=1, le=20, description="Keys that are asked for.")
    values: int = Field(1, ge=1, le=20, description="Codes that each key has.")
    decoy_haystack: bool = Field(False, description="The whole haystack is lines of other keys and their codes.")


def fact(language: Language, key: str, value: str, one_of_several: bool = False) -> str:
    text = (_ONE_OF_THE_CODES if one_of_several else _ONLY_CODE)[language].format(key=key, value=value)
    # Chinese sets off Latin letters and digits with a space, but not its own words.
    return text.replace(" ", "") if language == "chinese" and not value.isascii() else text


def ask(language: Language, keys: Sequence[str], several_each: bool = False) -> str:
    names = [key if language == "english" else f"“{key}”" for key in keys]
    comma, conjunction = (", ", " and ") if language == "english" else ("、", "和")
    listed = conjunction.join(filter(None, [comma.join(names[:-1]), names[-1]]))
    return (_ASK_ALL if several_each else _ASK_EACH if len(keys) > 1 else _ASK_ONE)[language].format(keys=listed)


def draw_keys(args: LookupArgs, language: Language, asked: int, decoys: int, rng: Rng) -> tuple[list[str], list[str]]:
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


def code_form(args: LookupArgs, language: Language, keys: Sequence[str], rivals: Sequence[str], count: int) -> Form:
    rival = key_words(language).pattern if args.key_type == "word" else one_of(rivals)
    return Form(value_pattern(args.value_type, language), count, one_of(keys), rival)


class KeyValueTask(SyntheticTask):
    args: KeyValueArgs

    def draw(self, cell: Cell, rng: Rng) -> Problem:
        args, language = self.args, cell.subset
        keys, rivals = draw_keys(args, language, args.queries, args.decoys, rng)
        owners = [key for key in (*keys, *rivals) for _ in range(args.values)]
        codes = distinct(lambda: draw_value(args.value_type, language, rng), len(owners))
        facts = [fact(language, key, code, args.values > 1) for key, code in zip(owners, codes, strict=True)]
        count = args.queries * args.values
        # The text's order is not the question's.
        order = rng.shuffled(range(count))
        candidates = len(codes) + (cell.context_length // _TOKENS_PER_LINE if args.decoy_haystack else 0)
        spec = {
            "seed": rng.below(2**32),
            "key_type": args.key_type,
            "value_type": args.value_type,
            "one_of_several": args.values > 1,
            "avoid": [*keys, *codes[:count]],
        }
        return Problem(
            question=ask(language, keys, args.values > 1),
            needles=[facts[index] for index in order],
            expected=codes[:count],
            decoys=scattered(rng.shuffled(facts[count:]), rng),
            filler=spec if args.decoy_haystack else None,
            layout="lines" if args.decoy_haystack else "prose",
            # With no decoy there is nothing to guess among: finding the one code is the task.
            chance=count / candidates if candidates > count else 0.0,
            details={"keys": keys},
            private=code_form(args, language, keys, rivals, count),
        )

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
                yield fact(language, key, code, spec["one_of_several"]) + "\n"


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
