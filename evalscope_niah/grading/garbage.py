"""Whether a reply is no answer at all: a loop, one repeated token, or no language."""

import re
import unicodedata

from evalscope_niah.text.lexicon import STOP_WORDS

_TAIL = 4000
_LONGEST_PERIOD = 400
_LEAST_REPEATS, _LEAST_CHARACTERS = 4, 16


def is_garbage(reply: str) -> bool:
    text = reply[-_TAIL:]
    unnumbered = re.sub(r"(?<!\S)\d{1,3}[.)](?: |\Z)|(?<=\s)\d{1,3}\Z", "", text)
    return _ends_in_a_loop(unnumbered) or any(
        test(text) for test in (_ends_in_a_loop, _is_no_language, _says_nothing, _stutters)
    )


def ends_in_garbage(reply: str) -> bool:
    """Such as a right answer and then `!!!!`. A small model may loop over words by itself, so those do not count."""
    tail = "".join(reply.split())[-24:]
    return len(tail) == 24 and not any(map(str.isalnum, tail)) and is_garbage(tail) and tail[-1] not in "-=|"


def _ends_in_a_loop(text: str) -> bool:
    """The loop must fill half the text, so that a long honest reply that was cut at a line of dashes is none."""
    for period in range(1, min(_LONGEST_PERIOD, len(text) // _LEAST_REPEATS) + 1):
        tail = text[-max(_LEAST_REPEATS * period, _LEAST_CHARACTERS, len(text) // 2) :]
        if len(tail) >= _LEAST_CHARACTERS and tail[period:] == tail[:-period]:
            return True
    return False


def _is_no_language(text: str) -> bool:
    marks = "".join(text.split())
    letters = [char for char in marks if char.isalnum()]
    undecodable = sum(char == "\ufffd" or unicodedata.category(char) in ("Cc", "Co", "Cn") for char in marks)
    # Random tokens come from all over the vocabulary, and so in many scripts. Japanese uses three.
    scripts = {unicodedata.name(char, "?")[:4] for char in letters if char.isalpha()}
    return len(marks) >= 4 and (len(letters) < len(marks) / 20 or undecodable > len(marks) / 5 or len(scripts) > 4)


def _stutters(text: str) -> bool:
    """Runs of a mark that rules no line, between stray words."""
    marks = "".join(text.split())
    return sum(len(run[0]) for run in re.finditer(r"([,;:!?，、。！])\1{3,}", marks)) >= max(10, len(marks) / 3)


def _says_nothing(text: str) -> bool:
    """A soup of the commonest tokens."""
    words = re.findall(r"\w+", text.lower())
    return len(words) >= 30 and sum(word not in STOP_WORDS for word in words) < len(words) / 20
