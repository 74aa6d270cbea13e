"""The rule scorer: whether a reply gives an answer, in any wording, with no model involved."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import islice

from evalscope_niah.grading import lexicon
from evalscope_niah.grading.answer_key import AnswerKey, keys_of_answer, keys_of_needle
from evalscope_niah.grading.commitment import committed
from evalscope_niah.grading.dates import gives_date
from evalscope_niah.grading.denial import YES_OR_NO, asserted, invites_denial, is_negative, yes_or_no
from evalscope_niah.grading.literal import holds, states
from evalscope_niah.grading.matching import Reply, Setting
from evalscope_niah.grading.own_answer import own_answer
from evalscope_niah.grading.question import read_question
from evalscope_niah.grading.restatement import restated_yes_or_no
from evalscope_niah.grading.tokens import Token, has_han, normalise, tokenise
from evalscope_niah.grading.words import stem

__all__ = ["answer_occurs_in", "asserts", "finds", "given_away", "gives", "states"]

_GRAMMAR = lexicon.FUNCTION_WORDS | lexicon.PREPOSITIONS | lexicon.COPULAS
_LETTER_AS_WORD = re.compile(r"a \w|(?:^|(?<=[.!?] ))[AI] (?!is\b)[a-z]|I'", re.MULTILINE)
_PLACES_CHECKED = 2000


def finds(reply: str, needles: Sequence[str], question: str, answers: Sequence[Sequence[str]] = ()) -> list[bool]:
    """Per needle, whether the reply gives one of its `answers`, or else what the needle adds to the question."""
    if all(own_answer(needle, question) == needle for needle in needles):  # A needle may itself list questions.
        reply = own_answer(reply, question)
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


def gives(reply: str, answers: Sequence[str], question: str = "", source: str = "") -> bool:
    """Whether the reply settles on one of these answers. `source` is the text that the question is about.

    Unlike `states`, it allows rewording, and sees a denial, a guess and a change of mind.
    """

    def holds_one(part: str) -> bool:
        text = normalise(part)
        tokens = tokenise(text)
        return any(_gives(text, tokens, answer, question, None) for answer in answers)

    return bool(answers) and holds_one(committed(reply, answers, question, source, holds_one))


def asserts(reply: str, answer: str) -> bool:
    """Like `states`, but a mention that is denied does not count."""
    tokens = tokenise(normalise(reply))
    return holds(tokens if is_negative(_tokens(answer)) else asserted(tokens), answer)


def answer_occurs_in(text: str, needle: str, question: str, answers: Sequence[str] = ()) -> str | None:
    """The answer's phrase, if a haystack already holds it in one piece."""
    lowered = text.lower()
    for phrase in answers or [key.phrase for key in _keys(needle, question, ())[:1]] or [needle.strip()]:
        anchor = min(re.findall(r"[a-z]+|\d+|[^\W\da-z_]+", phrase.lower()), key=lowered.count, default=phrase)
        edge = "" if has_han(anchor) else "(?![a-z])" if anchor.isalpha() else r"(?!\d)"
        reach = 2 * len(phrase) + 20
        for match in islice(re.finditer(re.escape(anchor) + edge, lowered), _PLACES_CHECKED):
            if states(lowered[max(match.start() - reach, 0) : match.end() + reach], phrase):
                return phrase
    return None


def given_away(question: str, needle: str, answers: Sequence[str] = ()) -> str | None:
    """The answer, if the question holds it. For a needle alone: the needle, if it adds no word to the question."""
    if answers:
        return next((answer for answer in answers if states(question, answer)), None)
    return None if set(map(stem, _content(needle))) - set(map(stem, _content(question))) else needle.strip()


def _gives(text: str, tokens: list[Token], source: str, question: str, others: tuple[str, ...] | None) -> bool:
    """`source` is a needle among `others`, or a given answer where `others` is None."""
    plain = "".join(token.text for token in _tokens(source) if token.kind != "mark")
    if not plain:
        return states(text, source)
    if plain in YES_OR_NO and others is None:
        verdict = yes_or_no(tokens)
        return (restated_yes_or_no(tokens, _tokens(question)) if verdict is None else verdict) == YES_OR_NO[plain]
    if plain in ("a", "i"):  # The letter, not the word that opens a noun phrase or a sentence.
        tokens = [token for token in tokens if not _LETTER_AS_WORD.match(text, token.start)]
    own, topic = _content(source), _content(question)
    negative = is_negative(_tokens(source))
    said = asserted(tokens, _tokens(question), topic, keep_denied=negative or invites_denial(_tokens(question)))
    if holds(said, source) or (negative and holds(tokens, source)):
        return True
    if others is None and (same_date := gives_date(said, _tokens(source))) is not None:
        return same_date
    if has_han(source) and not any(token.text in own and token.text not in topic for token in said):
        return False  # Decided without loading the Chinese dictionary.
    rivals = [_content(other) for other in others or ()]
    owners = (own & topic) - set.intersection(*rivals) if rivals else set()
    setting = Setting(own | topic, owners, (set().union(*rivals) & topic) - own if owners else set())
    keys = _keys(source, question, others)
    if not negative or invites_denial(_tokens(question)):
        return any(map(Reply(text, said, setting).fits, keys))
    # The source's denial may be the answer itself, as in "never open the hatch", or lie in another clause.
    denied = {token.start for token in asserted(_tokens(source)) if not token.text}
    denies = is_negative(tokens) or any(token.text in lexicon.PROHIBITIONS for token in tokens)
    whole, affirmed = Reply(text, said, setting), Reply(text, asserted(tokens, _tokens(question), topic), setting)
    return any(
        denies and whole.fits(key) if any(slot[0].start in denied for slot in key.required) else affirmed.fits(key)
        for key in keys
    )


@lru_cache(maxsize=4096)
def _tokens(text: str) -> tuple[Token, ...]:
    return tuple(tokenise(normalise(text).strip()))


def _content(text: str) -> set[str]:
    return {token.text for token in _tokens(text) if token.kind != "mark"} - _GRAMMAR


@lru_cache(maxsize=4096)
def _keys(source: str, question: str, others: tuple[str, ...] | None) -> list[AnswerKey]:
    if others is None:
        return keys_of_answer(source, read_question(question))
    return keys_of_needle(source, read_question(question), others)
