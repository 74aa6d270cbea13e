"""One spelling for each number, whether it came in digits, English words or Chinese numerals."""

import re
from collections.abc import Sequence
from decimal import Decimal

_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
seventeen eighteen nineteen"""
_ORDINALS = """first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth
fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"

ORDINALS = {word: value for value, word in enumerate(_ORDINALS.split(), 1)} | {"thirtieth": 30}
VALUES = {word: value for value, word in enumerate(_SMALL.split())} | ORDINALS
VALUES |= {word: 10 * value for value, word in enumerate(_TENS.split(), 2)}
SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
HAN_SCALES = {"百": 100, "千": 10**3, "万": 10**4, "亿": 10**8}
AMOUNT_SCALES = SCALES | {name: HAN_SCALES[name] for name in "万亿"}
"""Those in which a question may ask for an amount."""
_HAN_DIGITS = str.maketrans("零〇一二两三四五六七八九", "001223456789")


def from_digits(digits: str) -> str:
    """`1,200.50` is `1200.5` and `09:00` is `9`. Other leading zeros stay, as `007` is a name."""
    digits = digits.replace(",", "")
    if ":" in digits:
        return re.sub(r"^0(?=\d)|(:00)+$", "", digits)
    if digits.count(".") == 1:
        whole, _, fraction = digits.partition(".")
        return f"{whole or 0}.{fraction}".rstrip("0").rstrip(".")
    return digits


def scaled(number: str, factor: int) -> str:
    try:
        return format((Decimal(number) * factor).normalize(), "f")
    except ArithmeticError:
        return number


def from_han(numeral: str) -> str | None:
    digits = numeral.translate(_HAN_DIGITS).replace("点", ".")
    if re.fullmatch(r"[\d.]+", digits):
        return from_digits(digits)
    if numeral[0] in HAN_SCALES:  # 千万 and 百万 are figures of speech more often than amounts.
        return None
    if numeral[-1] in "万亿" and "点" in numeral and (head := from_han(numeral[:-1])):
        return scaled(head, HAN_SCALES[numeral[-1]])
    import cn2an

    try:
        return from_digits(str(cn2an.cn2an(numeral.replace("〇", "零"), "smart")))
    except (ValueError, KeyError, IndexError):
        return None


def from_words(words: Sequence[str]) -> tuple[str, int]:
    """The number that `words` begin with, and how many words it takes. Groups join: "nineteen eighty" is 1980."""
    groups, total, part, used = "", 0, 0, 0
    for word, following in zip(words, [*words[1:], ""], strict=True):
        previous = words[used - 1] if used else ""
        if previous in ORDINALS:
            break
        if word in SCALES:
            part = (part or 1) * SCALES[word]
            if SCALES[word] > 100:
                total, part = total + part, 0
        elif word in VALUES:
            adds = previous not in VALUES or (VALUES[previous] >= 20 and VALUES[word] < 10)
            if not adds and word in ORDINALS:
                break
            if not adds:
                groups, total, part = groups + str(total + part), 0, 0
            part += VALUES[word]
        elif word == "point" and following in VALUES and "." not in groups:
            groups, total, part = f"{groups}{total + part}.", 0, 0
        elif not (word == "and" and previous in SCALES and following in VALUES):
            break
        used += 1
    return groups + str(total + part), used
