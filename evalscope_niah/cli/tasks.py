"""`evalscope-niah tasks`: what can be run, and what a prompt looks like."""

import argparse
import inspect
import json
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo
from rich.console import Console
from rich.table import Table

from evalscope_niah.core.cell import Cell, Language
from evalscope_niah.core.errors import DoesNotFit, InputError
from evalscope_niah.prompts.builder import PromptBuilder, PromptOptions
from evalscope_niah.prompts.haystacks import Haystack
from evalscope_niah.prompts.tokens.tokenizer import Tokenizer
from evalscope_niah.tasks.base import Problem, Task, make_problem
from evalscope_niah.tasks.registry import NOT_RULERS_SCORES, SUITES, create_task, task_class, task_names


def run(args: argparse.Namespace) -> int:
    if args.name is None:
        content, show = _listing(task_names(), SUITES), _show_listing
    elif (suite := args.name.lower()) in SUITES:
        content, show = _listing(list(SUITES[suite]), {suite: SUITES[suite]}), _show_listing
    else:
        content, show = _details(args.name, args.subset, args.length), _show_details
    if args.json:
        print(json.dumps(content, ensure_ascii=False, indent=2, default=str))
    else:
        show(content, Console(markup=False, highlight=False, emoji=False))
        if args.name is None or args.name.lower().startswith("ruler"):
            print(f"\n{NOT_RULERS_SCORES}")
    return 0


def _summary(name: str) -> dict[str, Any]:
    task = task_class(name)
    return {"name": name, "skill": task.skill, "description": inspect.cleandoc(task.__doc__ or "").partition("\n")[0]}


def _listing(names: list[str], suites: dict[str, tuple[str, ...]]) -> dict[str, Any]:
    tasks = []
    for name in names:
        try:
            tasks.append(_summary(name))
        except InputError as error:
            # One broken plugin should not hide the other tasks.
            tasks.append({"name": name, "skill": "", "description": str(error)})
    return {"tasks": tasks, "suites": suites}


def _details(name: str, subset: Language, length: int) -> dict[str, Any]:
    fields = task_class(name).Args.model_fields
    details = _summary(name) | {"arguments": [_argument(key, field) for key, field in fields.items()], "sample": None}
    try:
        task = create_task(name)
    except InputError:
        # It needs data or arguments that only a run's config can give.
        return details
    try:
        prompt, problem = _example_prompt(task, subset, length)
    except DoesNotFit as error:
        raise InputError(f"--length: {length:,} is too short for {name}. {error}") from None
    sample = {"subset": subset, "prompt": prompt, "expected": list(problem.expected), "chance": problem.chance}
    return details | {"sample": sample}


def _argument(name: str, field: FieldInfo) -> dict[str, Any]:
    limits = {key: getattr(rule, key) for rule in field.metadata for key in ("ge", "le") if hasattr(rule, key)}
    allowed = f"{limits['ge']} to {limits['le']}" if len(limits) == 2 else ""
    if get_origin(field.annotation) is Literal:
        allowed = ", ".join(map(str, get_args(field.annotation)))
    return {
        "name": name,
        "required": field.is_required(),
        "default": None if field.is_required() else field.get_default(call_default_factory=True),
        "allowed": allowed,
        "description": field.description or "",
    }


def _table(*headings: str) -> Table:
    table = Table(box=None, pad_edge=False)
    for position, heading in enumerate(headings):
        table.add_column(heading, no_wrap=position == 0, overflow="fold")
    return table


def _show_listing(content: dict[str, Any], console: Console) -> None:
    tasks, suites = _table("Task", "Skill", "What the model must do"), _table("Suite", "Tasks")
    for task in content["tasks"]:
        tasks.add_row(task["name"], task["skill"], task["description"])
    for name, members in content["suites"].items():
        suites.add_row(name, ", ".join(members))
    console.print(
        tasks, "", suites, "", "For a task's arguments and an example prompt: evalscope-niah tasks NAME", sep="\n"
    )


def _show_details(content: dict[str, Any], console: Console) -> None:
    console.print(f"{content['name']} ({content['skill']}): {content['description']}\n")
    if content["arguments"]:
        table = _table("task_args", "Default", "Allowed", "Meaning")
        for argument in content["arguments"]:
            default = "required" if argument["required"] else json.dumps(argument["default"], default=str)
            table.add_row(argument["name"], default, argument["allowed"], argument["description"])
        console.print(table, "")
    sample = content["sample"]
    if sample is None:
        console.print("There is no example prompt: this task is built from what you give it in task_args.")
        return
    print(f"--- Example prompt ---\n{sample['prompt']}\n---\nExpected: {', '.join(sample['expected'])}")
    if sample["chance"] is not None:
        print(f"Chance score: {sample['chance']:.2f}")


def _example_prompt(task: Task, subset: Language, length: int) -> tuple[str, Problem]:
    cell = Cell(subset, task.name, length, 50, seed=0, item=0 if task.items else None)
    haystacks = {(subset, task.name): Haystack(subset, task.haystack or "generated")}
    problem = make_problem(task, cell)
    prompt = PromptBuilder(Tokenizer(), {task.name: task}, haystacks, PromptOptions()).build(cell, problem, length)
    if not problem.in_turns:
        return prompt.request.text, problem
    tools = [f"[tool] {tool.name}: {tool.description}" for tool in prompt.request.tools]
    turns = [
        f"[{each.role}] {each.content}" + "".join(f"{call.name}({call.arguments})" for call in each.tool_calls)
        for each in prompt.request.messages
    ]
    return "\n".join(tools + turns), problem
