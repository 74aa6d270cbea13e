"""The words with which a reply announces its answer, shared by every reader of a final answer."""

import re
from typing import NamedTuple


def any_of(english: str, chinese: str) -> str:
    return rf"(?:(?<![a-z])(?:{english})(?![a-z])|{chinese})"


CONCLUSION = any_of(
    "so(?! is| does| far| on| many| much)|thus|therefore|hence|in conclusion|in summary|in short|that leaves",
    "所以|因此|综上所述|综上|可见|总之|故(?!宫|事)",
)
CORRECTION = any_of("actually|wait|correction|sorry|i mean|on second", "其实|不对|更正|等等|抱歉")
CONTRAST = any_of("but|however", "但|不过")
SUPPOSITION = any_of("thought|might think|at first|initially|tempt[a-z]+|if you", "以为|起初|一开始|如果你|如果您")

_BE = r"(?:(?:is|would be|must be|should be)\b|应该是|应为|是|为|选(?!项))"
_PICKS = (
    r"\bI(?:'d|'ll| would| will)? (?:choose|pick|select|go with|lean towards?|settle on)\b|\bI'm going with\b"
    r"|\b(?:best|closest|better) (?:fit|match) (?:here )?is\b"
    r"|选择|选(?![项择])|最(?:合适|符合|贴切|恰当)的是|应归[为入]"
)
_TURN = re.compile(f"{CONCLUSION}|{CONTRAST}", re.IGNORECASE)
_SETTLES = re.compile(f"{CONCLUSION}|{CORRECTION}|{any_of('final|correct|overall', '最终|正确')}", re.IGNORECASE)
# "My initial answer", "if he lied, the answer" and "similar examples have the label" are not the reply's own answer.
_TENTATIVE = re.compile(
    SUPPOSITION
    + "|"
    + any_of(
        "initial|tentative|preliminary|otherwise|if(?! i )|(?:first|wrong|incorrect|alternative|possible)(?= [a-z]+$)"
        "|(?:examples?|another)(?=[^,]*$)",
        "初步|否则|如果(?!必须|一定|非要)|(?:示例|例子)(?=[^,]*$)",
    ),
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"[.!?]\s|[。\n]")
_LAST_FEW = 8


class Announcements(NamedTuple):
    """The text that follows each announcement, from the most to the least binding."""

    firm: list[str]
    tentative: list[str]


def announcements(text: str, nouns: str, markers: str = "(?!)") -> Announcements:
    """`nouns` name an answer, and `markers` are further ways to write "Answer:".

    "Answer: X" and "so the answer is X" bind more than a passing "the answer is X". Among equals the last one counts.
    """
    pattern = (
        rf"(?P<marked>(?:{nouns})\"? ?{_BE}? ?[:=]|{markers})"
        rf"|(?:{nouns})(?: here| for this \w+)?\"? ?{_BE}|(?P<picked>{_PICKS})"
    )
    binding, passing, tentative = [], [], []
    for match in reversed(list(re.finditer(pattern, text, re.IGNORECASE | re.MULTILINE))[-_LAST_FEW:]):
        sentence = _SENTENCE_END.split(text[max(match.start() - 200, 0) : match.start()])[-1]
        rest = text[match.end() :].lstrip(" :\n")
        if _TENTATIVE.search(_TURN.split(sentence)[-1] + re.split(r"\W", match[0])[0]):
            tentative.append(rest)
        elif match["marked"] is not None or (_SETTLES.search(sentence) and not match["picked"]):
            binding.append(rest)
        else:
            passing.append(rest)
    return Announcements(binding + passing, tentative)


def conclusion(text: str) -> str:
    """What follows "therefore" or "but" in the reply's last sentence, if that sentence is finished."""
    if not text.endswith((".", "。", "!")):
        return ""
    *before, rest = _TURN.split(_SENTENCE_END.split(text[:-1])[-1])
    return rest.lstrip(" ,") if before and not _TENTATIVE.search(rest) else ""
