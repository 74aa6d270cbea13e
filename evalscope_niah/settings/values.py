"""Values as people type them."""

import math
import os
import re
import unicodedata
from itertools import pairwise
from typing import Any

from evalscope_niah.core.cell import LANGUAGES
from evalscope_niah.core.errors import suggest

_UNITS = {"": 1, "k": 1000, "ki": 1024, "m": 1000**2, "mi": 1024**2}
_TOKENS = re.compile(r"([+-]?(?:\d{1,3}(?:[,_ ]\d{3})+|\d+)(?:\.\d+)?(?:e\+?\d{1,2})?)\s*(ki|mi|k|m|)")
_GROUPED = re.compile(r"\d{1,3}(,\d{3})+")
_SUBSET_NAMES = {"en": "english", "zh": "chinese", "英文": "english", "中文": "chinese"}


def token_count(value: Any) -> int:
    """32000, 32000.0, "32,000" and "32k" are 32,000; "32Ki" is 32,768."""
    match = None if isinstance(value, bool) else _TOKENS.fullmatch(_plain(value))
    if not match:
        raise ValueError('should be a number of tokens, such as 32000, "32k" or "32Ki"')
    number = float(re.sub("[,_ ]", "", match[1])) * _UNITS[match[2]]
    if not math.isfinite(number) or abs(number - round(number)) > 1e-6:
        raise ValueError("should be a whole number of tokens")
    if re.fullmatch(r"\d{1,3}\.\d{3}", match[0]):
        raise ValueError('is ambiguous: write thousands as 32000, "32,000" or "32k"')
    return round(number)


def percent(value: Any) -> Any:
    return _plain(value).removesuffix("%").strip() if isinstance(value, str) else not_a_flag(value)


def share(value: Any) -> Any:
    """0.85 or "85%"."""
    if isinstance(value, str) and _plain(value).endswith("%"):
        return float(percent(value)) / 100
    return not_a_flag(value)


def not_a_flag(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("should be a number")
    return value


def path_as_text(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def keyword(value: Any) -> Any:
    return _plain(value) if isinstance(value, str) else value


def as_list(value: Any) -> Any:
    """A list, one value, or values between commas."""
    if isinstance(value, str):
        return [part for part in re.split(r"[,;\s]+", unicodedata.normalize("NFKC", value).strip("[] ")) if part]
    if hasattr(value, "tolist"):
        value = value.tolist()
    return list(value) if isinstance(value, list | tuple | range) else [value]


def as_length_list(value: Any) -> Any:
    """As `as_list`, but a comma may also group thousands: "32,000" is one length and "500,750" two."""
    if not isinstance(value, str):
        return as_list(value)
    lengths = []
    for part in re.split(r",\s+|[;\s]+", unicodedata.normalize("NFKC", value).strip("[] ")):
        groups = part.split(",")
        if _GROUPED.fullmatch(part) and not _reads_as_a_list(groups):
            lengths.append(part)
        else:
            lengths += as_list(part)
    if len(lengths) > 1 and any(re.fullmatch(r"0\d\d", length) for length in lengths):
        raise ValueError('is ambiguous: write a list of lengths as "4k,16k" or "4000,16000"')
    return lengths


def _reads_as_a_list(groups: list[str]) -> bool:
    """Whether the groups are several lengths: they ascend, and are no window such as 196,608, a multiple of 1,024."""
    rising = all(100 <= int(first) < int(second) for first, second in pairwise(groups))
    return rising and int("".join(groups)) % 1024 != 0


def subset_name(value: Any) -> str:
    name = _SUBSET_NAMES.get(_plain(value), _plain(value))
    if name not in LANGUAGES:
        raise ValueError(f"{value!r} is no subset. {suggest(name, LANGUAGES)}")
    return name


def per_subset(value: Any) -> Any:
    """A mapping from subset to value, where a lone value holds for every subset."""
    if value is None:
        return {}
    if isinstance(value, dict):
        return {subset_name(key): item for key, item in value.items()}
    return dict.fromkeys(LANGUAGES, value)


def text_list(value: Any) -> Any:
    """A lone text is a list of one."""
    return list(value) if isinstance(value, list | tuple) else [value]


def text(value: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise ValueError("should be text")
    if not str(value).strip():
        raise ValueError("should not be blank")
    if re.search("[\ud800-\udfff]", str(value)):
        raise ValueError("should be valid Unicode")
    return str(value)


def _plain(value: Any) -> str:
    return unicodedata.normalize("NFKC", str(value)).strip().lower()
