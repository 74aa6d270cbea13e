"""Whole words: English ones by their stems, Chinese ones as jieba cuts them."""

import logging
import threading
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

from evalscope_niah.grading import lexicon
from evalscope_niah.grading.tokens import Token, has_han, normalise, tokenise

_LOCK = threading.Lock()  # The stemmer keeps state, and jieba should load once.


@cache
def _stemmer() -> Any:
    import snowballstemmer

    return snowballstemmer.stemmer("english")


@cache
def _jieba() -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        import jieba
    jieba.setLogLevel(logging.ERROR)
    segmenter = jieba.Tokenizer()
    # Building the dictionary is as quick as reading jieba's cache, and leaves no file in a shared folder.
    segmenter.FREQ, segmenter.total = segmenter.gen_pfdict(segmenter.get_dict_file())
    segmenter.initialized = True
    return segmenter


def segment(text: str) -> list[str]:
    with _LOCK:
        segmenter = _jieba()
    return list(segmenter.cut(text))


@cache
def _dictionary() -> bytes:
    with _LOCK, _jieba().get_dict_file() as file:
        return bytes(file.read())


@lru_cache(maxsize=50_000)
def part_of_speech(word: str) -> str:
    """The tag in jieba's dictionary, or "" for a word that it lacks. This spares loading jieba's tagger."""
    dictionary = _dictionary()
    at = dictionary.find(f"\n{word} ".encode())
    return dictionary[at : at + 200].split()[2].decode() if at >= 0 else ""


def usual_spelling(word: str) -> str:
    return (lexicon.UNITS.get(word) or lexicon.SAME_WORD.get(word, word)) if word.isascii() else word


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    word = usual_spelling(word)
    if not (3 < len(word) < 30 and word.isascii() and word.isalpha()):
        return word
    with _LOCK:
        return str(_stemmer().stemWord(word))


@dataclass(frozen=True)
class Word:
    text: str
    parts: tuple[str, ...]
    """Its tokens' stems: one for an English word or a number, one a character for a Chinese word."""
    kind: str
    capital: bool
    start: int
    end: int
    classes: frozenset[str] = frozenset()
    """Set by `word_classes.classify`."""

    def is_(self, *classes: str) -> bool:
        return not self.classes.isdisjoint(classes)


def split_words(text: str) -> list[Word]:
    """The words and marks of normalised text."""
    return [_word(text, tokens) for tokens in _grouped(text)]


def _word(text: str, tokens: list[Token]) -> Word:
    first, last = tokens[0], tokens[-1]
    parts = tuple(stem(token.text) for token in tokens)
    if len(tokens) == 1:
        return Word(first.text, parts, first.kind, text[first.start : first.end][:1].isupper(), first.start, last.end)
    return Word(text[first.start : last.end], parts, "han", False, first.start, last.end)


def _grouped(text: str) -> Iterator[list[Token]]:
    starts, position = set(), 0
    for piece in segment(text) if has_han(text) else ():
        starts.add(position)
        position += len(piece)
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
        if measure in lexicon.UNITS or measure in lexicon.LIGHT_WORDS or measure in "个岁月日点层楼人倍度":
            return [group[:1], group[1:]]
    return [group] if group else []


def search_terms(text: str) -> list[str]:
    """The terms by which BM25 compares texts."""
    return ["".join(word.parts) for word in split_words(normalise(text)) if word.kind != "mark"]
