"""The forms of a multiple-choice answer and of a label."""

import re
from collections.abc import Iterable, Sequence
from string import ascii_uppercase

from evalscope_niah.grading.reading import Reading
from evalscope_niah.grading.values import AnswerPattern, one_of, stated_values
from evalscope_niah.text.normalise import canonical, without_markup

_CALLED_RIGHT = r"\b(?:answer|correct|best|right|choose|pick)\b|答案|(?<!不)正确|故选|应选|最[符合]"
_NO_NOUN = r"(?:is|or|and|because|as|since|seems|appears|fits|matches|with|for|which|here)\b"
_LATIN = "a-z0-9\u0370-\u052f"


def choice_form(reading: Reading, choices: Sequence[str]) -> AnswerPattern:
    """Values are letters. Only a reply that gives none is read by the choices' texts."""
    letters = ascii_uppercase[: len(choices)]
    by_text = {canonical(without_markup(text)): letter for letter, text in zip(letters, choices, strict=True)}
    # The article and the pronoun come before a word. A small letter counts only where it stands alone.
    capital = rf"(?<![a-z\d])(?-i:(?![AI](?: (?!{_NO_NOUN})[a-z]|'))[{letters}])(?![a-z\d]|-[a-z])"
    letter = rf"{capital}|(?:(?<=\A)|(?<=\A\())[{letters}](?=\)|\W*\Z)"
    texts = one_of(text for text in map(without_markup, choices) if not re.fullmatch("[A-Za-z]", text))
    form = AnswerPattern(letter, topic=_CALLED_RIGHT, given=texts, stepwise=True, spell=str.upper)
    if stated_values(reading, form).values:
        return form
    return AnswerPattern(
        texts, topic=_CALLED_RIGHT, stepwise=True, spell=lambda text: by_text.get(canonical(text), text)
    )


def label_key(label: str) -> str:
    """`Card arrival` and `card_arrival` are one label, while `A+` and `A-` are two."""
    text = re.sub(r"(?<=\w)-(?=[^\W\d])|[\s_]+", " ", without_markup(label).casefold()).strip()
    return text.strip(" ?!.。\"'") or text or label.strip()


def label_form(labels: Iterable[str]) -> AnswerPattern:
    by_key = {label_key(label): label for label in labels}
    # The longest comes first, so that a label never matches inside a longer one.
    pattern = "|".join(map(_label_pattern, sorted(by_key, key=len, reverse=True)))
    return AnswerPattern(pattern, spell=lambda text: by_key.get(label_key(text), text))


def _label_pattern(key: str) -> str:
    body = r"[\s_-]".join(map(re.escape, key.split(" ")))
    if len(key) == 1 and key.isascii():  # The label A is not the article.
        body = f"(?-i:{re.escape(key.upper())})"
    opening = rf"(?<![{_LATIN}_-])(?<!\d\.)" if re.match(f"[{_LATIN}]", key) else ""
    closing = rf"(?![{_LATIN}_+]|-[{_LATIN}]|\.\d)" if re.match(f"[{_LATIN}]", key[-1]) else ""
    return opening + body + closing
