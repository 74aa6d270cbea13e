"""Tokenizers behind one small interface, and their chat templates. Nothing is ever decoded."""

import json
import re
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from typing import Any, NoReturn

from jinja2 import TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from evalscope_niah.core.messages import Request

_HAN = "\u3400-\u9fff"
# Tuned to Qwen's counts: most words and each digit are a token, and Chinese has a little under one a character.
_ESTIMATED_TOKEN = re.compile(
    rf"(?<![{_HAN}])[{_HAN}]{{2}}|[{_HAN}]|['’][a-z]{{1,2}}\b| ?[A-Za-z]{{1,11}}|\d| ?[^\sA-Za-z\d{_HAN}]{{1,2}}\n*|\s+"
)


class ChatTemplate:
    def __init__(self, source: str, variables: dict[str, Any]) -> None:
        environment = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        environment.filters["tojson"] = _to_json
        environment.globals.update(raise_exception=_refuse, strftime_now=datetime.now().strftime)
        # `generation` blocks only mark the assistant's turns for training.
        source = re.sub(r"(\{%-?\s*)generation(\s*-?%\})", r"\1if true\2", source)
        source = re.sub(r"(\{%-?\s*)endgeneration(\s*-?%\})", r"\1endif\2", source)
        self._template = environment.from_string(source)
        self._variables = {"tools": None, "documents": None, **variables, "add_generation_prompt": True}

    def render(self, request: Request) -> str:
        chat = request.as_chat()
        # Servers hand a call's arguments to the template as an object.
        for call in (call for message in chat["messages"] for call in message.get("tool_calls", ())):
            call["function"]["arguments"] = json.loads(call["function"]["arguments"])
        try:
            return self._template.render(self._variables | chat)
        except TemplateError:
            if request.system is None:
                raise
        # Servers that accept a system message for such a model join it to the user's.
        _, first, *rest = request.messages
        joined = replace(first, content=f"{request.system}\n\n{first.content}")
        return self.render(Request((joined, *rest), request.tools))


def _refuse(message: str) -> NoReturn:
    raise TemplateError(message)


def _to_json(value: Any, ensure_ascii: bool = False, **options: Any) -> str:
    return json.dumps(value, ensure_ascii=ensure_ascii, **options)


class Tokenizer:
    """The built-in estimate, and the base of the real ones."""

    models_window: int | None = None
    """Where the model's config lies beside it."""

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
