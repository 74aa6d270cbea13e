"""Problems and prompts of the synthetic tasks, made without a run."""

from functools import cache

from evalscope_niah.core.cell import Cell
from evalscope_niah.prompts.builder import PromptBuilder, PromptOptions
from evalscope_niah.prompts.haystacks import Haystack
from evalscope_niah.prompts.tokens.tokenizer import Tokenizer
from evalscope_niah.tasks.base import make_problem
from evalscope_niah.tasks.registry import SUITES, create_task

SYNTHETIC = [name for name in (*SUITES["all"], *SUITES["ruler"]) if name != "needle"]


def problem_of(name, language, length=4000, depth=50, seed=0, **args):
    task = create_task(name, args)
    return task, make_problem(task, Cell(language, name, length, depth, seed))


@cache
def prompt_of(name, language, length, depth, seed=0, tokenizer=None, **args):
    task, problem = problem_of(name, language, length, depth, seed, **args)
    haystacks = {(language, name): Haystack(language, task.haystack or "generated")}
    builder = PromptBuilder(tokenizer or Tokenizer(), {name: task}, haystacks, PromptOptions())
    prompt = builder.build(Cell(language, name, length, depth, seed), problem, length)
    return task, problem, prompt.request.text
