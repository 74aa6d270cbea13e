"""The run's tasks, each with its arguments."""

from typing import Any

from evalscope_niah.core.errors import InputError, suggest
from evalscope_niah.settings.model import TASK_SETTINGS, Settings
from evalscope_niah.tasks.base import Task
from evalscope_niah.tasks.registry import create_task, expand, task_class


def create_tasks(settings: Settings, reading_version: int) -> dict[str, Task]:
    names = expand(settings.task)
    arguments = _arguments_by_task(names, settings.task_args)
    given = {name: getattr(settings, name) for name in TASK_SETTINGS if getattr(settings, name)}
    taken: list[str] = []
    for name in names:
        if own := task_class(name).top_level_settings:
            if arguments.get(name):
                raise InputError(f"task_args: the {name} task takes none. Set {', '.join(own)} directly.")
            arguments[name] = {setting: value for setting, value in given.items() if setting in own}
            taken += own
    if unused := [setting for setting in given if setting not in taken]:
        raise InputError(f"{unused[0]} is for the needle task, but task is {', '.join(settings.task)}.")
    tasks: dict[str, Task] = {}
    for name in names:
        task = create_task(name, arguments.get(name), reading_version)
        if tasks.setdefault(task.name, task) is not task:
            raise InputError(f"task: two of the tasks are named {task.name!r}.")
    return tasks


def _arguments_by_task(names: list[str], given: dict[str, Any]) -> dict[str, Any]:
    # A task given as `module:Class` answers to its own name too.
    known = {alias: name for name in names for alias in (name, task_class(name).name)}
    if len(names) == 1 and not (len(given) == 1 and set(given) <= set(known)):
        return {names[0]: given}
    for key in given:
        if key not in known:
            raise InputError(
                f"task_args: {key!r} is none of the tasks. With several tasks, task_args maps each name to its "
                f"arguments. {suggest(key, names)}"
            )
    return {known[key]: value for key, value in given.items()}
