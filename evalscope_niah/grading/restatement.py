"""The yes or no of a reply that says neither word, but turns the question into a statement."""

import re
from collections.abc import Sequence

from evalscope_niah.grading import lexicon
from evalscope_niah.grading.tokens import Token
from evalscope_niah.grading.words import stem

_NEGATORS = lexicon.words("not no non never cannot 不 没 未 无 非")
_GRAMMAR = (
    lexicon.FUNCTION_WORDS
    | lexicon.COPULAS
    | lexicon.PREPOSITIONS
    | _NEGATORS
    | lexicon.words("ca wo answer so therefore 可 以 否 法 予 答 案 所")
)
# The patterns run over tokens that are joined by single spaces.
_UNDECIDED = re.compile(
    r"\?|^ ?(?:is|are|was|were|do|does|did|can|if) (?!not)|\b(?:whether|unclear|unknown|maybe|might|sure|know)\b"
    r"|\b(?:not|no|cannot) (?:\w+ )?(?:mention|say|stat|specif|information|indicat|tell|determin|find|clear|evidence)"
    r"|吗|[是能可] 否|可 能|如 果|知 道|清 楚|确 定|判 断|[没未] (?:\S ){0,3}(?:提|说|找|信 息)"
)
_SENTENCE = re.compile(r"[^.!?。\n]+[.!?。\n]?")
_CLAUSE_END = re.compile(r"[,;:(]| (?:but|because|although|while|if|unless|但|因 为) ")


def restated_yes_or_no(reply: Sequence[Token], question: Sequence[Token]) -> bool | None:
    """False for "The deposit is not refundable.", to "Is the deposit refundable?". None where it is not plain."""
    asking = [part for part in _SENTENCE.findall(_joined(question)) if part.strip()]
    sentence = next((part for part in reversed(asking) if part.endswith("?")), "".join(asking[-1:]))
    words = re.sub(r"(\S) [不没] (?=\1)|or not", "", sentence).strip(" ?.。").split()
    asked = [stem(word) for word in words if word not in _GRAMMAR and word.isalnum()]
    if not asked or _NEGATORS & set(words):
        return None
    verdicts = {
        _verdict(re.sub(r"\bnon(?=[a-z]{4})", "non ", clause).strip(" .!。\n").split(), asked)
        for sentence in _SENTENCE.findall(_joined(reply))
        if not _UNDECIDED.search(sentence)
        for clause in _CLAUSE_END.split(sentence)
    } - {None}
    return verdicts.pop() if len(verdicts) == 1 else None


def _verdict(words: list[str], asked: list[str]) -> bool | None:
    """A clause decides if it has all of the question's words, or no words of its own."""
    content = {stem(word) for word in words if word not in _GRAMMAR and word.isalnum()}
    if content >= set(asked):  # The "no" of "refundable with no fee" comes too late to deny it.
        last = max(at for at, word in enumerate(words) if stem(word) in asked)
        return not _NEGATORS & set(words[:last])
    if not content <= set(asked):
        return None
    if _NEGATORS & set(words):
        return False
    return True if asked[-1] in content or words == ["可", "以"] else None


def _joined(tokens: Sequence[Token]) -> str:
    return " ".join(token.text for token in tokens)
