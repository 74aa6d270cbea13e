"""The rule, reached through the tasks that use it."""

from evalscope_niah import Cell
from evalscope_niah.tasks.base import make_problem
from evalscope_niah.tasks.registry import create_task


def graded(name, args, reply):
    task = create_task(name, args)
    return task.grade(make_problem(task, Cell("english", name, 1000, 50, 0, item=0 if task.items else None)), reply)


def finds(reply, needles, question, answers=()):
    given = {"needles": needles, "retrieval_question": question, "answers": answers}
    return list(graded("needle", {name: {"english": value} for name, value in given.items() if value}, reply).found)


def gives(reply, answers, question="Well?", context=""):
    return graded("cases", {"records": {"question": question, "answer": answers, "context": context}}, reply).score == 1


def read_choice(reply, choices):
    record = {"question": "Who did it?", "choices": choices, "answer_index": 0}
    letter = graded("cases", {"records": record, "shuffle_choices": False}, reply).details["choice"]
    return letter and ord(letter) - ord("A")


def read_label(reply, labels):
    train = [{"input": f"Text {number}.", "label": label} for number, label in enumerate(labels)]
    return graded("many_shot", {"train": train, "free_form": False}, reply).details["predicted"]
