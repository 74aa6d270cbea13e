"""The `task_args` of `cases`."""

from typing import Annotated, Any, Literal

from pydantic import Field, field_validator, model_validator

from evalscope_niah.sources.tables.options import TableOptions
from evalscope_niah.tasks.base import PathAsText, TaskArgs


class CaseColumns(TaskArgs):
    question: str | None = None
    context: str | None = None
    instruction: str | None = None
    answer: str | list[str] | None = None
    choices: str | list[str] | None = None
    answer_index: str | None = None
    group: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _any_case(cls, value: Any) -> Any:
        return {str(role).lower(): name for role, name in value.items()} if isinstance(value, dict) else value


class CasesArgs(TaskArgs, TableOptions):
    path: Annotated[str | None, PathAsText] = Field(
        None, description="A JSON, JSON Lines, CSV, TSV or xlsx file, or a data set's folder or id."
    )
    records: list[dict[str, Any]] | None = Field(None, description="The records themselves, in place of `path`.")
    split: str | None = Field(None, description="A data set's split. Default: test, else validation, else all.")
    columns: CaseColumns = Field(CaseColumns(), description="The columns' names, where they are not the usual ones.")
    group_by: str | None = Field(None, description="The column by which accuracy is broken down.")
    sample: int | None = Field(None, ge=1, description="Ask only this many records, the same ones in every run.")
    separator: str | None = Field(None, min_length=1, description="Between several answers or choices in one cell.")
    index_base: Literal[0, 1] | None = Field(None, description="The number of the first choice.")
    shuffle_choices: bool = Field(True, description="Order the choices by the seed.")
    controls: bool = Field(True, description="Also ask each question with its context alone, and with none.")
    haystack: Literal["default", "records"] = Field(
        "default", description="`records` buries each context among the other records' contexts."
    )

    @field_validator("records", mode="before")
    @classmethod
    def _one_record(cls, value: Any) -> Any:
        return [value] if isinstance(value, dict) else value
