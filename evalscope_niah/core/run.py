"""A run as its cells file holds it: the rows, and what holds for all of them."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from evalscope_niah.core.models import StoredModel, optional
from evalscope_niah.core.notices import Notice
from evalscope_niah.core.profile import ServerProfile
from evalscope_niah.core.rows import Row
from evalscope_niah.core.spec import Spec
from evalscope_niah.core.spending import Spent

DesignName = Literal["grid", "bisect", "settle", "replay", "audit"]
JUDGED = ("judge", "rule_then_judge")
"""The scorers that need a judge."""


class BenchmarkMean(StoredModel):
    """Another benchmark's mean score, counted in that benchmark's way."""

    name: str
    score: float
    samples: int
    cut_off: int
    failed: int
    score_without_them: float | None
    unplaced: int
    """The samples that have no row, as their length is not known."""
    longest: int
    """The longest sample's tokens. Its bin may be named by twice as many."""


class RunInfo(StoredModel):
    """What holds for a whole run. It is stored on the file's first row."""

    plugin_version: str | None = None
    """The release that last wrote the file."""
    design: DesignName = "grid"
    spec: Spec = Field(default_factory=Spec)
    server: ServerProfile = Field(default_factory=ServerProfile)
    spent: Spent = Field(default_factory=Spent)
    notices: list[Notice] = Field(default_factory=list)

    settings: dict[str, Any] = Field(default_factory=dict)
    task_settings: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """By task, the arguments that were in force."""
    request: dict[str, Any] = Field(default_factory=dict)
    """The chat request's fields other than `messages`."""
    replies_without_needle: dict[str, str] = Field(default_factory=dict)
    """By subset and task, the model's reply to a fixed question that came with no needle or haystack."""
    benchmark: BenchmarkMean | None = optional()
    """Set where the rows are another benchmark's samples."""
    baseline_rows: list[Row] | None = optional()
    """The rows of an audit's baseline. They are kept here, so that its verdict needs no second file."""

    @property
    def simulated(self) -> bool:
        return bool(self.spec.simulated)

    @property
    def stopped_by_cap(self) -> bool:
        return any(notice.code == "cap_reached" for notice in self.notices)

    @property
    def fallbacks(self) -> list[str]:
        return list(dict.fromkeys(notice.fallback for notice in self.notices if notice.fallback))

    @property
    def tokenizer(self) -> str | None:
        """Whose count the lengths are in, in words."""
        if self.server.sizing == "server":
            return "the server's own count"
        if self.spec.tokenizer is None:
            return None
        name = self.spec.tokenizer.name
        return f"{name}, calibrated to the server" if self.server.sizing == "calibration" else name

    @property
    def haystacks(self) -> dict[str, str]:
        """The name of each subset's haystack."""
        return {key.partition("/")[0]: corpus.name for key, corpus in self.spec.haystack.items()}

    @property
    def judge(self) -> str | None:
        return ", ".join(self.spec.graded_by or ()) if self.spec.scorer in JUDGED else None


@dataclass
class Run:
    model: str
    rows: list[Row]
    info: RunInfo = field(default_factory=RunInfo)
    path: Path | None = None
