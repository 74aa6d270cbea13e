"""Finds a task by its name: built in, registered, an entry point, or `module:Class`."""

import os
import re
import sys
from collections.abc import Mapping, Sequence
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from typing import Any, TypeVar

from evalscope_niah.core.errors import InputError, suggest
from evalscope_niah.core.run import RunInfo
from evalscope_niah.core.sources import ResolvedSources
from evalscope_niah.settings.model import TASK_SETTINGS
from evalscope_niah.settings.validation import read_settings, validated
from evalscope_niah.tasks.base import Task

NEEDLE = "needle"
"""The task whose arguments are top-level settings, as in EvalScope's built-in."""

# Classes are named as text, below this package, so that each is imported only when it is used.
_CORE = {
    "needle": "needle:NeedleTask",
    "uuid": "synthetic.key_value:UuidTask",
    "multi_key": "synthetic.key_value:MultiKeyTask",
    "multi_value": "synthetic.key_value:MultiValueTask",
    "multi_query": "synthetic.key_value:MultiQueryTask",
    "absent": "synthetic.key_value:AbsentTask",
    "latent": "synthetic.latent:LatentTask",
    "uuid_chain": "synthetic.chains:UuidChainTask",
    "variable_tracking": "synthetic.chains:VariableTrackingTask",
    "first_above": "synthetic.number_list:FirstAboveTask",
    "sum_above": "synthetic.number_list:SumAboveTask",
    "common_words": "synthetic.word_counts:CommonWordsTask",
    "frequent_words": "synthetic.word_counts:FrequentWordsTask",
}
_RULER_PRESETS = "single_1 single_2 single_3 multikey_1 multikey_2 multikey_3 multivalue multiquery vt cwe fwe"
_RULER = {f"ruler_{name}": f"synthetic.ruler:ruler_{name}" for name in _RULER_PRESETS.split()}
_AGENTIC = {
    "nth_reply": "transcripts.nth_reply:NthReplyTask",
    "tool_call": "transcripts.tool_call:ToolCallTask",
    "copy_code": "code.task:CopyCodeTask",
    "state_tracking": "synthetic.state_tracking:StateTrackingTask",
}
_OWN_DATA = {"cases": "cases.task:CasesTask", "many_shot": "many_shot.task:ManyShotTask"}
BUILT_IN = {name: f"{__package__}.{place}" for name, place in (_CORE | _RULER | _AGENTIC | _OWN_DATA).items()}

NOT_RULERS_SCORES = (
    "The scores of the ruler tasks are not RULER's. For a figure to set beside published ones, run that benchmark "
    "itself, and read its results with `evalscope-niah report RUN --benchmark NAME`."
)
SUITES: dict[str, tuple[str, ...]] = {
    "quick": ("multi_key", "latent", "variable_tracking", "sum_above"),
    "ruler": tuple(_RULER),
    "all": tuple(_CORE),
    "agentic": tuple(_AGENTIC),
}
TaskClass = TypeVar("TaskClass", bound=type[Task])

_registered: dict[str, type[Task]] = {}


def register_task(task: TaskClass) -> TaskClass:
    """Makes a `Task` subclass available under its `name`. Also works as a decorator."""
    _check(task, repr(task))
    if task.name in BUILT_IN or task.name in SUITES:
        raise InputError(f"task: {task.name!r} is built in. Give yours another name.")
    _registered[task.name] = task
    return task


def task_names() -> list[str]:
    return list(dict.fromkeys([*BUILT_IN, *_registered, *_entry_points()]))


def task_class(name: str) -> type[Task]:
    if name in _registered:
        return _registered[name]
    target = name if ":" in name else BUILT_IN.get(name) or _entry_points().get(name)
    if target is None:
        raise InputError(f"task: {name!r} is not known. {suggest(name, [*task_names(), *SUITES])}")
    module, _, attribute = target.partition(":")
    # A console script, unlike `python -m`, does not look in the current folder.
    if ":" in name and os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        found: type[Task] = getattr(import_module(module), attribute)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"task: {name!r} cannot be imported: {error}") from None
    _check(found, name)
    return found


def built_in(name: str) -> type[Task] | None:
    return task_class(name) if name in BUILT_IN else None


def create_task(name: str, args: Mapping[str, Any] | None = None, sources: ResolvedSources | None = None) -> Task:
    kind = task_class(name)
    checked = validated(kind.Args, {} if args is None else args, "task_args")
    if sources is not None:
        checked._sources = sources
    return kind(checked)


def stored_task(name: str, info: RunInfo) -> Task:
    """A built-in task with the arguments that a run recorded."""
    if name not in BUILT_IN:
        raise InputError(f"The task {name!r} is not built in, and a cells file never makes us import code.")
    if name == NEEDLE:
        settings = read_settings({setting: info.settings.get(setting) for setting in TASK_SETTINGS})
        return create_task(name, {setting: getattr(settings, setting) for setting in TASK_SETTINGS})
    args = info.settings.get("task_args") or {}
    return create_task(name, args.get(name, args), info.spec.sources)


def expand(names: Sequence[str]) -> list[str]:
    """Suites as their tasks, each task once."""
    spelt = (name.lower() if name.lower() in (*BUILT_IN, *SUITES) else name for name in names)
    return list(dict.fromkeys(member for name in spelt for member in SUITES.get(name, (name,))))


@cache
def _entry_points() -> dict[str, str]:
    return {point.name: point.value for point in entry_points(group="evalscope_niah.tasks")}


def _check(task: object, given: str) -> None:
    if not (isinstance(task, type) and issubclass(task, Task)):
        raise InputError(f"task: {given} should be a subclass of evalscope_niah.Task.")
    # The name becomes part of file names.
    if not re.fullmatch(r"[\w-]+", getattr(task, "name", "")):
        raise InputError(f"task: {given} needs a `name` of letters, digits, _ and -.")
