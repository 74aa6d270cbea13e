"""The `task_args` that say how a file is read."""

from typing import Any, Literal

from pydantic import BaseModel, Field, PrivateAttr, field_validator

from evalscope_niah.core.cell import Language
from evalscope_niah.core.rows import READING_VERSION


class TableOptions(BaseModel):
    """How to read a task's data, where the data does not show it."""

    encoding: str | None = Field(None, description="A text file's encoding. Detected by default.")
    delimiter: str | None = Field(None, min_length=1, max_length=1, description="Between cells. Detected by default.")
    sheet: str | None = Field(None, coerce_numbers_to_str=True, description="The sheet of a workbook with several.")
    hub: Literal["auto", "modelscope", "huggingface"] = Field("auto", description="Where a data set's id is looked up.")
    config: str | None = Field(None, description="The configuration of a hub data set that has several.")
    language: Language | None = Field(None, description="The language of the prompts' wording. Detected by default.")

    _reading_version: int = PrivateAttr(READING_VERSION)
    """That of the run which is resumed or rebuilt."""

    @field_validator("delimiter", mode="before")
    @classmethod
    def _tab(cls, value: Any) -> Any:
        return "\t" if value in ("tab", "\\t") else value
