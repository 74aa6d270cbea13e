"""Renders a Hugging Face chat template without `transformers`, whose import alone takes seconds."""

import json
import re
from datetime import datetime
from typing import Any, NoReturn

from jinja2 import TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment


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

    def render(self, system: str | None, user: str) -> str:
        messages = [{"role": "user", "content": user}]
        if system is None:
            return self._template.render(self._variables, messages=messages)
        try:
            return self._template.render(self._variables, messages=[{"role": "system", "content": system}, *messages])
        except TemplateError:
            # Servers that accept a system message for such a model join it to the user's.
            return self.render(None, f"{system}\n\n{user}")


def _refuse(message: str) -> NoReturn:
    raise TemplateError(message)


def _to_json(value: Any, ensure_ascii: bool = False, **options: Any) -> str:
    return json.dumps(value, ensure_ascii=ensure_ascii, **options)
