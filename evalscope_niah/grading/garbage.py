"""Whether a reply is no answer at all. There are two signs: it repeats itself, or little of it is language."""

import math
import threading
from collections import Counter
from collections.abc import Collection, Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import regex

from evalscope_niah.text.lexicon import STOP_WORDS

_TAIL = 4000
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}"
_LETTERS = rf"[[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED}]]+"
# A character of a script whose words are not set apart, a word or a number, a ruled line, a mark or a line break.
_PIECE = regex.compile(rf"[{_UNSPACED}]|{_LETTERS}(?:_{_LETTERS})*|[-=_*#|~]{{2,}}|\S|\n", regex.V1)
_RUN = regex.compile(r"(\w{1,8}?)\1{7,}")
_LIST_NUMBER = regex.compile(r"(?<!\S)\d{1,3}[.)](?= |\Z)|(?<=\s)\d{1,3}\Z")
_VALUE = regex.compile(r"[0-9a-f]{2,}|\d+\p{L}{0,3}|[\p{Lu}\d]{2,16}|\p{Lu}\p{Ll}{2,15}|[a-z]+(?:_[a-z0-9]+)+")
_STOPS = frozenset(",.:;!?，。、：；！？")
_NOTATION = "\n'\"`()[]{}\\$_^=+-*/|“”‘’（）【】"
_LEAST_PIECES, _VOCABULARY_GROWTH, _ENOUGH_VOCABULARY, _LEAST_REPEATS = 8, 0.65, 9, 3
_LEAST_LANGUAGE, _LEAST_NOISY_PIECES, _LONGEST_CODE = 0.55, 4, 48
_LONGEST_CLAUSE, _LONGEST_RUN = 7, 20
# On wordfreq's scale, a word at step 600 is one in a million, and one at 300 is one in a thousand.
_RAREST_WORD, _RAREST_GRAMMAR = 570, 300
_LOADING = threading.Lock()


class _Language(NamedTuple):
    words: frozenset[str]
    grammar: frozenset[str]
    """Its commonest words."""


def is_garbage(reply: str, prompt: str = "") -> bool:
    """Whether the reply repeats itself or is no language. The words of the `prompt` count as language."""
    text = reply[-_TAIL:]
    if not any(map(str.isalnum, text)):
        return len(text) > len("...")
    return _repeats(text.lower()) or _is_no_language(text, prompt)


def ending_run(reply: str) -> str | None:
    """The word or mark that the reply ends by writing over and over, as after a right answer."""
    run = regex.search(rf"(.{{1,20}}?)\1{{{_LONGEST_RUN},}}\Z", reply[-25 * _LONGEST_RUN :], regex.DOTALL)
    return run[1] if run else None


def is_broken_off_garbage(reply: str) -> bool:
    """Whether garbage explains a reply with no proper end or no usage. Ollama cuts a run of 30 equal tokens so."""
    return bool(ending_run(reply)) or is_garbage(reply)


def _repeats(text: str) -> bool:
    """Whether it loops: roughly, with a tiny vocabulary, or exactly, saying whole passages again from halfway on."""
    if 2 * sum(len(run[0]) for run in _RUN.finditer(text) if len(run[0]) > _LONGEST_RUN) > len(text):
        return True
    items = text.split(", ")
    if len(items) == len(set(items)) > 3 and len({len(item.split()) for item in items[1:]}) == 1:
        return False  # A list of different things of one form.
    pieces = _PIECE.findall(_LIST_NUMBER.sub("", text))
    # Tables, formulas and code have a mark after nearly every word.
    pieces = [piece for last, piece in pairwise([",", *pieces]) if piece[0] not in _NOTATION or not last[0].isalnum()]
    if (size := len(pieces)) < _LEAST_PIECES:
        return False
    # The number of equally common words that would be as easy to predict.
    vocabulary = math.prod((size / count) ** (count / size) for count in Counter(pieces).values())
    if vocabulary < min(size**_VOCABULARY_GROWTH, _ENOUGH_VOCABULARY):
        return True
    for part in (pieces, pieces[size // 2 :]):
        words = max(_LEAST_PIECES, len(part) // 8)
        passages = [tuple(part[start : start + words]) for start in range(len(part) - words)]
        if len(set(passages)) < len(passages) / _LEAST_REPEATS:
            return True
    return False


def _is_no_language(text: str, prompt: str) -> bool:
    pieces = _PIECE.findall(text)
    # Most replies pass without the prompt's words, and a long prompt is slow to split.
    if any(_reads_as(code, pieces, ()) for code in ("en", "zh")):
        return False
    given = set(_PIECE.findall(prompt.lower()))
    return not any(_reads_as(code, pieces, given) for code in _codes())


def _reads_as(code: str, pieces: Sequence[str], given: Collection[str]) -> bool:
    """Whether the pieces are mostly words of that language or `given` ones."""
    language, noise = _tally(pieces, given, _language(code))
    is_slight = len(noise) < _LEAST_NOISY_PIECES and sum(noise) < _LONGEST_CODE
    return is_slight or language >= _LEAST_LANGUAGE * (language + sum(noise))


def _tally(pieces: Sequence[str], given: Collection[str], own: _Language) -> tuple[int, list[int]]:
    """The size of what is language, and that of each piece that is not.

    Language mixes grammar with content, so a long run of either is none, even if all of it is words.
    """
    english, language, noise = _language("en"), 0, []
    stops = only_content = only_grammar = 0
    for piece in pieces:
        word, size = piece.lower(), len(piece.encode())
        stops = stops + 1 if piece in _STOPS else 0
        if stops or word == "\n" or word in own.grammar or word in english.grammar:
            only_content = 0
        elif word.isalpha():
            only_content += 1
        if word in STOP_WORDS:
            only_grammar += 1
        elif size > 1 and word[0].isalnum():
            only_grammar = 0

        is_word = word in own.words or word in english.words or _VALUE.fullmatch(piece)
        if stops > len("...") or only_grammar > _LONGEST_CLAUSE:
            noise.append(size)
        elif stops or piece[0] in _NOTATION or (size == 1 and word.isalnum()):
            continue
        elif word[0].isalnum() and (word in given or (is_word and only_content <= _LONGEST_CLAUSE)):
            language += size
        else:
            noise.append(size)
    return language, noise


@cache
def _codes() -> list[str]:
    from wordfreq import available_languages

    return list(dict.fromkeys(["en", "zh", *available_languages("small")]))


def _language(code: str) -> _Language:
    with _LOADING:  # Or each of a run's threads would load it.
        return _loaded(code)


@cache
def _loaded(code: str) -> _Language:
    from wordfreq import available_languages, read_cBpack

    steps = read_cBpack(available_languages("small")[code])

    def down_to(step: int) -> frozenset[str]:
        return frozenset(_PIECE.findall(" ".join(word for words in steps[:step] for word in words)))

    return _Language(down_to(_RAREST_WORD), down_to(_RAREST_GRAMMAR))
