"""The rule scorer: whether a reply gives an answer, in any wording, with no model involved."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import islice

from evalscope_niah.scoring import lexicon
from evalscope_niah.scoring.answer_key import AnswerKey, key_of_answer, key_of_needle
from evalscope_niah.scoring.denial import asserted
from evalscope_niah.scoring.literal import holds, states
from evalscope_niah.scoring.matching import matches
from evalscope_niah.scoring.question import read_question
from evalscope_niah.scoring.tokens import Token, has_han, normalise, tokenise
from evalscope_niah.scoring.words import stem

__all__ = ["answer_occurs_in", "asserts", "finds", "given_away", "gives", "states"]


def finds(reply: str, needles: Sequence[str], question: str, answers: Sequence[Sequence[str]] = ()) -> list[bool]:
    """Per needle, whether the reply gives one of its `answers`, or else what the needle adds to the question."""
    text = normalise(reply)
    tokens = tokenise(text)
    found = []
    for at, needle in enumerate(needles):
        if answers and answers[at]:
            found.append(any(_gives(text, tokens, answer, question, None) for answer in answers[at]))
        else:
            others = tuple(other for other in needles if other != needle)
            found.append(_gives(text, tokens, needle, question, others))
    return found


def gives(reply: str, answers: Sequence[str], question: str = "") -> bool:
    """Whether the reply asserts one of these answers. Unlike `states`, it allows rewording and sees a denial."""
    return bool(answers) and finds(reply, [""], question, [answers])[0]


def _gives(text: str, tokens: list[Token], source: str, question: str, others: tuple[str, ...] | None) -> bool:
    """`source` is a needle among `others`, or a given answer where `others` is None."""
    wanted, asked = _tokens(source), _tokens(question)
    plain = "".join(token.text for token in wanted if token.kind != "mark")
    if not plain:
        return states(text, source)
    if plain in _YES_OR_NO and others is None:
        return _yes_or_no(tokens) == _YES_OR_NO[plain]
    negative = any(token.text in lexicon.NEGATORS for token in wanted)
    topic = {token.text for token in asked} - lexicon.FUNCTION_WORDS - lexicon.PREPOSITIONS
    said = asserted(tokens, asked, topic, negative)
    if holds(said, source):
        return True
    if has_han(source) and not ({token.text for token in wanted if token.kind != "mark"} - topic - {"的"}) & {
        t.text for t in said
    }:
        return False  # Decided without loading the Chinese dictionary.
    if negative and others is None and not any(token.text in lexicon.NEGATORS for token in tokens):
        return False
    key = _key(source, question, others)
    if negative and others is not None and not _is_denied(key, wanted):
        said = asserted(tokens, asked, topic, False)
    own = {token.text for token in wanted}
    rivals = [{token.text for token in _tokens(other)} for other in others or ()]
    owners = (own & topic) - set.intersection(*rivals) if rivals else set()
    strangers = (set().union(*rivals) & topic) - own if owners else set()
    return matches(key, said, text, known=own | topic, owners=owners, strangers=strangers)


def _is_denied(key: AnswerKey, needle: Sequence[Token]) -> bool:
    """Whether the needle's negation covers the answer, as in "never open the hatch"."""
    dropped = {token.start for token in asserted(needle, (), (), False) if not token.text}
    return any(word.start in dropped for word in key.required)


_YES_OR_NO = {"yes": True, "true": True, "是": True, "是的": True, "对": True}
_YES_OR_NO |= {"no": False, "false": False, "否": False, "不是": False, "不": False}
_VERDICT = re.compile(
    r"(?:^|[.,:\n。] |is )(yes|true|no|false|是 的|是|对|否|不 是|不)(?: 的)?(?: [.,;:!。\n(—\"-]|$| (?=it|the))"
)


def _yes_or_no(tokens: Sequence[Token]) -> bool | None:
    verdict = _VERDICT.search(" ".join(token.text for token in tokens if token.text != '"'))
    return _YES_OR_NO[verdict[1].replace(" ", "")] if verdict else None


@lru_cache(maxsize=4096)
def _tokens(text: str) -> tuple[Token, ...]:
    return tuple(tokenise(normalise(text).strip()))


@lru_cache(maxsize=4096)
def _key(source: str, question: str, others: tuple[str, ...] | None) -> AnswerKey:
    if others is None:
        return key_of_answer(source, read_question(question))
    return key_of_needle(source, read_question(question), others)


def answer_occurs_in(text: str, needle: str, question: str, answers: Sequence[str] = ()) -> str | None:
    """The answer's phrase, if a haystack already holds it in one piece."""
    lowered = text.lower()
    for phrase in answers or [_key(needle, question, ()).phrase]:
        anchor = max(re.findall(r"[a-z]+|\d+|[^\W\da-z_]+", phrase.lower()), key=len, default=phrase)
        edge = "" if has_han(anchor) else "(?![a-z])" if anchor.isalpha() else r"(?!\d)"
        reach = 2 * len(phrase) + 20
        for match in islice(re.finditer(re.escape(anchor) + edge, lowered), 2000):
            if states(lowered[max(match.start() - reach, 0) : match.end() + reach], phrase):
                return phrase
    return None


def given_away(question: str, needle: str, answers: Sequence[str] = ()) -> str | None:
    """The answer, if the question holds it. For a needle alone: if it adds no word to the question."""
    if answers:
        return next((answer for answer in answers if states(question, answer)), None)
    added = {stem(token.text) for token in _tokens(needle) if token.kind != "mark"}
    added -= {stem(token.text) for token in _tokens(question)}
    return None if added - lexicon.FUNCTION_WORDS - lexicon.COPULAS else needle.strip()


def asserts(reply: str, answer: str) -> bool:
    """Like `states`, but a mention that is denied does not count."""
    negative = any(token.text in lexicon.NEGATORS for token in _tokens(answer))
    return holds(asserted(tokenise(normalise(reply)), (), (), negative), answer)
