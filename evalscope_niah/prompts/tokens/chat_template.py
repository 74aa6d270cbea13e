"""Renders a Hugging Face chat template without `transformers`, whose import alone takes seconds."""

import json
import re
from dataclasses import replace
from datetime import datetime
from typing import Any, NoReturn

from jinja2 import TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from evalscope_niah.core.messages import Request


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
