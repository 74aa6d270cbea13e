"""What a task makes of a reply."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from evalscope_niah.core.rows import ReadBy


@dataclass(frozen=True)
class Grade:
    score: float
    found: Sequence[bool | None] = ()
    """Per needle; None for one that was not asked for. Left empty, all are found just when the score is 1."""
    answered: bool = True
    """Whether the reply has given its answer, right or wrong. One that was cut before that has no score."""
    details: dict[str, Any] = field(default_factory=dict)
    read_by: ReadBy | None = None
    wrong: Sequence[str] = ()
    """The values that the reply gave in place of the expected ones, from which the failure gets its name."""
    is_unparsed_call: bool = False
    """Whether it is the right tool call, which the server left as text. That is no score of the model's."""
