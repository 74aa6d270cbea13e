"""Turns pydantic's findings into refusals that name the setting, its value and what is allowed."""

import reprlib
from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from evalscope_niah.core.errors import InputError, suggest
from evalscope_niah.settings.model import AUDIT, AUTO, TASK_SETTINGS, Settings

Model = TypeVar("Model", bound=BaseModel)

_short = reprlib.Repr()
_short.maxstring = _short.maxother = 80


def read_settings(extra_params: Any) -> Settings:
    if isinstance(extra_params, Mapping):
        extra_params = {key: value for key, value in extra_params.items() if value is not None}
    settings = validated(Settings, extra_params or {}, "extra_params")
    if not (settings.auto or settings.audit):
        return settings
    defaults = dict(AUTO if settings.auto else AUDIT)
    if any(getattr(settings, name) for name in TASK_SETTINGS):
        del defaults["task"]
    return validated(Settings, defaults | extra_params, "extra_params")


def validated(model: type[Model], given: Any, group: str) -> Model:
    if not isinstance(given, Mapping):
        raise InputError(f"{group}: {_short.repr(given)} should be a mapping from names to values.")
    try:
        return model.model_validate(dict(given))
    except ValidationError as error:
        # A value that holds for both subsets is reported twice.
        problems = dict.fromkeys(_describe(model, found, group) for found in error.errors())
        raise InputError("\n".join(list(problems)[:10])) from None


def _describe(model: type[BaseModel], found: Any, group: str) -> str:
    message = found["msg"].removeprefix("Value error, ")
    if not found["loc"]:
        return f"{group}: {message.rstrip('.')}."
    name = str(found["loc"][0])
    if found["type"] == "extra_forbidden":
        key = str(found["loc"][-1])
        hint = suggest(key, model.model_fields) if len(found["loc"]) == 1 else ""
        return f"{group}: {key!r} is not a known setting. {hint}".strip()
    if found["type"] == "missing":
        return f"{group}.{name} is required."
    if found["type"] == "too_short" and not found["input"]:
        message = "should hold at least one value"
    elif found["type"] in ("greater_than", "greater_than_equal", "less_than", "less_than_equal"):
        message = _ALLOWED.get(name, message)
    # A key that was put where its variable's name belongs must not be echoed.
    value = "the value" if "api_key" in name else _short.repr(_tidy(found["input"]))
    message = message.removeprefix("Input ").removeprefix("String ").removeprefix(f"{value} ")
    if not message.startswith(("should", "is ")):
        value += " is not allowed:"
    return f"{group}.{name}: {value} {message}" + ("" if message.endswith((".", "?")) else ".")


def _tidy(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


_ALLOWED = {
    "document_depth_percent_min": "should be from 0 to 100",
    "document_depth_percent_max": "should be from 0 to 100",
    "document_depth_percents": "should be from 0 to 100",
    "threshold": 'should be above 0 and at most 1, such as 0.85 or "85%"',
}
