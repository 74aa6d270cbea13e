"""The base of every record in a summary or comparison."""

from typing import Any, NamedTuple

from pydantic import BaseModel, ConfigDict, Field


class FrozenModel(BaseModel):
    model_config = ConfigDict(frozen=True, serialize_by_alias=True)


def optional() -> Any:
    """A field that the JSON leaves out while it is None."""
    return Field(default=None, exclude_if=lambda value: value is None)


class Table(NamedTuple):
    title: str
    columns: list[str]
    rows: list[list[Any]]


class Insights(FrozenModel):
    """What one task shows beyond a score by length."""

    def lines(self) -> list[str]:
        return []

    def tables(self) -> list[Table]:
        return []
