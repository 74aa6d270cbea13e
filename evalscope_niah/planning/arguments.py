"""Reads a job's arguments: the subsets, the system prompt and template, and the tasks with theirs."""

import secrets
from collections.abc import Callable, Mapping
from typing import Any

from evalscope_niah.core.cell import LANGUAGES, Language
from evalscope_niah.core.errors import InputError, suggest
from evalscope_niah.prompts.builder import PromptOptions
from evalscope_niah.settings import values
from evalscope_niah.settings.model import TASK_SETTINGS, Settings
from evalscope_niah.tasks.base import Task
from evalscope_niah.tasks.registry import create_task, expand, task_class
from evalscope_niah.text import templates


def read_subsets(dataset_args: Mapping[str, Any]) -> list[Language] | None:
    given = dataset_args.get("subset_list")
    if given is None:
        return None
    names = _read("subset_list", given, lambda value: [values.subset_name(name) for name in values.as_list(value)])
    if not names:
        raise InputError(f"subset_list: {given!r} should hold at least one of {', '.join(LANGUAGES)}.")
    return list(dict.fromkeys(names))


def read_prompt_options(dataset_args: Mapping[str, Any], settings: Settings) -> PromptOptions:
    system = {}
    if "system_prompt" in dataset_args:
        system = _texts("system_prompt", dataset_args["system_prompt"] or "")
    chosen = _texts("prompt_template", dataset_args.get("prompt_template"))
    for subset, template in chosen.items():
        fields = templates.fields(template)
        asks = "question" in fields or settings.retrieval_question.get(subset, "\0") in template
        if fields.count("context") != 1 or not asks:
            raise InputError(f"prompt_template: {template[:200]!r} should hold {{context}} once, and {{question}}.")
    nonce = secrets.token_hex(8) if settings.unique_prompts or settings.audit else None
    return PromptOptions(system, chosen, settings.distractors, settings.shuffle_sentences, nonce)


def _texts(name: str, given: Any) -> dict[str, str]:
    texts: dict[str, str] = _read(name, given, values.per_subset)
    if not all(isinstance(text, str) for text in texts.values()):
        raise InputError(f"{name}: {given!r} should be text, or a mapping from subset to text.")
    return texts


def _read(name: str, given: Any, parse: Callable[[Any], Any]) -> Any:
    try:
        return parse(given)
    except ValueError as error:
        raise InputError(f"{name}: {error}") from None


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
