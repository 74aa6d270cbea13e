"""The words that tell an answer from the talk around it. They apply to folded text in which values are masked."""

import re

from evalscope_niah.grading import announcements
from evalscope_niah.grading.announcements import any_of

VALUE, TOPIC, RIVAL = "\ue000", "\ue001", "\ue002"
"""Masks for a possible answer, for what the question asks about, and for what a decoy is about."""

_DENIAL = any_of("not|n't|rather than|instead of|as opposed to", "而不是|不是|而非|并非") + rf"[\s\"']*(?={VALUE})"
_SUBORDINATE = any_of(
    "while|whereas|although|though|because|since|via|through|after|before|followed by|unlike",
    "因为|虽然|至于|经过|通过|途经|其次|而(?!是)",
)
_CONCLUSION = announcements.CONCLUSION
_ANSWER = (
    r"(?:(?<![a-z])(?:answers?(?: to (?:the|your) question)?|conclusion|result)"
    r"\s*(?:is|are|must be|would be|should be|[:=>]|\":|$)"
    r"|(?:答案|结论|结果)\s*(?:应该|应当|应|就)?(?:是|为|:|$)|答\s*:)"
)

SENTENCE_END = re.compile(r"(?:[!?。]|\.(?![a-z\d]))[\"')]*\s*|\n\s*")
CLAUSE_START = re.compile(
    rf"[,;]|(?=\()|(?<=\))|(?<!而)(?={_DENIAL}|{_SUBORDINATE}|{_CONCLUSION}|{any_of('and|but', '但|而是')})"
)

LIST_JOINT = re.compile(r",\s*and|,|and")
_JOINT = rf"[\s\"']*(?:{LIST_JOINT.pattern})[\s\"']*"
TIGHT_LIST = re.compile(
    rf"{VALUE}(?:{_JOINT}{VALUE}){{2,}}|{TOPIC}(?:{_JOINT}{TOPIC})+|(?:(?<=\n)|(?<=\. )){VALUE} and {VALUE}"
)
"""Its commas do not end a clause. Between just two values, a comma may."""

DENIED = re.compile(rf"{_DENIAL}|{VALUE}\s*(?:is (?:wrong|incorrect|not (?:it|correct|right|the answer))|不对|是错)")
SUBORDINATE = re.compile(rf"\s*(?:\(|{_SUBORDINATE})")
CONCLUSION = re.compile(rf"{_CONCLUSION}|{_ANSWER}")
ANSWER = re.compile(_ANSWER)
CORRECTION = re.compile(announcements.CORRECTION)
TURN = re.compile(f"{_CONCLUSION}|{announcements.CONTRAST}")
SUPPOSITION = re.compile(announcements.SUPPOSITION)
REJECTED = (
    r"(?: ?> ?\d+)?[ |(:?=>→—-]*"
    r"(?:[✗✘❌]|(?:no|nope|false|wrong|skip|too (?:small|low)|否|不是|不符合?|不满足)(?=[)|,.。]| *(?:\n|$)))"
)
"""What follows a value that the reply checks and turns down, as in "121 (no)"."""
ASIDE = re.compile(
    any_of(
        "not|[a-z]+n't|cannot|never|no|(?<!through )(?<!via )others?"
        "|different|decoys?|distractors?|unrelated|irrelevant|ignored?|ignoring"
        "|note|similar|closest|below|less than|fewer|runners?-up|by the way|if|ruled? out"
        "|(?:elimin|exclud|reject|discard)[a-z]+|also (?:mention|list|has|contain|appear|give|saw|found)[a-z]*",
        "不是|不同|不在|不符|不算|不大于|没有|(?<!通过)其他|其它|其余|别的|另一|无关|干扰|忽略|排除|注意|注:|相似|相近|小于"
        "|较少|顺便|如果|还出现|还提到",
    )
)
FILLER_WORDS = re.compile(
    any_of(
        "and|or|then|also|it is|it's|they are|it must be|that would be|the|is|are|var|times?|occurrences?|counts?",
        "以及|或者|还有|应该是|就是|出现了?|[和与及或是约次]",
    )
    + r"|[\W\d_]"
)
"""What may stand between the items of a list. It covers the masks."""
CLOSING_TOKEN = re.compile(rf"({_ANSWER}[\s:]*)(?:-?[\d.]*\d|none|unknown|无|没有|未知|无法确定)(?=[.。]?\s*\Z)")
"""A last word that is given as the answer although it is no candidate."""
