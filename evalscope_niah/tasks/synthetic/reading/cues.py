"""The words that tell an answer from the talk around it. They apply to folded text in which values are masked."""

import re

VALUE, TOPIC, RIVAL = "\ue000", "\ue001", "\ue002"
"""Masks for a possible answer, for what the question asks about, and for what a decoy is about."""


def _any(english: str, chinese: str) -> str:
    return rf"(?:(?<![a-z])(?:{english})(?![a-z])|{chinese})"


_DENIAL = _any("not|n't|rather than|instead of|as opposed to", "而不是|不是|而非|并非") + rf"[\s\"']*(?={VALUE})"
_SUBORDINATE = _any(
    "while|whereas|although|though|because|since|via|through|after|before|followed by|unlike",
    "因为|虽然|至于|经过|通过|途经|其次|而(?!是)",
)
_CONCLUSION = _any(
    "so(?! is| does| far| on| many| much)|thus|therefore|hence|in conclusion|in summary|in short|that leaves",
    "所以|因此|综上所述|综上|可见|总之|故(?!宫|事)",
)
_ANSWER = (
    r"(?:(?<![a-z])(?:answers?(?: to (?:the|your) question)?|conclusion|result)"
    r"\s*(?:is|are|must be|would be|should be|[:=>]|\":|$)"
    r"|(?:答案|结论|结果)\s*(?:应该|应当|应|就)?(?:是|为|:|$)|答\s*:)"
)

SENTENCE_END = re.compile(r"(?:[!?。]|\.(?![a-z\d]))[\"')]*\s*|\n\s*")
CLAUSE_START = re.compile(
    rf"[,;]|(?=\()|(?<=\))|(?<!而)(?={_DENIAL}|{_SUBORDINATE}|{_CONCLUSION}|{_any('and|but', '但|而是')})"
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
CORRECTION = re.compile(_any("actually|wait|correction|sorry|i mean|on second", "其实|不对|更正|等等|抱歉"))
TURN = re.compile(f"{_CONCLUSION}|{_any('but|however', '但|不过')}")
SUPPOSITION = re.compile(
    _any("thought|might think|at first|initially|tempt[a-z]+|if you", "以为|起初|一开始|如果你|如果您")
)
ASIDE = re.compile(
    _any(
        "not|[a-z]+n't|cannot|never|no|others?|different|decoys?|distractors?|unrelated|irrelevant|ignored?|ignoring"
        "|note|similar|closest|below|less than|fewer|runners?-up|by the way|if|ruled? out"
        "|(?:elimin|exclud|reject|discard)[a-z]+|also (?:mention|list|has|contain|appear|give|saw|found)[a-z]*",
        "不是|不同|不在|不符|不算|不大于|没有|其他|其它|其余|别的|另一|无关|干扰|忽略|排除|注意|注:|相似|相近|小于"
        "|较少|顺便|如果|还出现|还提到",
    )
)
FILLER_WORDS = re.compile(
    _any(
        "and|or|then|also|it is|it's|they are|it must be|that would be|the|is|are|var|times?|occurrences?|counts?",
        "以及|或者|还有|应该是|就是|出现了?|[和与及或是约次]",
    )
    + r"|[\W\d_]"
)
"""What may stand between the items of a list. It covers the masks."""
CLOSING_TOKEN = re.compile(rf"({_ANSWER}[\s:]*)(?:-?[\d.]*\d|none|unknown|无|没有|未知|无法确定)(?=[.。]?\s*\Z)")
"""A last word that is given as the answer although it is no candidate."""
