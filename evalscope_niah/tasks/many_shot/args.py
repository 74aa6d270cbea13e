"""The `task_args` of `many_shot`."""

from typing import Annotated, Literal

from pydantic import Field

from evalscope_niah.sources.tables.options import TableOptions
from evalscope_niah.sources.tables.reading import Source
from evalscope_niah.tasks.base import PathAsText, TaskArgs


class ExampleColumns(TaskArgs):
    input: str | None = None
    label: str | None = None


class ManyShotArgs(TaskArgs, TableOptions):
    train: Annotated[Source | None, PathAsText] = Field(
        None, description="The demonstrations: a file, a data set, or inline records."
    )
    test: Annotated[Source | None, PathAsText] = Field(
        None, description="Where the queries come from. Default: the training data."
    )
    queries: int = Field(50, ge=1, description="How many queries are asked at each length.")
    train_split: str | None = Field(None, description="A data set's split for `train`. Default: train.")
    test_split: str | None = Field(None, description="Its split for `test`. Default: test, else validation.")
    columns: ExampleColumns = Field(ExampleColumns(), description="`input` and `label`, where they are not detected.")
    instruction: str | None = Field(None, description="Replaces the sentence above the demonstrations.")
    list_labels: bool = Field(False, description="Name every label above the demonstrations.")
    free_form: bool | None = Field(None, description="Whether outputs are free text, not labels. Detected by default.")
    place_similar: bool | None = Field(
        None, description="Put the 10% most similar demonstrations at the cell's depth. Default: if depths are set."
    )
    retrieval_load: bool | Literal["remove", "replace"] = Field(
        False, description="Measure the retrieval load. `replace` swaps demonstrations where `true` removes them."
    )
    similarity: Literal["bm25", "embeddings"] = Field("bm25", description="How inputs are compared with the query.")
    embedding_model: str | None = Field(None, description="For `similarity: embeddings`, as for the semantic scorer.")
    embedding_api_url: str | None = Field(None, description="An OpenAI-compatible base URL for those embeddings.")
    embedding_api_key_env: str | None = Field(
        None, pattern=r"^[A-Z_][A-Z0-9_]*$", description="The environment variable that holds that endpoint's key."
    )
