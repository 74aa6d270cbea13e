"""Finding an answer as it is written, between word and number boundaries."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from evalscope_niah.grading import lexicon
from evalscope_niah.grading.tokens import Token, has_han, normalise, tokenise
from evalscope_niah.grading.words import segment

_SUFFIXES = "色子儿们字的了类肉咪"


def states(reply: str, answer: str) -> bool:
    """Whether the reply holds this answer. Case, width, punctuation and Markdown do not matter; boundaries do."""
    if _pattern(answer) is None:
        return bool(answer.strip()) and answer.strip() in reply
    return holds(tokenise(normalise(reply)), answer)


def holds(tokens: Sequence[Token], answer: str) -> bool:
    pattern = _pattern(answer)
    if pattern is None:
        return False
    character = normalise(answer).strip(' \n."。!')
    if len(character) == 1 and has_han(character) and tokenise(character)[0].kind == "han":
        return any(token.text == character and stands_alone(tokens, at) for at, token in enumerate(tokens))
    return pattern.search(f" {' '.join(t.text for t in tokens if t.kind != 'mark' or not t.text)} ") is not None


def stands_alone(tokens: Sequence[Token], at: int) -> bool:
    """Whether a Chinese character is a word here: 茶 is in 喝茶, but 无 is not in 无法, nor 猫 in 熊猫."""
    start = end = at
    while start > max(at - 4, 0) and tokens[start - 1].kind == "han":
        start -= 1
    while end < min(at + 4, len(tokens) - 1) and tokens[end + 1].kind == "han":
        end += 1
    if start == end:
        return True
    position, character = start, tokens[at].text
    for word in segment("".join(token.text for token in tokens[start : end + 1])):
        position += len(word)
        if position > at:
            before, _, after = word.partition(character)
            return before in lexicon.LIGHT_VERB_CHARACTERS + "小只" and after in _SUFFIXES
    return False


@lru_cache(maxsize=4096)
def _pattern(answer: str) -> re.Pattern[str] | None:
    """Matches tokens that are joined by spaces. `XK-42` is also `XK42`, but `1,5` is never `15`."""
    pieces = [
        piece
        for token in tokenise(normalise(answer))
        if token.kind != "mark"
        for piece in (re.findall(r"\d+|\D+", token.text) if token.kind == "word" else [token.text])
    ]
    if not pieces:
        return None
    pattern = re.escape(pieces[0])
    for left, right in pairwise(pieces):
        two_numbers = left[-1].isdigit() and right[0].isdigit() and min(len(left), len(right)) < 3
        pattern += (" " if two_numbers else " ?") + re.escape(right)
    return re.compile(f" {pattern} ")
