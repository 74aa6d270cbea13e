"""Text as tokens (words, numbers, Chinese characters and marks), and as whole words and their stems."""

import logging
import re
import threading
import warnings
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import accumulate, pairwise
from typing import Any, Literal, NamedTuple

import snowballstemmer

from evalscope_niah.text import lexicon, numerals
from evalscope_niah.text.normalise import has_han

TokenKind = Literal["word", "number", "han", "mark"]
_STEMMER_LOCK = threading.Lock()  # The stemmer keeps state.
_STEMMER = snowballstemmer.stemmer("english")


class Token(NamedTuple):
    text: str
    kind: TokenKind
    start: int
    end: int


# Scripts that do not put spaces around words are read a character at a time.
_UNSPACED = "\u0e00-\u0e7f\u3007\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f"
_ALNUM = rf"[^\W_{_UNSPACED}]"
_DIGIT = "[零〇一二两三四五六七八九]"
_NUMERAL = "[零〇一二两三四五六七八九十百千万亿]"
_SUFFIXES = "|".join(sorted({*lexicon.UNITS, "st", "nd", "rd", "th", "s", "x", "k", "b", "bn"}, key=len, reverse=True))
_TOKEN = re.compile(
    rf"""(?P<date>[12]\d{{3}}[-/.](?:0?[1-9]|1[0-2])[-/.][0-3]?\d(?![-\d]))
      |(?P<sign>(?<!{_ALNUM})(?<![-%)°])-[$€£¥]?)?
        (?:[vV](?=\d+\.\d))?
        (?P<number>(?:\d{{1,2}}(?::\d\d){{1,2}}|\d{{1,3}}(?:,\d{{3}}){{1,6}}(?:\.\d+)?|\d+(?:\.\d+){{0,5}}
                     |(?<![\w.)\]"'*])\.\d+)(?!\d))
        (?:(?P<suffix>(?i:{_SUFFIXES}))?(?!{_ALNUM})|(?<=[.:,]\d)|(?<=[.:,]\d\d))
      |(?P<word>(?i:[ap]\.m\b\.?|c\+\+|[cf]\#)|{_ALNUM}+(?:'(?:[A-Za-z]{{1,2}}|clock)\b)?)
      |(?P<idiom>{"|".join(lexicon.NUMERAL_IDIOMS)})
      |(?P<numeral>(?:(?!{"|".join(lexicon.NUMERAL_IDIOMS)}){_NUMERAL}){{1,24}}
                   (?:点{_DIGIT}{{1,8}}(?![十刻分])[万亿]?)?)
      |(?P<han>[{_UNSPACED}])
      |(?P<mark>[,;:!?。、\n()"—%]|\.(?!{_ALNUM})|(?<=[a-z]{{2}})\.(?=[A-Z])|(?<=\ )-(?=\ ))""",
    re.VERBOSE,
)
MONEY_SCALES = {"k": 10**3, "m": 10**6, "b": 10**9, "bn": 10**9}
_NOT_A_COUNT = lexicon.words("no any some every this that which the each only")


def tokenise(text: str) -> list[Token]:
    """The tokens of normalised text."""
    tokens: list[Token] = []
    for match in _TOKEN.finditer(text):
        kind, (start, end), found = match.lastgroup, match.span(), match.group()
        if kind == "word":
            word, _, clitic = found.casefold().replace(".", "").partition("'")
            if clitic == "t":
                tokens += Token(word.removesuffix("n"), "word", start, end), Token("not", "word", end, end)
            else:
                tokens.append(Token(word if clitic in lexicon.CLITICS else word + clitic, "word", start, end))
        elif kind == "han":
            tokens.append(Token(found, "han", start, end))
        elif kind == "mark":
            if found == "%":
                tokens.append(Token("percent", "word", start, end))
            elif found != "." or not tokens or tokens[-1].text not in lexicon.ABBREVIATIONS:
                tokens.append(Token(found, "mark", start, end))
        elif kind == "date":
            tokens += _date(found, start)
        elif match["number"]:
            number = ("-" if match["sign"] else "") + numerals.from_digits(match["number"])
            suffix = (match["suffix"] or "").lower()
            if suffix in MONEY_SCALES and text[max(0, start - 1) : start] in tuple("$€£¥"):
                number, suffix = numerals.scaled(number, MONEY_SCALES[suffix]), ""
            tokens.append(Token(number, "number", start, match.end("number")))
            if suffix and suffix not in ("st", "nd", "rd", "th"):
                tokens.append(Token(suffix, "word", match.end("number"), end))
        elif kind == "numeral" and (value := numerals.from_han(found)):
            tokens.append(Token(value, "number", start, end))
        else:
            tokens += (Token(char, "han", position, position + 1) for position, char in enumerate(found, start))
    return _join_numbers(tokens)


