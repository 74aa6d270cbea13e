"""Whole words: English ones by their stems, Chinese ones as jieba cuts them."""

import logging
import threading
import warnings
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import accumulate
from typing import Any

import snowballstemmer

from evalscope_niah.text import lexicon
from evalscope_niah.text.normalise import has_han
from evalscope_niah.text.tokens import Token, tokenise

_LOCK = threading.Lock()  # The stemmer keeps state.
_STEMMER = snowballstemmer.stemmer("english")


@cache
def _jieba() -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        import jieba
    jieba.setLogLevel(logging.ERROR)
    return jieba


def segment(text: str) -> list[str]:
    return list(_jieba().cut(text))


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    word = (lexicon.UNITS.get(word) or lexicon.SAME_WORD.get(word, word)) if word.isascii() else word
    if not (3 < len(word) < 30 and word.isascii() and word.isalpha()):
        return word
    with _LOCK:
        return str(_STEMMER.stemWord(word))


def split_words(text: str) -> Iterator[list[Token]]:
    """The words and marks of normalised text. A Chinese word has a token for each character."""
    starts = set(accumulate(map(len, segment(text)), initial=0)) if has_han(text) else set()
    group: list[Token] = []
    for token in tokenise(text):
        chinese = has_han(text[token.start : token.end])
        if group and (not chinese or token.start in starts):
            yield from _apart_from_its_measure(group)
            group = []
        if chinese:
            group.append(token)
        else:
            yield [token]
    yield from _apart_from_its_measure(group)


def _apart_from_its_measure(group: list[Token]) -> list[list[Token]]:
    """三天 and 第三 hold a number that can stand alone, while 三文鱼 does not."""
    if len(group) > 1 and group[0].text == "第":
        return [group[:1], *_apart_from_its_measure(group[1:])]
    if len(group) > 1 and group[0].kind == "number":
        measure = "".join(token.text for token in group[1:])
        if measure in lexicon.UNITS or measure in lexicon.MEASURE_WORDS:
            return [group[:1], group[1:]]
    return [group] if group else []


@lru_cache(maxsize=50_000)
def is_chinese_name(word: str) -> bool:
    """Whether jieba takes the word for the name of a person, a place or an organisation."""
    _jieba()
    from jieba import posseg

    return len(word) > 1 and any(part.flag.startswith(("nr", "ns", "nt")) for part in posseg.cut(word))
