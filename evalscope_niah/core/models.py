"""The bases of stored records and of a summary's figures, and the small records that every view shares."""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from pydantic import BaseModel, ConfigDict, Field


class StoredModel(BaseModel):
    """A record of the cells file. It keeps the fields that it does not know, so that nothing of a file is lost."""

    model_config = ConfigDict(extra="allow", frozen=True, allow_inf_nan=False)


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

    points_at_the_server: ClassVar[bool] = False
    """Whether its lines are warnings, which stand before the verdict."""

    def lines(self) -> list[str]:
        return []

    def tables(self) -> list[Table]:
        return []


@dataclass(frozen=True)
class Check:
    """One condition of a gate."""

    name: str
    passed: bool
    reason: str
    inconclusive: bool = False
    """An inconclusive check is never shown as a pass, even where a gate that is not strict lets it through."""

    @property
    def word(self) -> str:
        if self.inconclusive:
            return "INCONCLUSIVE"
        return "PASS" if self.passed else "FAIL"
