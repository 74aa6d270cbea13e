"""What an instruction after the question costs a real model: python benchmarks/wording.py API_URL MODEL

Each question is asked over a very short text, as the task asks it and with each instruction added. `--instruction`
takes ENGLISH|CHINESE. Several `--tasks` take turns.
"""

import argparse
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from statistics import fmean, stdev

import openai

from evalscope_niah.core.cell import LANGUAGES, Cell
from evalscope_niah.prompts.builder import PromptBuilder, PromptOptions
from evalscope_niah.prompts.haystacks import Haystack
from evalscope_niah.prompts.tokens.tokenizer import Tokenizer
from evalscope_niah.tasks.base import make_problem
from evalscope_niah.tasks.registry import create_task

HAYSTACK_TOKENS = 60
ANSWER_LINE = '\nGive your final answer on a last line, after "Answer:".|请在最后一行以“答案：”开头给出答案。'


def scores(args, language, instructions, number):
    """One question's score under each instruction."""
    task = create_task(args.tasks[number % len(args.tasks)], None)
    cell = Cell(language, task.name, 500, 25 * (number % 5), seed=number)
    haystacks = {(language, task.name): Haystack(language, "generated")}
    builder = PromptBuilder(Tokenizer(), {task.name: task}, haystacks, PromptOptions())
    problem = make_problem(task, cell)
    request = builder.build(cell, problem, builder.bare(cell, problem).tokens + HAYSTACK_TOKENS).request
    system, user = (message.content for message in request.messages)
    client, found = openai.OpenAI(base_url=args.api_url, api_key="EMPTY"), []
    for instruction in instructions:
        reply = client.chat.completions.create(
            model=args.model,
            messages=[
                {"role": "system", "content": system},
                {"role": "user", "content": user.replace(problem.question, problem.question + instruction)},
            ],
            temperature=0,
            max_tokens=args.max_tokens,
            extra_body={"chat_template_kwargs": {"enable_thinking": False}},
        )
        found.append(task.grade(problem, reply.choices[0].message.content or "").score)
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("api_url")
    parser.add_argument("model")
    parser.add_argument("--tasks", type=lambda text: text.split(","), default="multi_key")
    parser.add_argument("--instruction", action="append", default=[])
    parser.add_argument("--questions", type=int, default=100)
    parser.add_argument("--max-tokens", type=int, default=64)
    args = parser.parse_args()
    for at, language in enumerate(LANGUAGES):
        tried = [text.split("|")[at] for text in args.instruction or [ANSWER_LINE]]
        with ThreadPoolExecutor(4) as pool:
            results = list(pool.map(partial(scores, args, language, ["", *tried]), range(args.questions)))
        print(f"{args.model}, {language}, no instruction: {fmean(own[0] for own in results):.2f}")
        for column, instruction in enumerate(tried, 1):
            gains = [own[column] - own[0] for own in results]
            margin = 1.96 * stdev(gains) / len(gains) ** 0.5
            score = fmean(own[column] for own in results)
            print(f"  {score:.2f} ({fmean(gains):+.2f} ± {margin:.2f}) {instruction!r}", flush=True)


if __name__ == "__main__":
    main()
