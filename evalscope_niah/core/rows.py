"""The format of a cells file's rows. Fields beyond a cell's place and status are optional when read."""

from collections.abc import Sequence
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, computed_field, field_validator, model_validator

from evalscope_niah.core.cell import Cell, Condition
from evalscope_niah.core.messages import ToolCall
from evalscope_niah.core.notices import Notice

SCHEMA_VERSION = 1
READING_VERSION = 2
"""Of how users' files are read. Version 1 took the first of two columns, kept a written list of passages as text, and
left out a damaged book."""

Status = Literal["ok", "too_long", "truncated", "cut_off", "filtered", "error", "ungraded", "skipped"]
SkippedBy = Literal["search", "budget", "window", "size", "rate_limit", "pending", "crash"]
Fault = Literal["shed", "failed", "died"]
"""The server turned a request away for its load; failed on it but lives; or no longer answers at all."""
ReadBy = Literal["answer_line", "whole_reply"]
FailureKind = Literal["garbage", "leak", "near_miss", "decoy", "miss"]
CutBy = Literal["window", "thinking"]
Sizing = Literal["tokenizer", "server", "calibration"]
Stage = Literal["planned", "answered", "scored", "unscored"]
CONTEXT_ONLY, NO_CONTEXT = "context_only", "no_context"
"""The variants of a question's two controls."""
RowKey = tuple[str, str, int, float, int, int | None, str | None, str | None, int]

CUT_REASONS: dict[CutBy | None, str] = {
    None: "The output budget ran out before the answer. Raise max_tokens.",
    "thinking": "The thinking used up the output budget before the answer. Raise max_tokens.",
    "window": "The server ended the reply short of max_tokens, as it does when its window is full. Raise the window, "
    "or reserve_tokens.",
}


class _Stored(BaseModel):
    model_config = ConfigDict(extra="allow", frozen=True, allow_inf_nan=False)


