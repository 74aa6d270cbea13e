"""The format of a cells file's rows. Fields beyond a cell's place and status are optional when read."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

SCHEMA_VERSION = 1

Status = Literal["ok", "too_long", "truncated", "cut_off", "filtered", "error", "skipped"]
SkippedBy = Literal["search", "budget", "window", "size", "pending"]
RowKey = tuple[str, str, int, float, int, int | None, str | None, int]


class _Stored(BaseModel):
    model_config = ConfigDict(extra="allow", allow_inf_nan=False)


class Usage(_Stored):
    """Tokens as the server reported them. Null where it did not."""

    input_tokens: int | None = None
    output_tokens: int | None = None

    def plus(self, other: "Usage") -> "Usage":
        return Usage(
            input_tokens=(self.input_tokens or 0) + (other.input_tokens or 0),
            output_tokens=(self.output_tokens or 0) + (other.output_tokens or 0),
        )


class Needle(_Stored):
    text: str = ""
    depth_percent: float | None = None
    found: bool | None = None
    before: str = ""
    after: str = ""


class Judgement(_Stored):
    reason: str | None = None
    error: str | None = None
    """Why the judge gave no grade. The row's score is then the rule's."""
    disagrees: bool = False
    """Whether the judge and the rule are far apart."""
    usage: Usage = Field(default_factory=Usage)


class RunInfo(_Stored):
    """What holds for the whole run. It is stored on the file's first row."""

    settings: dict[str, Any] = Field(default_factory=dict)
    simulated: bool = False
    substitutions: list[str] = Field(default_factory=list)
    """Short phrases for what stood in for something else, such as "token counts are estimated"."""
    notes: list[str] = Field(default_factory=list)
    """Warnings, as whole sentences."""
    tokenizer: str | None = None
    haystacks: dict[str, str] = Field(default_factory=dict)
    judge: str | None = None
    window: int | None = None
    request: dict[str, Any] = Field(default_factory=dict)
    """The chat request's fields other than `messages`."""
    identity: dict[str, Any] = Field(default_factory=dict)
    """By name, everything that decides the prompts and replies. A resume refuses a change."""
    grading: dict[str, Any] = Field(default_factory=dict)
    """What decides the scores of given replies. A resume grades again after a change."""
    calibration: dict[str, list[tuple[float, float]]] = Field(default_factory=dict)
    probe_usage: Usage = Field(default_factory=Usage)
    """Tokens of the requests that are not rows: probes, and attempts that a resume replaced."""
    judge_probe_usage: Usage = Field(default_factory=Usage)


class Row(_Stored):
    schema_version: int = SCHEMA_VERSION
    model: str | None = None
    subset: str
    task: str = "needle"
    context_length: int = Field(ge=0)
    depth_percent: int | float
    seed: int = 0
    item: int | None = None
    variant: str | None = None
    repeat: int = 0
    skill: str = "retrieval"
    uses_depth: bool = True
    status: Status
    reason: str | None = None
    """The cause of any status but `ok`."""
    skipped_by: SkippedBy | None = None
    score: float | None = Field(default=None, ge=0, le=1)
    scorer: str | None = None
    rule_score: float | None = None
    judge: Judgement | None = None
    chance: float | None = None
    prompt_tokens: int | None = None
    needles: list[Needle] = Field(default_factory=list)
    question: str = ""
    expected: list[str] = Field(default_factory=list)
    response: str | None = None
    finish_reason: str | None = None
    details: dict[str, Any] = Field(default_factory=dict)
    prompt_sha256: str | None = None
    recipe: dict[str, Any] | None = None
    usage: Usage = Field(default_factory=Usage)
    cost_usd: float | None = None
    duration_seconds: float | None = None

    @field_validator("subset")
    @classmethod
    def _as_it_was_written(cls, value: str) -> str:
        """A spreadsheet may have padded it or changed its case."""
        return value.strip().lower()

    @field_validator("usage", mode="before")
    @classmethod
    def _no_usage(cls, value: Any) -> Any:
        return value or {}

    @model_validator(mode="after")
    def _score_matches_status(self) -> "Row":
        if self.status == "ok" and self.score is None:
            raise ValueError("a row with status ok needs a score")
        if self.status != "ok":
            self.score = None
        return self

    @property
    def awaits_grading(self) -> bool:
        """It holds an answer, but the run stopped, or the judge failed, before that had a score."""
        return self.response is not None and self.status in ("skipped", "error")

    @property
    def key(self) -> RowKey:
        place = (self.subset, self.task, self.context_length, float(self.depth_percent))
        return (*place, self.seed, self.item, self.variant, self.repeat)
