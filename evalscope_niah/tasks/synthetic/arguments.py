"""Tasks that differ only in their defaults."""

from copy import copy
from typing import Any

from pydantic import create_model

from evalscope_niah.tasks.base import TaskArgs


def with_defaults(base: type[TaskArgs], **defaults: object) -> type[TaskArgs]:
    """The same arguments, limits and descriptions, with other defaults."""
    fields: dict[str, Any] = {}
    for name, default in defaults.items():
        field = copy(base.model_fields[name])
        field.default = default
        fields[name] = (field.annotation, field)
    return create_model(base.__name__, __base__=base, **fields)
