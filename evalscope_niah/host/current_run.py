"""What the hooks into one of the host's runs share, since the host passes them nothing of ours."""

from collections.abc import Callable
from contextlib import ExitStack
from contextvars import ContextVar
from dataclasses import dataclass, field

from evalscope.config import TaskConfig

from evalscope_niah.server.ledger import Elsewhere


@dataclass
class CurrentRun:
    config: TaskConfig
    held: ExitStack = field(default_factory=ExitStack)
    """Until the run ends."""
    last: list[Callable[[], None]] = field(default_factory=list)
    """Done after the host's own tables, and after the other benchmarks of the run."""
    cells: int = 0


CURRENT: ContextVar[CurrentRun | None] = ContextVar("current_run", default=None)
"""Set during a run that includes this benchmark."""
OWN_COMMAND = ContextVar("own_command", default=False)
"""Whether the run was started by us, and not by `evalscope eval` or `run_task`."""
ELSEWHERE: ContextVar[Elsewhere | None] = ContextVar("elsewhere", default=None)
"""Set during a sweep."""
