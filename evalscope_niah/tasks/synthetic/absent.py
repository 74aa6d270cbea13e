"""A lookup whose key is missing in half the cells."""

import re
from collections.abc import Sequence
from dataclasses import replace

from evalscope_niah.core.cell import Cell, Language
from evalscope_niah.core.randomness import Rng
from evalscope_niah.grading.values import AnswerPattern, whole
from evalscope_niah.tasks.base import Decoy, Problem
from evalscope_niah.tasks.synthetic.base import SyntheticTask, scattered
from evalscope_niah.tasks.synthetic.key_value import LookupArgs, ask, code_form, draw_keys, draw_shared_keys, fact
from evalscope_niah.tasks.synthetic.vocabulary import distinct, draw_value
from evalscope_niah.text.normalise import canonical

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


class AbsentTask(SyntheticTask):
    """Give a key's code, or say that the text has none."""

    name = "absent"
    Args = LookupArgs
    args: LookupArgs
    shares_haystack = True

    def make(self, cell: Cell, rng: Rng) -> Problem:
        keys, rivals = draw_keys(self.args, cell.subset, 1, self.args.decoys + 1, rng)
        return self._problems([cell], keys, rivals, rng)[0]

    def make_shared(self, cells: Sequence[Cell], rng: Rng) -> Sequence[Problem]:
        count = len(cells)
        keys = draw_shared_keys(self.args, cells[0].subset, count + max(count, self.args.decoys + 1), rng)
        return self._problems(cells, keys[:count], keys[count:], rng)

    def _problems(self, cells: Sequence[Cell], keys: list[str], rivals: list[str], rng: Rng) -> list[Problem]:
        args, language = self.args, cells[0].subset
        codes = distinct(lambda: draw_value(args.value_type, language, rng), len(rivals))
        # A look-alike takes a missing needle's place, so that counting the codes gives nothing away.
        owners = [rival if _is_missing(cell) else key for cell, key, rival in zip(cells, keys, rivals, strict=False)]
        facts = [fact(language, *pair) for pair in zip([*owners, *rivals[len(cells) :]], codes, strict=True)]
        decoys = scattered(facts[len(cells) :], rng)
        problems = []
        for cell, key, sentence, code in zip(cells, keys, facts, codes, strict=False):
            missing = _is_missing(cell)
            in_its_place = [Decoy(sentence, cell.depth_percent)] if missing else []
            problem = Problem(
                question=ask(language, [key]) + _WAY_OUT[language],
                needles=[] if missing else [sentence],
                expected=[_NONE[language] if missing else code],
                decoys=in_its_place + decoys if cell is cells[0] else in_its_place,
                chance=0.5,
                details={"missing": missing},
                private=_or_none(code_form(args, language, [key], [*keys, *rivals], 1), language),
            )
            problems.append(problem)
        return problems


def _is_missing(cell: Cell) -> bool:
    """Depths d and 100 - d get opposite cases, as do neighbouring seeds, so that every length is split evenly."""
    coin = Rng("absent", cell.subset, cell.context_length, f"{abs(cell.depth_percent - 50):.1f}").below(2)
    return (coin + (cell.depth_percent > 50) + cell.seed) % 2 == 1


def _or_none(codes: AnswerPattern, language: Language) -> AnswerPattern:
    def spell(text: str) -> str:
        return canonical(text) if re.fullmatch(codes.value, text, re.IGNORECASE) else _NONE[language]

    return replace(codes, value=f"{codes.value}|(?:{_SAYS_NONE}){_NOT_OF_MORE}", spell=spell)
