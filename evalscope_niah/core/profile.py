"""All that is known of the server that a run talks to."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from evalscope_niah.core.spending import Usage

Sizing = Literal["tokenizer", "server", "calibration"]
CalibrationCurve = list[tuple[float, float]]
"""Points that map our count of a request to the server's."""
IDENTITY = ("kind", "build", "model_file", "quantisation", "digest")


class ServerProfile(BaseModel):
    """A run has one. `ModelSession.connect` fills it in, replies and refusals correct it, and the run stores it."""

    model_config = ConfigDict(extra="allow")

    # Its identity, as far as it is published.
    kind: str | None = None
    build: str | None = None
    model_file: str | None = None
    quantisation: str | None = None
    digest: str | None = None
    chat_template: str | None = Field(default=None, exclude=True)

    # Its window. The fields that are not stored rest on one request, and are quickly found again.
    window: int | None = None
    window_from: Literal["published", "refusal", "cut_reply"] | None = None
    margin: int = 0
    """Tokens of the window that stay free, since the server counts more than we do."""
    refuses_from: int | None = Field(default=None, exclude=True)
    """By our count, the shortest prompt whose refusal was confirmed."""
    truncates_to: int | None = Field(default=None, exclude=True)
    """By its count, where it was seen to cut a prompt."""
    most_max_tokens: dict[int, int] = Field(default_factory=dict, exclude=True)
    """From a length on, the largest `max_tokens` that it may still take."""

    # How it counts.
    sizing: Sizing | None = None
    """Whose count the lengths are in. None until a prompt is to be sent."""
    calibration: dict[str, CalibrationCurve] = Field(default_factory=dict)
    """By subset, task and seed."""

    # Its cache.
    shows_cache_hits: bool | None = None
    """None until a text was asked a second question."""

    # Its model's thinking.
    thinks: bool = False
    opens_in_thinking: bool | None = None
    """Whether the chat template ends in an opening tag. None: still to be found out, once a reply is cut."""
    thinking_tokens: int = 0
    """What the default `max_tokens` has grown to."""

    # What it takes in a request.
    renamed_fields: dict[str, str | None] = Field(default_factory=dict)
    """The fields that it refused, each with the name that it is sent under instead. None: it is left out."""
    takes_tools: bool | None = Field(default=None, exclude=True)

    @property
    def published_window(self) -> int | None:
        return self.window if self.window_from == "published" else None

    @property
    def has_cache_per_slot(self) -> bool:
        """Questions that go at once would then each fill a cache of their own."""
        return self.kind in ("llama.cpp", "Ollama")

    @property
    def may_have_counting_routes(self) -> bool:
        """A hosted service that says nothing of itself is not sent requests that it may bill or log."""
        return bool(self.published_window or self.kind) and self.kind not in ("Ollama", "LiteLLM")

    def set_window(self, tokens: int | None, source: Literal["published", "refusal", "cut_reply"]) -> None:
        if tokens != self.window:
            self.margin = 0
        self.window, self.window_from = tokens, source if tokens else None

    def saw_repeated_text(self, usage: Usage) -> None:
        self.shows_cache_hits = self.shows_cache_hits or usage.is_cache_hit

    def for_reports(self) -> dict[str, Any]:
        return self.model_dump(include={*IDENTITY, "window", "window_from", "shows_cache_hits", "thinks"})
