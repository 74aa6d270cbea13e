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
from evalscope_niah.core.rows import READING_VERSION, RunInfo
from evalscope_niah.settings.validation import read_settings, validated
from evalscope_niah.sources.tables.options import TableOptions
from evalscope_niah.tasks.base import Task
from evalscope_niah.tasks.catalog import BUILT_IN, SUITES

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


def create_task(name: str, args: Mapping[str, Any] | None = None, reading_version: int = READING_VERSION) -> Task:
    kind = task_class(name)
    checked = validated(kind.Args, {} if args is None else args, "task_args")
    if isinstance(checked, TableOptions):
        checked._reading_version = reading_version
    return kind(checked)


def stored_task(name: str, info: RunInfo) -> Task:
    """A built-in task with the arguments that a run recorded."""
    kind = built_in(name)
    if kind is None:
        raise InputError(f"The task {name!r} is not built in, and a cells file never makes us import code.")
    if kind.top_level_settings:
        settings = read_settings({setting: info.settings.get(setting) for setting in kind.top_level_settings})
        return create_task(name, {setting: getattr(settings, setting) for setting in kind.top_level_settings})
    args = info.settings.get("task_args") or {}
    return create_task(name, args.get(name, args), info.reading_version)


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
