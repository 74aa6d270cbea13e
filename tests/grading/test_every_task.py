"""One table of replies against every kind of task. {A} is the right answer, and {x} a rival of the same form."""

import re
from dataclasses import replace

import pytest

from evalscope_niah import Cell, InputError, Problem, Task
from evalscope_niah.tasks.base import make_problem
from evalscope_niah.tasks.registry import create_task
from tests.support.solvers import candidates
from tests.support.synthetic import SYNTHETIC, prompt_of

REPLIES = {
    "{A}": 1,
    "It is {A}.": 1,
    "If I am not mistaken it is {A}.": 1,
    "It is {A}, not {x}.": 1,
    "<think>Maybe {x}.</think>{A}": 1,
    "{A}\n\nQuestion: And the other one?\nAnswer: {x}": 1,
    "It looks like {x}. No, wait. Answer: {A}": 1,
    "Answer: {x}\nThat was a slip.\nAnswer: {A}": 1,
    "I saw {x}.\n\n**Final Answer:** `{A}`\n\nThe text also has {x}, as I said.": 1,
    "I saw {x}.\n### Answer\n{A}": 1,
    'I saw {x}.\n{{"answer": "{A}"}}': 1,
    "I saw {x}.\n$\\boxed{{\\text{{{A}}}}}$": 1,
    "I saw {x}. <answer>{A}</answer>": 1,
    "先看到{x}。\n答案：{A}": 1,
    "{x}不对。【答案】{A}": 1,
    'I must end with "Answer: <value>".\nANSWER: {A}': 1,
    "Answer: {A}\n\nExplanation:\n- {x} is for something else": 1,
    "答案：{A}\n解析：{x}与原文不符。": 1,
    "The correct answer is {A} because {x} belongs elsewhere.": 1,
    "正确答案是{A}，因为{x}另有所指。": 1,
    '{{"answer": "{A}", "reasoning": "{x} belongs elsewhere"}}': 1,
    "Answer: {A} (the text has {x} too)": 1,
    "It is {A}.\n\nAnswer: see above": 1,
    "It is {A}. It is odd, but the answer is clearly stated in the text.": 1,
    "答案：{A}\n错误答案：{x}": 1,
    "Answer: {A} (or maybe {x})": 0,
    "Answer:\n- {A}\n- {x}": 0,
    "Answer: {A}\n{x}": 0,
    "It could be {A} or it could be {x}.": 0,
    "可能是{A}，也可能是{x}。": 0,
    "It looks like {A}. No, wait. It's {x}.": 0,
    "文中并未给出{A}。": 0,
    "无法确定是否为{A}。": 0,
    "": 0,
    "{x}": 0,
    "The text does not say.": 0,
    "It is not {A}.": 0,
    "{A} or {x}": 0,
    "Answer: {A} or {x}": 0,
    "Answer: {x}, {A}": 0,
    "<think>It is {A}.</think>I cannot tell.": 0,
    "{x}\n\nQuestion: And the other one?\nAnswer: {A}": 0,
    "It looks like {A}. No, wait. Answer: {x}": 0,
    "It may be {A}.\nAnswer: unknown": 0,
}
FACT = {"question": "What is the code?", "context": "The code is 4821.", "answer": "4821"}


class OwnTask(Task):
    name = "own"

    def make(self, cell, rng):
        return Problem(FACT["question"], [FACT["context"]], ["4821"])


def own_data(name):
    needle = {"needles": {"english": [FACT["context"]]}, "retrieval_question": {"english": FACT["question"]}}
    choice = {"question": "Who did it?", "choices": ["Ana", "Rui", "Kim"], "answer": "Rui"}
    labelled = [{"input": "One.", "label": "card_arrival"}, {"input": "Two.", "label": "refund"}]
    return {
        "needle": lambda: (create_task("needle", needle), "4821", "1234"),
        "needle with answers": lambda: (
            create_task("needle", {**needle, "answers": {"english": [["4821"]]}}),
            "4821",
            "1234",
        ),
        "open question": lambda: (create_task("cases", {"records": FACT}), "4821", "1234"),
        "choice": lambda: (create_task("cases", {"records": choice, "shuffle_choices": False}), "B", "C"),
        "label": lambda: (
            create_task("many_shot", {"train": labelled, "test": labelled[:1]}),
            "card_arrival",
            "refund",
        ),
        "own task": lambda: (OwnTask(None), "4821", "1234"),
    }[name]()


def posed(name):
    if name not in SYNTHETIC:
        task, right, rival = own_data(name)
        return task, make_problem(task, Cell("english", task.name, 1000, 50, 0, 0)), right, rival
    problems = (prompt_of(name, "english", 1000, depth) for depth in (0, 100))
    task, problem, prompt = next(each for each in problems if each[1].needles)
    right = problem.expected[0]
    if name == "uuid_chain":
        return task, problem, right, problem.decoys[0].text[:36]
    if name in ("latent", "first_above"):
        return task, problem, right, next(value for value in candidates(prompt) if value != right)
    return task, problem, right, re.sub(r"\d", lambda digit: str(int(digit[0]) % 9 + 1), right)


ONE_VALUE = [name for name in SYNTHETIC if len(prompt_of(name, "english", 1000, 0)[1].expected) == 1]


@pytest.mark.parametrize(
    "name", [*ONE_VALUE, "needle", "needle with answers", "open question", "choice", "label", "own task"]
)
def test_every_task_reads_a_reply_alike(name):
    task, problem, right, rival = posed(name)
    scores = {reply: task.grade(problem, reply.format(A=right, x=rival)).score for reply in REPLIES}
    assert {reply: score for reply, score in scores.items() if score != REPLIES[reply]} == {}
    assert [task.grade(problem, reply).read_by for reply in (right, f"Answer: {right}")] == [
        "whole_reply",
        "answer_line",
    ]


def test_a_sum_is_the_last_total_of_its_working():
    task, problem, _ = prompt_of("sum_above", "english", 1000, 0)
    reply = f"Adding the first two. The result is 1800. Adding the last two, the sum is {problem.expected[0]}."
    assert task.grade(problem, reply).score == 1


@pytest.mark.parametrize(
    "reply",
    [
        "The codes for {K}, {L}, {M} and {N} are {B}, {A}, {C} and {D}, respectively.",
        "Answer: {K}: {B}, {L}: {A}, {M}: {C}, {N}: {D}",
        "Answer: The code for {K} is {B}.\nThe code for {L} is {A}.\nFor {M} it is {C}.\nFor {N} it is {D}.",
        "Answer:\n- {K}: {B}\n- {L}: {A}\n- {M}: {C}\n- {N}: {D}",
    ],
)
def test_two_swapped_codes_earn_half(reply):
    task, problem, _ = prompt_of("multi_query", "english", 1000, 0)
    fields = dict(zip("ABCDKLMN", [*problem.expected, *problem.details["keys"]], strict=True))
    assert task.grade(problem, reply.format(**fields)).score == 0.5


def test_a_task_with_nothing_expected_is_told_so():
    task, problem, _, _ = posed("own task")
    with pytest.raises(InputError, match="no `expected`"):
        task.grade(replace(problem, expected=[]), "4821")
