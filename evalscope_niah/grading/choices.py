"""Reads the choice that a reply settles on, as models really write it."""

import re
from collections.abc import Sequence

from evalscope_niah.grading import rule
from evalscope_niah.grading.announcements import announcements, conclusion
from evalscope_niah.grading.tokens import normalise

_DRESSING = re.compile(
    r"\\(?:text|textbf|mathrm|mathbf)\b|\\[()\[\]]|</?(?:b|strong|u|em)>|</?(?i:letter|字母)>|\$LETTER|[*_`#$]"
)
_NOUNS = r"answer|答案|(?:choice|option|选项)(?! ?[:=])|(?:final|correct|my) (?:choice|option)|正确选项"
_MARKERS = r"\\boxed|<answer>|^ ?(?:final )?answer(?= ?-? ?\(?[A-Z]\)?\.? *$| *$)"
_CALLED_RIGHT = re.compile(
    r"(?<![A-Za-z])(?<![Ii]f )(?<! or )([A-Z])\)? ?"
    r"(?:is (?:the )?(?:correct|right|best|answer|most likely)|项?[是为]?(?:正确|最[符合可]))"
)
_CLOSING_LETTER = re.compile(r"(?:(?:\bis|it's|\bbe|\bto) (?:option |choice )?|[是为] ?)\(?([A-Z])\)?[.。]?$")
_RULES_OUT = re.compile(r"(?:is|was|can|could|did|does) ?(?:not|n't)|can't|innocent|unlikely|ruled? out|alibi|不|排除")
_OPENING = r"[\s:(\[{<【〔\"'>-]*(?i:(?:option|choice|letter|选项) ?[(\[]?)?"
_LETTER = re.compile(rf"{_OPENING}([A-Za-z])(?![A-Za-z0-9]|['-][A-Za-z])[)\]}}>】〕\"']*(.*)")
_ONE_SENTENCE = re.compile(r"[^.。\n]{1,300}[.。!]|[^.。\n]{1,25}")
_SECOND_LETTER = re.compile(r" ?(?:,|/|&|or|and|或者?|和|、) ?\(?[A-Z]\)?(?![A-Za-z']| [a-z])")


def read_choice(reply: str, choices: Sequence[str]) -> int | None:
    """The position of the chosen one, or None if the reply settles on no single choice."""
    text = _DRESSING.sub("", normalise(reply)).strip()
    firm, tentative = announcements(text, _NOUNS, _MARKERS)
    for rest in firm:
        line = rest.partition("\n")[0]
        if _names_two(line):
            return None
        if (chosen := _read_line(line, choices, announced=True)) is not None:
            return chosen
    if (chosen := _read_unannounced(text, choices)) is not None:
        return chosen
    # A first thought stands only if the reply ends with it.
    last = next((rest for rest in tentative if _ONE_SENTENCE.fullmatch(rest) and not _names_two(rest)), "")
    return _read_line(last, choices, announced=True)


def _read_unannounced(text: str, choices: Sequence[str]) -> int | None:
    lines = [line for line in text.split("\n") if line.strip()]
    lettered = [line for line in lines if re.match(r"\W*[A-Z][).:]", line)]
    if not lines or (len(lettered) > 1 and lines[-1] in lettered and lines[-2] in lettered):
        return None  # It only lists the choices.
    concluded = conclusion(text)
    called_right = set(_CALLED_RIGHT.findall(concluded) or _CALLED_RIGHT.findall(text))
    if called_right and _plain(re.sub(r"^\W*[A-Z]\b", "", lines[-1])) not in ("", *map(_plain, choices)):
        return _read_line(called_right.pop(), choices, announced=True) if len(called_right) == 1 else None
    is_verdict = bool(_ONE_SENTENCE.fullmatch(text))
    for line in [lines[-1], lines[0]] if len(lettered) < 2 else lines[-1:]:
        if not _names_two(line) and (chosen := _read_line(line, choices, announced=is_verdict)) is not None:
            return chosen
    if _names_two(concluded) or _RULES_OUT.search(concluded):
        return None
    return _read_line(concluded, choices, announced=True)


def _names_two(line: str) -> bool:
    letter = _LETTER.match(line)
    return bool(letter and letter[1].isupper() and _SECOND_LETTER.match(letter[2]))


def _read_line(line: str, choices: Sequence[str], announced: bool) -> int | None:
    """An `announced` line may word its choice freely. Any other must be just a letter or a choice."""
    plain = [_plain(choice) for choice in choices]
    if _plain(line) in plain and len(_plain(line)) > 1:
        return plain.index(_plain(line))
    letter = _LETTER.match(line)
    position = ord(letter[1].upper()) - ord("A") if letter else len(choices)
    if letter and position < len(choices):
        rest = letter[2]
        if len(_plain(rest)) > 1 and _plain(rest) in plain and _plain(rest) != plain[position]:
            return None  # One choice's letter with another's text.
        # "A dog did it" and "I think" begin with a word, not with a choice's letter.
        is_word = line[letter.end(1) :].startswith(" ") and re.match(r" (?!because|since|is\b|as\b)\w", rest)
        is_letter = letter[1].isupper() and (not is_word or (announced and letter[1] not in "AI"))
        if is_letter or not rest.strip(" .。") or _plain(rest) == plain[position]:
            return position
    if not announced:
        return None
    letters = re.findall(r"(?<![A-Za-z])([A-Z])\)", line) + _CLOSING_LETTER.findall(line)
    cited = {ord(found) - ord("A") for found in letters} & set(range(len(choices)))
    named = [at for at, choice in enumerate(choices) if rule.asserts(line[:1000], choice)]
    named = [at for at in named if not any(plain[at] != plain[other] and plain[at] in plain[other] for other in named)]
    return next((next(iter(found)) for found in (cited, named) if len(found) == 1), None)


def _plain(text: str) -> str:
    return _DRESSING.sub("", normalise(text)).casefold().strip(" \n.。,:!()[]{}<>\"'")
