"""Keeps a run's keys out of what is saved and shown. Servers repeat them in error messages."""

import base64
import os
import re
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any
from urllib.parse import quote, unquote

from evalscope.config import TaskConfig
from evalscope.utils.argument_utils import get_secret_value

from evalscope_niah.host.internals import config_as_mapping
from evalscope_niah.settings.keys import Expanded, keys_in, masked, masked_url

AS_TYPED: ContextVar[tuple[Expanded, ...]] = ContextVar("as_typed", default=())
"""The values that our own command took from the environment. The host's config keeps them as plain text."""

_KEY_VARIABLES = ("EVALSCOPE_API_KEY", "OPENAI_API_KEY", "ANTHROPIC_API_KEY", "MODELSCOPE_SDK_TOKEN")
_PLACEHOLDERS = ("EMPTY", "none", "true", "false")
# A shorter value is removed only where it stands as a word, since it may be part of any other.
_SHORTEST, _SHORTEST_WITHIN_A_WORD = 3, 4
# No right answer holds such a value by chance: it is long, or mixes letters and digits.
_UNLIKE_AN_ANSWER = re.compile(r".{16,}|(?=.*\d)(?=.*[A-Za-z]).{6,}")


class Secrets:
    def __init__(self, config: TaskConfig) -> None:
        self._clear = get_secret_value(config_as_mapping(config))
        self._typed = {str(value): value.typed for value in AS_TYPED.get()}
        found = [*keys_in(self._clear), *(os.environ.get(name, "") for name in _KEY_VARIABLES)]
        shown = {form: "***" for key in found for form in _spellings(key) if form not in _PLACEHOLDERS}
        shown |= {text: name for value in AS_TYPED.get() for name, text in value.variables.items()}
        self._shown = {key: shown[key] for key in sorted(shown, key=len, reverse=True) if len(key) >= _SHORTEST}
        self._pattern = re.compile("|".join(map(_pattern, self._shown)) or "(?!)")

    def address(self, url: str) -> str:
        return masked_url(self._typed.get(url, url))

    def config_to_save(self, exported: dict[str, Any]) -> Any:
        return masked(self._as_typed(exported, self._clear))

    def removed_from_message(self, text: str) -> str:
        return self._pattern.sub(lambda match: self._shown[match[0]], text)

    def removed_from_reply(self, text: str) -> str:
        """Masks only the keys that no right answer holds by chance. A dummy key may be a plain word or a number."""
        for key in filter(_UNLIKE_AN_ANSWER.fullmatch, self._shown):
            text = text.replace(key, self._shown[key])
        return text

    def _as_typed(self, exported: Any, clear: Any) -> Any:
        """The host has masked some values already, so they are looked up by their place in the config."""
        if isinstance(exported, dict) and isinstance(clear, dict):
            return {name: self._as_typed(value, clear.get(name)) for name, value in exported.items()}
        if isinstance(exported, list) and isinstance(clear, list):
            return list(map(self._as_typed, exported, clear))
        return self._typed.get(clear, exported) if isinstance(clear, str) else exported


def expanded_values(value: Any) -> Iterator[Expanded]:
    """Finds the environment's values that may hold a key. A model's name is none, and names the run's folders."""
    if isinstance(value, Expanded):
        yield value
    elif isinstance(value, dict):
        for name, inner in value.items():
            if name not in ("model", "model_id", "dataset_args"):
                yield from expanded_values(inner)
    elif isinstance(value, list):
        for inner in value:
            yield from expanded_values(inner)


def _spellings(key: str) -> Iterator[str]:
    """The ways a server or client may write a key: bare, quoted for a URL, or as `user:password` in a Basic header."""
    for line in key.splitlines():
        bare = re.sub(r"^(?:Bearer|Basic|Token) ", "", line.strip())
        yield from (line.strip(), bare, quote(bare, safe=""), unquote(bare))
        user, _, password = unquote(bare).partition(":")
        yield from (password, bare.partition(":")[2], base64.b64encode(f"{user}:{password}".encode()).decode())


def _pattern(key: str) -> str:
    if len(key) >= _SHORTEST_WITHIN_A_WORD:
        return re.escape(key)
    return rf"(?<![A-Za-z\d]){re.escape(key)}(?![A-Za-z\d])"
