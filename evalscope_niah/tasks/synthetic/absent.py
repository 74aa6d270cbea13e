"""A lookup whose key is missing in half the cells."""

import re
from dataclasses import replace

from evalscope_niah.core.cell import Cell, Language
from evalscope_niah.core.randomness import Rng
from evalscope_niah.grading.own_answer import own_answer
from evalscope_niah.tasks.base import Decoy, Grade, Problem, Task
from evalscope_niah.tasks.synthetic.key_value import LookupArgs, ask, draw_keys, fact, sought_codes
from evalscope_niah.tasks.synthetic.placing import scattered
from evalscope_niah.tasks.synthetic.reading.answer import Sought
from evalscope_niah.tasks.synthetic.reading.folding import canonical, fold, whole
from evalscope_niah.tasks.synthetic.scores import answer_in, grade_values
from evalscope_niah.tasks.synthetic.vocabulary import distinct, draw_value

_NONE = {"english": "none", "chinese": "无"}
_WAY_OUT = {"english": ' If the text gives no code for it, answer "none".', "chinese": "如果文中没有给出，请回答“无”。"}

_TOLD = "mention|give|provide|state|specif|list|contain|include|appear|exist|say|have|find|found|see|present|available"
_SAYS_NONE = "|".join(
    [
        whole("none(?! of)|n/a|no such"),
        whole("no (?!further|additional|more|other)(?:[a-z]+ )?(?:code|mention|information|entry|record)s?"),
        rf"(?:not|n't|never|unable to) (?:[a-z]+ly |be )?(?:(?:{_TOLD})[a-z]*|in the (?:[a-z]+ )?text)",
        r"(?:isn't|is not) (?:one|any|a code)(?![a-z])",
        # On its own or as a verdict, but not inside a word such as 无法 or 毫无.
        r"(?:(?<![\u4e00-\u9fff])|(?<=[是为答]))(?:无|没有(?!\"\w))(?![\u4e00-\u9fff])",
        r"(?:没有?|未)(?:[在从]文[本章]?中|被|能|明确|直接)*(?:提到|提及|提供|给出|找到|出现|记录|记载|包含|列出|说明)",
        r"(?:文[本章]?[中里]并?)(?:没有|无(?![法论疑需]))|(?:没有|无)(?:此|该|相关|对应的?)?(?:口令|信息|记录)|不存在|找不到|查无",
    ]
)
# These say that the key is missing only in a reply that gives it no code. KEY stands for the key.
_IMPLIES_NONE = "|".join(
    [
        whole("missing|absent|nowhere|lacks?|omits?|omitted|undefined|unspecified|unlisted"),
        whole("none of|neither|nothing|no (?:match|sign|trace|reference|occurrence|result|value|key)[a-z]*"),
        r"(?:not|n't) (?:among|one of|there|here|in |on |part of|occur|show|match|cover|refer|defin|assign|includ)",
        r"(?:not|no) (?:one |that |any )?(?:for |of |about )?[\"']?KEY",
        r"(?:[没未不无]有?|并非)(?:涉及|包[含括]|含有?|见|发现|查到|看到|收录|属于|在(?:其中|文|列)|关于|一个|任何|匹配)",
        r"缺失|缺少|(?:没有|并无|不是|而非)\"?KEY",
    ]
)
_NOT_OF_MORE = r"(?![a-z ]*(?:again|elsewhere|else|further|additional|more)(?![a-z])|更多)"


class AbsentTask(Task):
    """Give a key's code, or say that the text has none."""

    name = "absent"
    Args = LookupArgs
    args: LookupArgs

    def make(self, cell: Cell, rng: Rng) -> Problem:
        args, language, missing = self.args, cell.subset, _is_missing(cell)
        keys, rivals = draw_keys(args, language, 1, args.decoys + 1, rng)
        codes = distinct(lambda: draw_value(args.value_type, language, rng), len(rivals))
        # One more look-alike takes a missing needle's place, so that counting the codes gives nothing away.
        owners = rivals if missing else [*keys, *rivals[1:]]
        first, *others = (fact(language, key, code) for key, code in zip(owners, codes, strict=True))
        return Problem(
            question=ask(language, keys) + _WAY_OUT[language],
            needles=[] if missing else [first],
            expected=[_NONE[language] if missing else codes[0]],
            decoys=[*([Decoy(first, cell.depth_percent)] if missing else []), *scattered(others, rng)],
            chance=0.5,
            details={"missing": missing},
            private=_or_none(sought_codes(args, language, keys, rivals, 1), language),
        )

    def grade(self, problem: Problem, reply: str) -> Grade:
        answer = answer_in(problem, reply)
        if answer.only_decoys and _implies_none(own_answer(reply, problem.question), problem.private.topic):
            none = problem.private.spell("")
            answer = replace(answer, values=[none], mentions=[*answer.mentions, none])
        return grade_values(problem, answer)


def _is_missing(cell: Cell) -> bool:
    """Depths d and 100 - d get opposite cases, as do neighbouring seeds, so that every length is split evenly."""
    coin = Rng("absent", cell.subset, cell.context_length, f"{abs(cell.depth_percent - 50):.1f}").below(2)
    return (coin + (cell.depth_percent > 50) + cell.seed) % 2 == 1


def _implies_none(reply: str, key: str) -> bool:
    subject = rf"{key}|{whole('codes?|keys?')}|口令|\A\W*(?:it|missing|absent)"
    cue = _IMPLIES_NONE.replace("KEY", f"(?:{key})")
    return any(re.search(subject, part) and re.search(cue, part) for part in re.split(r"[.。\n]", fold(reply)))


def _or_none(codes: Sought, language: Language) -> Sought:
    def spell(text: str) -> str:
        return canonical(text) if re.fullmatch(codes.value, text) else _NONE[language]

    return replace(codes, value=f"{codes.value}|(?:{_SAYS_NONE}){_NOT_OF_MORE}", spell=spell)
