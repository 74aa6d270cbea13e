"""What a free-text reply stands by: not a guess among alternatives, nor what its final answer replaces."""

import re
from collections.abc import Callable, Sequence

from evalscope_niah.grading import lexicon
from evalscope_niah.grading.announcements import CONCLUSION, CONTRAST, SUPPOSITION, announcements
from evalscope_niah.grading.denial import yes_or_no
from evalscope_niah.grading.literal import states
from evalscope_niah.grading.tokens import Token, has_han, normalise, tokenise
from evalscope_niah.grading.words import stem

_SENTENCES = re.compile(r"(?<=[.!?;])(?=\s)|(?<=[。\n])")
_CLAUSE_END = re.compile(r"[.,;!?](?:\s|$)|[。\n(]")
_WITHDRAWN = re.compile(
    rf"(?:\bI (?:first |initially )?(?:thought|assumed)|\b(?:one|you) might think|以为)"
    rf"[^.。\n]{{1,80}}?[.。]? ?(?={CONTRAST})",
    re.IGNORECASE,
)
_OR = re.compile(r",? or (?:maybe |perhaps |possibly )?|,? ?(?:或者是?|或是?|还是|也可能是)")
_LEAD_IN = re.compile(r"^.*(?:\b(?:is|was|be|it's|either|maybe|perhaps|probably|possibly) |[:是])", re.IGNORECASE)
_GRAMMAR = lexicon.FUNCTION_WORDS | lexicon.PREPOSITIONS | lexicon.COPULAS | lexicon.CLAUSE_OPENERS | lexicon.NEGATORS
# "The answer is clear" and "the answer is given in clause 4" name no other answer.
_REMARK = re.compile(
    r"(?:[a-z]{3,}(?:ed|ly)|clear|correct|right|simple|certain|obvious|explicit|found|given|shown|taken|drawn|written|yes)\b"
    r"|根据|基于|依据|来自|出自|从|在|由|[明正准]确|肯定|确定|唯一|显|[他她它这该此其上]|以上"
)
_SHORT = 4


def committed(reply: str, answers: Sequence[str], question: str, source: str, gives: Callable[[str], bool]) -> str:
    """The part of the reply that counts. `gives` tells whether a text holds one of the answers.

    Alternatives that the `source` itself lists are a quotation, not a guess.
    """
    text = re.sub(r"[*`]", "", normalise(reply))

    def is_rival(phrase: str) -> bool:
        return any(_is_alike(phrase, normalise(answer), text) for answer in answers) and not gives(phrase)

    for rest in (announcements(text, "answer|答案").firm or _restatements(text, question))[:1]:
        stated = _CLAUSE_END.split(rest)[0].strip(' "')
        if yes_or_no(tokenise(stated)) is not None and all(yes_or_no(_tokens(a)) is not None for a in answers):
            return rest
        if is_rival(stated) and not any(_is_short_for(stated, answer) for answer in answers):
            return rest
    kept = _WITHDRAWN.sub("", text)
    if not any(_OR.search(answer) for answer in answers):
        kept = "".join(part for part in _SENTENCES.split(kept) if not _is_guess(part, source, gives, is_rival))
    return reply if kept == text else kept


def _restatements(text: str, question: str) -> list[str]:
    """The 30 days of "..., but the notice period is 30 days.", unless the reply spoke of the notice period before."""
    asked = _content(question) - {"long"}
    turn, clause = rf"(?:{CONTRAST}|{CONCLUSION})是?,? ?", r"[^,.。\n]"
    pattern = rf"{turn}({clause}{{1,60}}?)(?: is | are | was |是|为)({clause}{{1,30}})[.。]?\s*\Z"
    match = re.search(pattern, text[-200:], re.IGNORECASE)
    if not match or re.search(SUPPOSITION, match[1], re.IGNORECASE):
        return []
    subject = _content(match[1])
    return [match[2]] if subject and subject <= asked and not subject & _content(text[: -len(match[0])]) else []


def _is_guess(sentence: str, source: str, gives: Callable[[str], bool], is_rival: Callable[[str], bool]) -> bool:
    joint = _OR.search(sentence)
    if not joint:
        return False
    listed = _LEAD_IN.sub("", sentence[: joint.start()].strip()) + sentence[joint.start() :]
    items = [item.strip(' ".。!?;\n') for part in _OR.split(listed) for item in re.split(", |、", part)]
    if len(items) == 2 and joint[0] == ", or ":  # "Mumbai, or Bombay" is one place.
        return False
    rivals = [item for item in items if not gives(item)]
    return 0 < len(rivals) < len(items) and all(map(is_rival, rivals)) and not states(source, listed)


def _is_alike(phrase: str, answer: str, reply: str) -> bool:
    """Whether a phrase could stand in the answer's place: an amount in the same unit, a name for a name."""
    ours, theirs = _tokens(answer), _tokens(phrase)
    if not ours or not theirs or len(theirs) > len(ours) + _SHORT // (1 if has_han(phrase) else 2):
        return False
    if ours[0].kind == "number" or theirs[0].kind == "number":
        units = [[stem(token.text) for token in tokens if token.kind != "number"] for tokens in (ours, theirs)]
        return ours[0].kind == theirs[0].kind and units[1] in (units[0], [])
    if has_han(phrase) != has_han(answer) or (phrase.isupper() != answer.isupper() and phrase.isascii()):
        return False  # A translation or an abbreviation.
    if "'s " in phrase:
        return False  # A description, such as "Switzerland's second city".
    if answer[:1].isupper() and answer in reply:
        return bool(re.match(r"(?:the )?[A-Z]", phrase)) and theirs[0].text not in _GRAMMAR | {"yes"}
    if len(ours) > 1 and not has_han(answer):
        return False  # "Bad weather" may well stand for "heavy rain".
    return theirs[0].text not in _GRAMMAR and not _REMARK.match(phrase.lower().removeprefix("the "))


def _is_short_for(phrase: str, answer: str) -> bool:
    """Robert is short for Robert Smith, but 30 days is not for 90 days."""
    return _content(phrase) <= _content(answer)


def _tokens(text: str) -> list[Token]:
    tokens = [token for token in tokenise(normalise(text)) if token.kind != "mark"]
    return tokens[1:] if len(tokens) > 1 and tokens[0].text in ("the", "a", "an") else tokens


def _content(text: str) -> set[str]:
    return {stem(token.text) for token in _tokens(text) if token.text not in _GRAMMAR}
