"""A cell's row in the cells file. Fields beyond its place and status are optional when read."""

from typing import Any, Literal

from pydantic import Field, computed_field, field_validator, model_validator

from evalscope_niah.core.cell import Cell, Condition
from evalscope_niah.core.messages import ToolCall
from evalscope_niah.core.models import StoredModel
from evalscope_niah.core.spending import Usage
from evalscope_niah.core.states import CountsAs, CutBy, State, Status

SCHEMA_VERSION = 1

ReadBy = Literal["answer_line", "whole_reply"]
FailureKind = Literal["garbage", "leak", "near_miss", "decoy", "miss"]
RowKey = tuple[str, str, int, float, int, int | None, str | None, str | None, int]


class Logprobs(StoredModel):
    """The log probability of each token that the model wrote."""

    tokens: list[str]
    values: list[float]


class Needle(StoredModel):
    text: str = ""
    depth_percent: float | None = None
    found: bool | None = None
    before: str = ""
    after: str = ""


class Judgement(StoredModel):
    reason: str | None = None
    error: str | None = None
    """Why the judge gave no grade. The row is then `ungraded`."""
    disagrees: bool = False
    """Whether the judge and the rule are far apart."""
    usage: Usage = Field(default_factory=Usage)


class Row(StoredModel):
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
    """Cells of one subset, task, length and seed that have the same number share a haystack."""
    sequential: bool = False
    """Whether its run decided from the scores how many cells to ask, as `search: settle` does."""
    skill: str = "retrieval"
    uses_depth: bool = True
    state: State = Field(exclude=True)
    reason: str | None = None
    """The cause of any state but `OK`."""
    must_be_resent: bool = Field(default=False, exclude=True)
    """Set by the migration on a row that today's release would have ended otherwise."""
    score: float | None = Field(default=None, ge=0, le=1)
    scorer: str | None = None
    rule_score: float | None = None
    grader_version: int | None = None
    """The version of the rule that gave `rule_score`."""
    read_by: ReadBy | None = None
    failure: FailureKind | None = None
    """The kind of mistake, for a score below 1."""
    judge: Judgement | None = None
    chance: float | None = None
    prompt_tokens: int | None = None
    needles: list[Needle] = Field(default_factory=list)
    question: str = ""
    expected: list[str] = Field(default_factory=list)
    response: str | None = None
    tool_calls: list[ToolCall] | None = None
    """The calls that the server sent as such. `response` ends with them written out."""
    finish_reason: str | None = None
    answered_by: str | None = None
    """The reply's own `model`."""
    provider: str | None = None
    """The provider that a gateway says it passed the request to."""
    cut_by: CutBy | None = None
    """What took the reply's room, if it was cut."""
    max_tokens: int | None = None
    reserved_tokens: int | None = None
    """Tokens taken off the prompt, to leave room for the reply."""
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
        """A spreadsheet may have padded the subset or changed its case."""
        return value.strip().lower()

    @field_validator("usage", mode="before")
    @classmethod
    def _no_usage(cls, value: Any) -> Any:
        return value or {}

    @model_validator(mode="before")
    @classmethod
    def _read_state(cls, given: dict[str, Any]) -> dict[str, Any]:
        fields = dict(given)
        status, skipped_by, fault = (fields.pop(name, None) for name in ("status", "skipped_by", "fault"))
        if not isinstance(fields.get("state"), State):
            fields["state"] = State.stored_as(status, skipped_by, fault, fields.get("cut_by"))
        if fields["state"] is not State.OK:
            fields["score"] = None
        elif fields.get("score") is None:
            raise ValueError("a row with status ok needs a score")
        return fields

    @computed_field  # type: ignore[prop-decorator]
    @property
    def status(self) -> Status:
        return self.state.meaning.status

    @computed_field  # type: ignore[prop-decorator]
    @property
    def skipped_by(self) -> str | None:
        return self.state.meaning.skipped_by

    @computed_field  # type: ignore[prop-decorator]
    @property
    def fault(self) -> str | None:
        return self.state.meaning.fault

    @property
    def is_servers_fault(self) -> bool:
        """Whether an audit has put the failed request down to the server."""
        return self.fault in ("shed", "failed", "died")

    @property
    def counts_as(self) -> CountsAs:
        return self.state.meaning.counts_as

    @property
    def is_scored(self) -> bool:
        return self.state is State.OK

    @property
    def was_sent(self) -> bool:
        return self.state.meaning.skipped_by is None

    @property
    def is_lost(self) -> bool:
        """Whether it should have been measured, and was not."""
        return self.counts_as in ("failed", "load", "unfinished")

    @property
    def was_cut(self) -> bool:
        """Whether its reply ran out of tokens, and might have gone on to something better."""
        return self.finish_reason == "length" and self.failure != "garbage"

    @property
    def has_unscored_reply(self) -> bool:
        return self.state.meaning.withheld

    @property
    def billed(self) -> Usage:
        """The reported usage. Where a reply came with none, our own count stands in."""
        if self.usage.input_tokens or self.response is None:
            return self.usage
        return self.usage.model_copy(update={"input_tokens": self.prompt_tokens})

    def with_(self, **changes: Any) -> "Row":
        return self.model_copy(update=changes)

    def unscored(self, state: State, reason: str | None) -> "Row":
        needles = [needle.model_copy(update={"found": None}) for needle in self.needles]
        no_score = dict.fromkeys(("score", "scorer", "rule_score", "grader_version", "read_by", "failure"))
        return self.with_(state=state, reason=reason, needles=needles, **no_score)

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