class Usage(_Stored):
    """Tokens as the server reported them. Null where it did not."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    """All that is billed, so with the reasoning."""
    cached_tokens: int | None = None
    """Those of the input that came from a prefix cache."""

    @property
    def fresh_tokens(self) -> int:
        return max(0, (self.input_tokens or 0) - (self.cached_tokens or 0))

    @property
    def is_cache_hit(self) -> bool:
        """Nearly every request finds its system prompt in the cache, which is no hit."""
        return (self.cached_tokens or 0) > 0.2 * (self.input_tokens or 0)

    @classmethod
    def total(cls, usages: Sequence["Usage"]) -> "Usage":
        hits = [usage.cached_tokens for usage in usages if usage.cached_tokens is not None]
        return cls(
            input_tokens=sum(usage.input_tokens or 0 for usage in usages),
            output_tokens=sum(usage.output_tokens or 0 for usage in usages),
            cached_tokens=sum(hits) if hits else None,
        )

    def plus(self, other: "Usage") -> "Usage":
        return self.total([self, other])


class Logprobs(_Stored):
    """Of each token that the model wrote."""

    tokens: list[str]
    values: list[float]


class Needle(_Stored):
    text: str = ""
    depth_percent: float | None = None
    found: bool | None = None
    before: str = ""
    after: str = ""


class Judgement(_Stored):
    reason: str | None = None
    error: str | None = None
    """Why the judge gave no grade. The row is then `ungraded`."""
    disagrees: bool = False
    """Whether the judge and the rule are far apart."""
    usage: Usage = Field(default_factory=Usage)


class Server(_Stored):
    """What a server says of itself. Null where it does not."""

    kind: str | None = None
    build: str | None = None
    model_file: str | None = None
    quantisation: str | None = None
    digest: str | None = None
    window: int | None = None
    chat_template: str | None = Field(default=None, exclude=True)


class RunInfo(_Stored):
    """What holds for the whole run. It is stored on the file's first row."""

    settings: dict[str, Any] = Field(default_factory=dict)
    simulated: bool = False
    plugin_version: str | None = None
    """Of the release that last wrote the file."""
    notices: list[Notice] = Field(default_factory=list)
    tokenizer: str | None = None
    haystacks: dict[str, str] = Field(default_factory=dict)
    judge: str | None = None
    window: int | None = None
    server: Server | None = None
    address_checksum: str | None = None
    """Of `api_url`, which may hold a key and is not stored. A resume notices a change by it."""
    sizing: Sizing | None = None
    """Whose count the lengths are in."""
    request: dict[str, Any] = Field(default_factory=dict)
    """The chat request's fields other than `messages`."""
    renamed_fields: dict[str, str | None] = Field(default_factory=dict)
    """Those that the server refused, each with the name that it was then sent under. Null: it was left out."""
    reading_version: int = 1
    task_settings: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """By task, the arguments that were in force."""
    thinking_tokens: int = 0
    """What the default `max_tokens` has grown to, for a model that thinks."""
    identity: dict[str, Any] = Field(default_factory=dict)
    """By name, everything that decides the prompts and replies. A resume refuses a change."""
    grading: dict[str, Any] = Field(default_factory=dict)
    """What decides the scores of given replies. A resume grades again after a change."""
    calibration: dict[str, list[tuple[float, float]]] = Field(default_factory=dict)
    replies_without_needle: dict[str, str] = Field(default_factory=dict)
    """By subset and task, what the model said to a fixed question that came with no text."""
    probe_usage: Usage = Field(default_factory=Usage)
    """Tokens of the requests that are not rows: probes, and attempts that were sent again."""
    judge_probe_usage: Usage = Field(default_factory=Usage)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def notes(self) -> list[str]:
        return [notice.text for notice in self.notices]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def substitutions(self) -> list[str]:
        return list(dict.fromkeys(notice.substitution for notice in self.notices if notice.substitution))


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
    condition: Condition | None = None
    confirmation: bool = False
    """Whether an audit added it, to confirm a suspicion."""
    shared_text: int | None = None
    """Cells of one subset, task, length and seed that have the same number were asked over one text."""
    sequential: bool = False
    """Whether its run decided from the scores how many cells to ask, as `search: settle` does."""
    skill: str = "retrieval"
    uses_depth: bool = True
    status: Status
    reason: str | None = None
    """The cause of any status but `ok`."""
    skipped_by: SkippedBy | None = None
    fault: Fault | None = None
    """For an audit's `error`."""
    score: float | None = Field(default=None, ge=0, le=1)
    scorer: str | None = None
    rule_score: float | None = None
    grader_version: int | None = None
    """Of the rule that gave `rule_score`. A scored row without one is of version 1."""
    read_by: ReadBy | None = None
    failure: FailureKind | None = None
    """For a score below 1."""
    judge: Judgement | None = None
    chance: float | None = None
    prompt_tokens: int | None = None
    needles: list[Needle] = Field(default_factory=list)
    question: str = ""
    expected: list[str] = Field(default_factory=list)
    response: str | None = None
    tool_calls: list[ToolCall] | None = None
    """Those that the server sent as calls. `response` ends with them written out."""
    finish_reason: str | None = None
    cut_by: CutBy | None = None
    """What took the answer's room."""
    max_tokens: int | None = None
    reserved_tokens: int | None = None
    """Taken off the prompt, to leave room for the answer."""
    details: dict[str, Any] = Field(default_factory=dict)
    prompt_sha256: str | None = None
    recipe: dict[str, Any] | None = None
    usage: Usage = Field(default_factory=Usage)
    cost_usd: float | None = None
    wave: float | None = None
    """The same for the requests that an audit sent at once: the time at which they went."""
    ended_at: float | None = None
    """In an audit: when the reply was complete, in seconds since 1970."""
    duration_seconds: float | None = None
    ttft_seconds: float | None = None
    logprobs: Logprobs | None = None

    @field_validator("subset")
    @classmethod
    def _as_it_was_written(cls, value: str) -> str:
        """A spreadsheet may have padded it or changed its case."""
        return value.strip().lower()

    @field_validator("usage", mode="before")
    @classmethod
    def _no_usage(cls, value: Any) -> Any:
        return value or {}

    @model_validator(mode="before")
    @classmethod
    def _score_matches_status(cls, fields: dict[str, Any]) -> dict[str, Any]:
        if fields.get("status") == "ok" and fields.get("score") is None:
            raise ValueError("a row with status ok needs a score")
        return fields if fields.get("status") == "ok" else {**fields, "score": None}

    @property
    def stage(self) -> Stage:
        """Where the cell is in its life."""
        if self.status == "ok":
            return "scored"
        if self.status == "ungraded":
            return "answered"
        return "planned" if self.skipped_by == "pending" else "unscored"

    @property
    def billed(self) -> Usage:
        """The reported usage. Where an answer came with none, our own count stands in."""
        if self.usage.input_tokens or self.response is None:
            return self.usage
        return self.usage.model_copy(update={"input_tokens": self.prompt_tokens})

    def with_(self, **changes: Any) -> "Row":
        return self.model_copy(update=changes)

    def unscored(self, status: Status, reason: str | None, skipped_by: SkippedBy | None = None) -> "Row":
        needles = [needle.model_copy(update={"found": None}) for needle in self.needles]
        no_score = dict.fromkeys(("score", "scorer", "rule_score", "grader_version", "read_by", "failure"))
        return self.with_(status=status, reason=reason, skipped_by=skipped_by, needles=needles, **no_score)

    @property
    def report_label(self) -> str:
        """Its task as reports name it. In an audit each condition stands apart."""
        return f"{self.task}-{self.condition}" if self.condition else self.task

    @property
    def cell(self) -> Cell:
        return Cell(**{name: getattr(self, name) for name in Cell.__slots__})

    @property
    def key(self) -> RowKey:
        place = (self.subset, self.task, self.context_length, float(self.depth_percent))
        return (*place, self.seed, self.item, self.variant, self.condition, self.repeat)
