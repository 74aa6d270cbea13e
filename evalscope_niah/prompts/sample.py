"""A prompt to look at, made with no model, tokenizer or corpus."""

from collections.abc import Mapping
from typing import Any

from evalscope_niah.core.cell import Cell, Language
from evalscope_niah.prompts.builder import PromptBuilder, PromptOptions
from evalscope_niah.prompts.haystacks import Haystack
from evalscope_niah.prompts.tokens.tokenizer import Tokenizer
from evalscope_niah.tasks.base import Problem, make_problem
from evalscope_niah.tasks.registry import create_task


def sample_prompt(
    task_name: str, language: Language, length: int = 1000, args: Mapping[str, Any] | None = None
) -> tuple[str, Problem]:
    task = create_task(task_name, args)
    cell = Cell(language, task.name, length, 50, seed=0, item=0 if task.items else None)
    haystacks = {(language, task.name): Haystack(language, task.haystack or "generated")}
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
