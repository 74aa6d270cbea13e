"""Keeps keys out of what we write: servers repeat them in error messages."""

import os
import re
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, SecretStr

from evalscope_niah.settings.config_file import MASK

_KEY_VARIABLES = ("EVALSCOPE_API_KEY", "OPENAI_API_KEY", "ANTHROPIC_API_KEY", "MODELSCOPE_SDK_TOKEN")
_SECRET_NAME = re.compile(
    r"api[-_]?key|authorization|secret|password|(?:^|[-_])(?:auth|access)[-_]token", re.IGNORECASE
)
# Any value in these may be a key, whatever its name.
_SENT_WITH_A_REQUEST = ("extra_headers", "extra_query", "default_headers", "default_query")
_KEY_LIKE_NAME = re.compile(r"key|token|auth|secret|pass|cookie|signature", re.IGNORECASE)
_KEY_LIKE_VALUE = re.compile(r"(?!\w+://|application/|\d{4}-\d\d-\d\d)(?:\w+ )?(?:\S{12,}|(?=\S*\d)\S{8,})\s*")
_IN_A_URL = re.compile(r"(?<=://)[^/\s@]+(?=@)|(?<=key=)[^&\s]+")
# Placeholders such as "x" or "EMPTY" would blank out ordinary words.
_SHORTEST = 6


class Secrets:
    def __init__(self, config: BaseModel) -> None:
        found = {*_keys_in(config, False), *(os.environ.get(name, "") for name in _KEY_VARIABLES)}
        found = {line.strip() for key in found for line in key.splitlines()}
        found |= {re.sub(r"^(?:Bearer|Basic|Token) ", "", key) for key in found}
        self._keys = sorted((key for key in found if len(key) >= _SHORTEST), key=len, reverse=True)

    def removed_from(self, text: str) -> str:
        for key in self._keys:
            text = text.replace(key, "***")
        return text

    def removed_from_message(self, text: str) -> str:
        return _IN_A_URL.sub("***", self.removed_from(text))

    def removed_from_reply(self, text: str) -> str:
        """A dummy key may be a word or a number that a right answer holds too."""
        return self.removed_from(text) if any(len(key) >= 16 and key in text for key in self._keys) else text


def with_masked_headers(config: Any, within: str = "") -> Any:
    """The host masks four headers by name. Plain labels stay, so that the saved config can still resume its run."""
    if isinstance(config, list):
        return [with_masked_headers(each) for each in config]
    if not isinstance(config, dict):
        return config

    def is_key(name: str, value: str) -> bool:
        if within in _SENT_WITH_A_REQUEST:
            return bool(_KEY_LIKE_NAME.search(name) or _KEY_LIKE_VALUE.fullmatch(value))
        return within == "extra_body" and bool(_SECRET_NAME.search(name))

    return {
        name: MASK if isinstance(value, str) and is_key(name, value) else with_masked_headers(value, name)
        for name, value in config.items()
    }


def _keys_in(value: Any, secret: bool) -> Iterator[str]:
    if isinstance(value, SecretStr):
        yield value.get_secret_value()
    elif isinstance(value, str) and secret:
        yield value
    elif isinstance(value, BaseModel | dict):
        for name, inner in dict(value).items():
            if name != "dataset_args":
                yield from _keys_in(
                    inner, secret or name in _SENT_WITH_A_REQUEST or bool(_SECRET_NAME.search(str(name)))
                )
    elif isinstance(value, list):
        for inner in value:
            yield from _keys_in(inner, secret)
