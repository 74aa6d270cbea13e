"""All that is known of the server that a run talks to."""

from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

Sizing = Literal["tokenizer", "server", "calibration"]
CalibrationCurve = list[tuple[float, float]]
"""Points that map our count of a request to the server's."""
IDENTITY = ("kind", "build", "model_file", "quantisation", "digest")


Need = Literal["stream", "reasoning_in_earlier_turns", "no_reasoning_with_tools"]
MODEL_IDENTITY = ("model_file", "quantisation", "digest", "answers_as")
"""If one of these fields differs, it is another model, and not only another build."""


def is_same_model(one: str | None, other: str | None) -> bool:
    """Whether two names may be of one model. Replicas may differ in case, and in giving the owner or folder."""
    short, long = sorted((f"/{name or ''}".casefold() for name in (one, other)), key=len)
    return not (one and other) or long.endswith(short)


class CacheRules(NamedTuple):
    marker: Literal["cache_control", "prompt_cache_breakpoint"] | None = None
    """The field that must end a haystack for the service to cache it. Such a service bills the writing."""
    least_tokens: int = 0
    misses: int = 1
    """How many questions over a haystack come before its first hit."""


class ServerProfile(BaseModel):
    """A run has one. `ModelSession.connect` fills it in, replies and refusals correct it, and the run stores it."""

    model_config = ConfigDict(extra="allow")

    # Its identity, as far as it is published.
    kind: str | None = None
    build: str | None = None
    model_file: str | None = None
    quantisation: str | None = None
    digest: str | None = None
    answers_as: str | None = None
    """The `model` of its replies."""
    chat_template: str | None = Field(default=None, exclude=True)

    # Its window. The fields that are not stored rest on one request, and are quickly found again.
    window: int | None = None
    window_from: Literal["published", "refusal", "cut_reply"] | None = None
    margin: int = 0
    """Tokens of the window that stay free, since the server counts more than we do."""
    refuses_from: int | None = Field(default=None, exclude=True)
    """By our count, the shortest prompt whose refusal was confirmed."""
    truncates_to: int | None = Field(default=None, exclude=True)
    """The server's count of a prompt that it was seen to cut."""
    most_max_tokens: dict[int, int] = Field(default_factory=dict, exclude=True)
    """By length, the largest `max_tokens` that the server may still take from that length on."""

    # How it counts.
    sizing: Sizing | None = None
    """Whose count the lengths are in. None until a prompt is to be sent."""
    reports_usage: bool | None = Field(default=None, exclude=True)
    calibration: dict[str, CalibrationCurve] = Field(default_factory=dict)
    """By subset, task and seed."""

    # Its cache.
    shows_cache_hits: bool | None = None
    """Whether its counts or timings show hits. None until a haystack has had enough questions to tell."""
    cache: CacheRules = Field(default=CacheRules(), exclude=True)

    # Its model's thinking.
    thinks: bool = False
    opens_in_thinking: bool | None = None
    """Whether the chat template ends in an opening tag. None: still to be found out, once a reply is cut."""
    thinking_tokens: int = 0
    """What the default `max_tokens` has grown to."""

    # What it takes in a request.
    renamed_fields: dict[str, str | None] = Field(default_factory=dict)
    """The fields that it refused, each with the name that it is sent under instead. None: it is left out."""
    needs: list[Need] = Field(default_factory=list)
    """What its refusals have asked for."""
    takes_tools: bool | None = Field(default=None, exclude=True)

    @property
    def published_window(self) -> int | None:
        return self.window if self.window_from == "published" else None

    @property
    def has_cache_per_slot(self) -> bool:
        """Whether questions that go at once would each fill a cache of their own."""
        return self.kind in ("llama.cpp", "Ollama", "LM Studio")

    @property
    def runs_the_model(self) -> bool:
        """Whether it is known to run the model itself, and is no gateway or hosted service."""
        return self.kind not in (None, "LiteLLM")

    @property
    def loads_on_demand(self) -> bool:
        """Whether it knows its window only once a request has loaded the model."""
        return self.kind in ("llama.cpp", "Ollama", "LM Studio")

    @property
    def may_have_counting_routes(self) -> bool:
        """A hosted service that says nothing of itself is not sent requests that it may bill or log."""
        return bool(self.published_window or self.kind) and self.kind not in ("Ollama", "LiteLLM", "LM Studio")

    def set_window(self, tokens: int | None, source: Literal["published", "refusal", "cut_reply"]) -> None:
        if tokens != self.window:
            self.margin = 0
        self.window, self.window_from = tokens, source if tokens else None

    def other_model(self, other: "ServerProfile") -> str:
        """Lists the names that show the two to serve different models. Empty if none does."""
        pairs = ((getattr(self, name), getattr(other, name)) for name in MODEL_IDENTITY)
        return "; ".join(f"{mine} against {theirs}" for mine, theirs in pairs if not is_same_model(mine, theirs))

    def for_reports(self) -> dict[str, Any]:
        return self.model_dump(include={*IDENTITY, "answers_as", "window", "window_from", "shows_cache_hits", "thinks"})
