"""What a task config asks of this benchmark, free of EvalScope's types."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from evalscope_niah.core.cell import Cell
from evalscope_niah.core.rows import READING_VERSION
from evalscope_niah.store.cells_file import Run


@dataclass(frozen=True)
class Job:
    model: str
    model_id: str
    """The model's name in reports."""
    dataset_args: dict[str, Any] = field(default_factory=dict)
    limit: int | float | None = None
    repeats: int = 1
    generation: dict[str, Any] = field(default_factory=dict)
    """The fields of a chat request other than the model and the messages."""
    greedy: dict[str, Any] = field(default_factory=dict)
    """Those of the fields that we add, since the user set no temperature."""
    address_checksum: str | None = None
    judges: tuple[str, ...] = ()
    tokenizer_folder: str | None = None
    """Where the model's own tokenizer is, if not under its name."""
    chat_template: str | None = None
    template_variables: dict[str, Any] = field(default_factory=dict)
    simulated: bool = False
    served: bool = False
    """Whether the model is behind an API, which can say how it counts tokens."""
    added_cells: tuple[Cell, ...] = ()
    """What `search: settle` or an audit added in the run that is resumed."""
    longest_length: int | None = None
    """Of the run that is resumed."""
    find_window: Callable[[], int | None] = lambda: None
    reading_version: int = READING_VERSION
    notes: tuple[str, ...] = ()
    """Warnings about the config."""

    def resuming(self, run: Run) -> "Job":
        stored = run.info.identity
        # A run that began at the server's own temperature ends at it, so that its cells stay alike.
        dropped = self.greedy.keys() - stored.get("generation_config", self.greedy).keys()
        return replace(
            self,
            generation={name: value for name, value in self.generation.items() if name not in dropped},
            greedy={name: value for name, value in self.greedy.items() if name not in dropped},
            added_cells=tuple(row.cell for row in run.rows if row.sequential or row.confirmation),
            longest_length=max(stored.get("context_lengths", ()), default=None),
            reading_version=run.info.reading_version,
        )

    @property
    def max_tokens(self) -> int | None:
        return max_tokens_in(self.generation)

    @property
    def thinking_budget(self) -> int:
        """What the user has granted for thinking, as Anthropic's API takes it."""
        thinking = self.generation.get("thinking")
        stated = thinking.get("budget_tokens") if isinstance(thinking, dict) else None
        return int(self.generation.get("reasoning_tokens") or stated or 0)


def max_tokens_in(fields: dict[str, Any]) -> int | None:
    return fields.get("max_completion_tokens") or fields.get("max_output_tokens") or fields.get("max_tokens")
