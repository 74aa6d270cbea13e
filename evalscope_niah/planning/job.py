"""What a task config asks of this benchmark, free of EvalScope's types, and the reading of its arguments."""

import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from evalscope_niah.core.cell import CONDITIONS, LANGUAGES, Condition, Language
from evalscope_niah.core.errors import InputError, suggest
from evalscope_niah.core.profile import ServerProfile
from evalscope_niah.core.run import Run
from evalscope_niah.core.sources import ResolvedSources
from evalscope_niah.prompts.builder import PromptOptions
from evalscope_niah.server.dialect import max_tokens_in
from evalscope_niah.settings import values
from evalscope_niah.settings.model import TASK_SETTINGS, Settings
from evalscope_niah.settings.validation import read_settings
from evalscope_niah.tasks.base import Task
from evalscope_niah.tasks.registry import NEEDLE, create_task, expand, task_class
from evalscope_niah.text import templates

JUDGE_MAX_TOKENS = 4096
"""EvalScope's default."""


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
    """The fields of `generation` that we add, since the user set no temperature."""
    setup: dict[str, Any] = field(default_factory=dict)
    """EvalScope's own settings, as `Spec.setup` records them."""
    judges: tuple[str, ...] = ()
    judge_max_tokens: int = JUDGE_MAX_TOKENS
    verdicts_per_reply: int = 1
    """The judges, times how often each is asked."""
    tokenizer_folder: str | None = None
    """Where the model's own tokenizer is, if not under its name."""
    chat_template: str | None = None
    template_variables: dict[str, Any] = field(default_factory=dict)
    simulated: bool = False
    served: bool = False
    """Whether the model is behind an API, which can say how it counts tokens."""
    describe_server: Callable[[], ServerProfile] = ServerProfile
    notes: tuple[str, ...] = ()
    """Warnings about the config."""
    earlier: Run = field(default_factory=lambda: Run("", []))
    """The run that is resumed. For a new run it is empty, and has no path."""
    baseline: Run | None = None
    """The run whose cells are to be asked."""

    def resuming(self, run: Run) -> "Job":
        # A run that began at the server's own temperature ends at it, so that its cells stay alike.
        began_with = run.info.spec.generation_config
        dropped = set() if began_with is None else self.greedy.keys() - began_with.keys()
        generation = {name: value for name, value in self.generation.items() if name not in dropped}
        greedy = {name: value for name, value in self.greedy.items() if name not in dropped}
        return replace(self, generation=generation, greedy=greedy, earlier=run)

    @cached_property
    def conditions(self) -> tuple[Condition, ...]:
        """An audit's conditions. One that is resumed keeps those that it began with."""
        return tuple(dict.fromkeys(row.condition for row in self.earlier.rows if row.condition)) or CONDITIONS

    @cached_property
    def settings(self) -> Settings:
        return read_settings(self.dataset_args.get("extra_params"))

    @property
    def max_tokens(self) -> int | None:
        return max_tokens_in(self.generation)

    @property
    def thinking_budget(self) -> int:
        """What the user has granted for thinking, as Anthropic's API takes it."""
        thinking = self.generation.get("thinking")
        stated = thinking.get("budget_tokens") if isinstance(thinking, dict) else None
        return int(self.generation.get("reasoning_tokens") or stated or 0)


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
    nonce = secrets.token_hex(8) if settings.unique_prompts else None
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


def create_tasks(settings: Settings, sources: ResolvedSources) -> dict[str, Task]:
    names = expand(settings.task)
    arguments = _arguments_by_task(names, settings.task_args)
    given = {name: getattr(settings, name) for name in TASK_SETTINGS if getattr(settings, name)}
    if NEEDLE in names:
        if arguments.get(NEEDLE):
            raise InputError(f"task_args: the {NEEDLE} task takes none. Set {', '.join(TASK_SETTINGS)} directly.")
        arguments[NEEDLE] = given
    elif given:
        raise InputError(f"{next(iter(given))} is for the needle task, but task is {', '.join(settings.task)}.")
    tasks: dict[str, Task] = {}
    for name in names:
        task = create_task(name, arguments.get(name), sources)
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
