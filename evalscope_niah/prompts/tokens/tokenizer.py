"""Tokenizers behind one small interface. Nothing is ever decoded."""

import re
from collections.abc import Callable
from typing import Any

from evalscope_niah.prompts.tokens.chat_template import ChatTemplate

_HAN = "\u3400-\u9fff"
# Tuned to Qwen's counts: most words and each digit are a token, and Chinese has a little under one a character.
_ESTIMATED_TOKEN = re.compile(
    rf"(?<![{_HAN}])[{_HAN}]{{2}}|[{_HAN}]|['’][a-z]{{1,2}}\b| ?[A-Za-z]{{1,11}}|\d| ?[^\sA-Za-z\d{_HAN}]{{1,2}}\n*|\s+"
)


class Tokenizer:
    """The built-in estimate, and the base of the real ones."""

    name = "estimate"
    sha256 = "estimate-1"
    template: ChatTemplate | None = None
    exact_offsets = True

    def starts(self, text: str) -> list[int]:
        """The character offset of each token. Tokens that share a character share an offset."""
        return [match.start() for match in _ESTIMATED_TOKEN.finditer(text)]

    def count(self, text: str) -> int:
        return len(self.starts(text))


class FastTokenizer(Tokenizer):
    def __init__(self, backend: Any) -> None:
        backend.no_truncation()
        backend.no_padding()
        self._backend = backend

    def starts(self, text: str) -> list[int]:
        return sorted([start for start, _ in self._encode(text).offsets])

    def count(self, text: str) -> int:
        return len(self._encode(text))

    def _encode(self, text: str) -> Any:
        # The batch call releases the interpreter lock, which pays only if there is more to do than to get it back.
        if len(text) < 4000:
            return self._backend.encode(text, add_special_tokens=False)
        return self._backend.encode_batch([text], add_special_tokens=False)[0]


class SlowTokenizer(Tokenizer):
    """A pure-Python tokenizer gives no offsets. They are guessed word by word, and prompts are counted whole."""

    exact_offsets = False

    def __init__(self, encode: Callable[[str], list[int]]) -> None:
        self._encode = encode

    def starts(self, text: str) -> list[int]:
        starts = []
        for word in re.finditer(r"\s*\S{1,24}|\s+", text):
            tokens = self.count(word[0])
            starts += [word.start() + len(word[0]) * token // tokens for token in range(tokens)]
        return starts

    def count(self, text: str) -> int:
        return len(self._encode(text))
