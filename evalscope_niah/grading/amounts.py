"""A rounded amount, and the numbers of a reply that give it more exactly or in another scale."""

import re
from collections.abc import Iterator
from decimal import Decimal, InvalidOperation

from evalscope_niah.grading.terms import Text
from evalscope_niah.text import lexicon, numerals
from evalscope_niah.text.words import MONEY_SCALES

_AMOUNT = re.compile(
    r"\W*?(?:[A-Z]{3} )?[$€£¥]?-?[$€£¥]?(?:[1-9][\d,]*|0?)(?:\.(?P<decimals>\d+))? ?(?P<unit>%|[^\W\d]+)?\.?"
)
_ASKS_FOR_AN_AMOUNT = re.compile(
    r"\bhow (?:much|many|long|far)\b|\b(?:percent\w*|ratio|rate|margin|average|mean|total|amount|share|round\w*|usd)\b"
    r"|[%$€£¥]|多少|比[例率]|[率额]|平均|保留",
    re.IGNORECASE,
)
_ASKS_FOR_A_NAME = re.compile(
    r"\b(?:code|version|id|pin|password|(?:what|which) (?:year|section))\b|\Awhen \w+ (?:the|it)\b"
    r"|哪一?年|密码|口令|编号|版本",
    re.IGNORECASE,
)
_CURRENCIES = set("$€£¥")
_CLOSE = Decimal("0.01")


def more_exact(reply: Text, answer: str, question: str) -> Iterator[str]:
    """The reply's numbers that round to the answer. Nothing for a code or a year, which must be exact."""
    form, numbers = _AMOUNT.fullmatch(answer.strip()), [each for each in Text(answer).tokens if each.kind == "number"]
    if not form or len(numbers) != 1 or (right := _value(numbers[0].text)) is None:
        return
    currency, unit = set(answer) & _CURRENCIES, (form["unit"] or "").lower()
    scale = _scale_in(unit) or (MONEY_SCALES.get(unit) if currency else None)
    if unit and not scale and unit not in ("%", "x", *lexicon.UNITS):
        return
    asked = None if scale else _scale_in(question)
    looks_like_an_amount = unit or asked or _ASKS_FOR_AN_AMOUNT.search(question + answer)
    is_amount = looks_like_an_amount and not _ASKS_FOR_A_NAME.search(question)
    decimals = form["decimals"] or ""
    step = Decimal(scale or 1).scaleb(-len(decimals))
    step_without_zeros = Decimal(scale or 1).scaleb(-len(decimals.rstrip("0")))
    for token, following in zip(reply.tokens, [*reply.stems[1:], ""], strict=False):
        written = reply.text[max(0, token.start - 1) : token.end]
        sign, is_percent, own = set(written[:1]) & _CURRENCIES, following == "percent", _scale_in(written)
        if token.kind != "number" or (value := _value(token.text)) is None or not (is_amount or sign or is_percent):
            continue
        has_other_unit = following in lexicon.UNITS.values() and lexicon.UNITS.get(unit, following) != following
        if (has_other_unit and not scale) or (sign and currency and sign != currency):
            continue
        readings = [value, value / (asked or 1)]
        if is_percent and not unit:
            readings.append(value / 100)
        elif unit == "%" and not is_percent and abs(value) < 1:
            readings.append(value * 100)
        # A figure from a table in millions has neither that word nor a currency.
        if own and sign and not (asked or unit or currency) and len(right.normalize().as_tuple().digits) > 2:
            readings.append(value / own)
        error = min(abs(reading - right) for reading in readings)
        # A whole number may be a count that was never rounded. In billions, `$8.70` often stands for 8.7.
        is_close = error <= _CLOSE * abs(right) and (own or asked or not decimals)
        if (decimals and 2 * error <= step) or (is_close and 2 * error <= step_without_zeros):
            yield token.text


def _scale_in(text: str) -> int | None:
    return next((factor for name, factor in numerals.AMOUNT_SCALES.items() if name in text.lower()), None)


def _value(number: str) -> Decimal | None:
    try:
        return Decimal(number)
    except InvalidOperation:  # A time, or a version.
        return None