def _date(date: str, start: int) -> list[Token]:
    year, month, day = re.split(r"\D", date)
    return [
        Token(year, "number", start, start + 4),
        Token(lexicon.MONTH_NAMES[int(month) - 1], "word", start + 5, start + 5 + len(month)),
        Token(str(int(day)), "number", start + 6 + len(month), start + len(date)),
    ]


def _join_numbers(tokens: list[Token]) -> list[Token]:
    """Makes one token of "minus forty-two", "2.5 million" or "3万"."""
    texts = [token.text for token in tokens]
    joined: list[Token] = []
    position = 0
    while position < len(tokens):
        token, used = tokens[position], 1
        if token.text in numerals.VALUES or token.text in numerals.SCALES:
            if _is_count(texts, position):
                value, used = numerals.from_words(texts[position : position + 16])
                token = Token(value, "number", token.start, tokens[position + used - 1].end)
        elif token.kind == "number" and (clock := _clock(texts[position : position + 4])):
            used = 3 if texts[position + 2] == "半" else 4
            token = Token(clock, "number", token.start, tokens[position + used - 1].end)
        elif token.kind == "number":
            for following in tokens[position + 1 : position + 3]:
                if not (factor := numerals.SCALES.get(following.text) or numerals.HAN_SCALES.get(following.text)):
                    break
                token, used = Token(numerals.scaled(token.text, factor), "number", token.start, following.end), used + 1
        if token.kind != "number":
            joined.append(token)
        elif joined and joined[-1].text in ("minus", "negative", "负"):
            joined[-1] = Token("-" + token.text, "number", joined[-1].start, token.end)
        elif ("below", "zero") in pairwise(texts[position + used : position + used + 3]):
            joined.append(token._replace(text="-" + token.text))
        elif texts[max(position - 2, 0) : position] == ["零", "下"]:
            joined[-2:] = [Token("-" + token.text, "number", joined[-2].start, token.end)]
        elif texts[max(position - 3, 0) : position] == ["百", "分", "之"]:
            joined[-3:] = token._replace(start=joined[-3].start), Token("percent", "word", token.end, token.end)
        else:
            joined.append(token)
        position += used
    return joined


def _clock(texts: list[str]) -> str | None:
    """The time of day that these tokens spell, if any: 六点半 and 6点30分 are 6:30."""
    match = texts[1:2] == ["点"] and re.match(r"(\d\d?) 点 (?:半|(\d\d?) 分)", " ".join(texts))
    return f"{match[1]}:{match[2] or 30:0>2}" if match else None


def _is_count(texts: list[str], position: int) -> bool:
    """Whether a number word is meant as a number. It is not in "one of them", "First, ..." or "per second"."""
    word, before = texts[position], texts[position - 1] if position else ""
    after = texts[position + 1] if position + 1 < len(texts) else ""
    if word == "one":
        return after in numerals.SCALES or (after != "of" and (before not in _NOT_A_COUNT or before == "only"))
    if word == "second" and (before in ("a", "per", "one") or before[-1:].isdigit()):
        return False
    return not (word in numerals.ORDINALS and after == "," and before in ("", ".", "\n"))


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
    with _STEMMER_LOCK:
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
    """Splits a number from its measure word: 三天 and 第三 hold a number, while 三文鱼 does not."""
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
