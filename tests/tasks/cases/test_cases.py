import json
import re
from collections import Counter
from itertools import islice

import pytest

from evalscope_niah.core.cell import Cell
from evalscope_niah.core.errors import InputError
from evalscope_niah.tasks.base import DOCUMENT_BREAK, make_problem
from evalscope_niah.tasks.registry import create_task
from evalscope_niah.text.templates import frame

MYSTERY = {"narrative": "Ana did it.", "question": "Who?", "choices": "['Ana', \"O'Neil\", 'Rui']", "answer_index": 0}
COLOURS = ["red", "green", "blue"]


def cases(*records, **args):
    return create_task("cases", {"records": list(records), **args})


def problem_of(task, item=0, length=1000, seed=0, variant=None):
    return make_problem(task, Cell(task.language, "cases", length, 50, seed, item, variant))


def test_a_record_in_any_letter_case():
    task = cases(
        {"QUESTION": "Where?", "context": "In Genf.", "Instruction": "Be brief.", "Answer": ["Geneva", "Genf"]}
    )
    problem = problem_of(task)
    assert (problem.question, problem.needles[0].strip()) == ("Be brief.\nQuestion: Where?", "In Genf.")
    assert [task.grade(problem, reply).score for reply in ("Geneva", "in Genf", "Bern")] == [1, 1, 0]


@pytest.mark.parametrize(
    ("record", "args"),
    [
        ({"question": "Q?", "answer": '["a", "b"]'}, {}),
        ({"question": "Q?", "answers": {"text": ["a", "b"], "answer_start": [1, 2]}}, {}),
        ({"question": "Q?", "answer": "['a' 'b']"}, {}),
        ({"question": "Q?", "Answer 1": "a", "Answer 2": "b", "Answer 3": ""}, {}),
        ({"question": "Q?", "answer": "a | b"}, {"separator": "|"}),
        ({"ask": "Q?", "gold": "a", "also": "b"}, {"columns": {"Question": "ask", "answer": ["gold", "also"]}}),
    ],
)
def test_several_answers(record, args):
    assert problem_of(cases(record, **args)).references == [["a", "b"]]


@pytest.mark.parametrize(
    ("record", "args"),
    [
        ({"choices": COLOURS, "answer_index": 1, "answer_choice": "green"}, {}),
        ({"choices": COLOURS, "answer_index": "2"}, {"index_base": 1}),
        ({"choices": COLOURS, "answer": 1}, {"index_base": 0}),
        ({"options": "A) red\nB) green\nC) blue", "answer": "b"}, {}),
        ({"choices": "red | green | blue", "answer": "Green"}, {}),
        ({"choices": {"text": COLOURS, "label": ["A", "B", "C"]}, "answerKey": "B"}, {}),
        ({"A": "red", "B": "green", "C": "blue", "D": "", "answer": "B) green"}, {}),
    ],
)
def test_ways_to_write_choices(record, args):
    problem = problem_of(cases({"question": "Q?", **record}, shuffle_choices=False, **args))
    assert "\nA) red\nB) green\nC) blue\n" in problem.question
    assert (problem.expected, problem.chance) == (["B"], 1 / 3)


def test_choices_are_shuffled_by_the_seed_alone():
    task = cases(MYSTERY)
    letters = Counter()
    for seed in range(60):
        problem = problem_of(task, seed=seed)
        (letter,) = problem.expected
        letters[letter] += 1
        assert f"\n{letter}) Ana\n" in problem.question
        assert problem.question == problem_of(task, length=0, seed=seed, variant="no_context").question
        assert task.grade(problem, f"ANSWER: {letter}").score == task.grade(problem, "ANSWER: Ana").score == 1
    assert min(letters[letter] for letter in "ABC") > 10
    assert not task.grade(problem, "Let me think.\nFirst,").answered


def test_choices_that_cite_others_keep_their_order():
    task = cases({"question": "Q?", "choices": ["x", "y", "Both A and B"], "answer": "C"})
    assert {problem_of(task, seed=seed).expected[0] for seed in range(9)} == {"C"}


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ({"question": " ", "answer": "a"}, "record 2, column 'question': the question is empty"),
        ({"question": "Q?"}, "record 2: there is neither an answer nor a context"),
        ({**MYSTERY, "answer_index": 3}, "record 2, column 'answer_index': '3' is not a number from 0 to 2"),
        ({**MYSTERY, "answer_choice": "Rui"}, "points at 'Ana', but the answer is 'Rui'"),
        ({**MYSTERY, "answer_index": None}, "none is marked as right"),
        ({**MYSTERY, "choices": "Ana, Rui"}, "column 'choices': expected 2 to 26 choices"),
        ({"question": "Q?", "choices": COLOURS, "answer": "1"}, "from 0 or from 1"),
        ({"question": "Q?", "choices": COLOURS, "answer": "pink"}, "no choice's text or letter"),
        ({"question": "Q?", "choices": ["B", "A"], "answer": "A"}, "one choice's letter and another's text"),
    ],
)
def test_a_faulty_record_is_named(record, message):
    with pytest.raises(InputError, match=message):
        cases(MYSTERY, record)


def test_records_with_no_answer_need_the_judge():
    task = cases({"question": "Q?", "context": "C.", "answer": "a"}, {"question": "Q?", "context": "C."})
    task.check_scorer("judge")
    assert problem_of(task, 1).free_text
    assert not problem_of(task, 1).references
    for scorer in ("rule", "semantic"):
        with pytest.raises(InputError, match="record 2: no answer"):
            task.check_scorer(scorer)


def test_records_with_no_context_have_no_depth():
    task = cases({"问题": "孙悟空的兵器是什么？", "答案": "金箍棒"})
    assert (task.language, task.depths([0, 50], True), task.controls) == ("chinese", [0], ("no_context",))
    assert not problem_of(task).needles


def test_a_group_is_one_however_it_is_typed():
    task = cases(*({**MYSTERY, "kind": kind} for kind in ("Lease", "LEASE", "lease.")), group_by="kind")
    assert {problem_of(task, item).details["group"] for item in range(3)} == {"Lease"}


def test_other_records_as_the_haystack():
    contexts = ["One.", " one. ", "Two.", "Three.", "Two.", "One. And more."]
    task = cases(*({"question": "Q?", "context": text, "answer": "a"} for text in contexts), haystack="records")
    documents = list(islice(task.filler("english", problem_of(task).filler), 6))
    assert Counter(documents) == {"Two." + DOCUMENT_BREAK: 3, "Three." + DOCUMENT_BREAK: 3}
    with pytest.raises(InputError, match="two or more different contexts"):
        cases(MYSTERY, MYSTERY, haystack="records")


def test_a_large_file_is_sampled_and_stays_out_of_the_arguments(tmp_path):
    records = [{"question": f"Q{n}?", "context": f"C{n}.", "answer": n} for n in range(20_000)]
    task = cases(*records, sample=5, haystack="records")
    asked = [int(re.sub(r"\D", "", problem_of(task, item).question)) for item in range(task.items)]
    assert len(set(asked)) == 5
    assert max(asked) > 5000
    args = task.portable_args(tmp_path)
    assert len(json.dumps(args)) < 400
    assert create_task("cases", args).fingerprint == task.fingerprint != cases(*records[1:9]).fingerprint


def prompt_text(problem):
    before, after = frame(problem.template, problem.question)
    return before + "".join(problem.needles) + after


@pytest.mark.parametrize("variant", [None, "context_only", "no_context"])
@pytest.mark.parametrize("graded_by", [{"answer": "Ana"}, {"choices": ["Ana", "Rui"], "answer_index": 0}])
@pytest.mark.parametrize(("question", "label"), [("Who?", "Question: "), ("是谁来了？", "问题：")])
def test_an_instruction_stands_before_the_question(question, label, graded_by, variant):
    task = cases({"instruction": "Use {context} {{x}}.", "question": question, "context": "Ana came.", **graded_by})
    problem = problem_of(task, variant=variant)
    assert f"\n\nUse {{context}} {{{{x}}}}.\n{label}{question}" in prompt_text(problem)
    assert prompt_text(problem).count(label) == 1
    assert "Use {context} {{x}}." in frame("{context} Q: {question}", problem.question)[1]


@pytest.mark.parametrize(
    "record",
    [
        {"context": "Ann signed. Bob witnessed.", "question": "Who witnessed?", "answer": "Bob"},
        {"context": "张三签字，李四见证。", "question": "见证人是谁？", "answer": "李四", "instruction": "请简答。"},
    ],
)
def test_an_echo_of_the_prompt_is_no_answer(record):
    task = cases(record)
    problem = problem_of(task)
    prompt, answer = prompt_text(problem), record["answer"]
    echoes = [prompt, prompt[:-12], prompt[20:], f"{prompt} Ann"]
    assert [task.grade(problem, echo).score for echo in echoes] == [0] * 4
    replies = [f"{prompt} {answer}", record["context"], f"Question: {record['question']}\nAnswer: {answer}"]
    assert [task.grade(problem, reply).score for reply in replies] == [1] * 3


def test_a_copy_of_a_long_context_is_no_answer():
    context = "It rained all day. " * 30 + "Bob witnessed."
    task = cases({"context": context, "question": "Who witnessed?", "answer": "Bob"})
    assert [task.grade(problem_of(task), reply).score for reply in (context, f"{context}\nSo, Bob.")] == [0, 1]


def test_only_the_first_answer_counts():
    task = cases(
        {**MYSTERY, "choices": ["Ana", "Rui"]}, {"question": "Where?", "answer": "Oslo"}, shuffle_choices=False
    )
    for item, right, wrong in [(0, "A", "B"), (1, "Oslo", "Bern")]:
        replies = [f"{a}\n\nQuestion: And then?\nAnswer: {b}" for a, b in [(right, wrong), (wrong, right)]]
        assert [task.grade(problem_of(task, item), reply).score for reply in replies] == [1, 0]


@pytest.mark.parametrize(
    "header", ["题目 材料 标准答案", "问题 原文 参考答案", "题干 文章 正确答案", "Question Text Gold_answer"]
)
def test_usual_headers(header):
    (case,) = cases(dict(zip(header.split(), ["谁？", "张三来了", "张三"], strict=True))).cases
    assert (case.question, case.context, case.answers) == ("谁？", "张三来了", ["张三"])


def test_unknown_headers_are_listed():
    with pytest.raises(InputError, match=r"'question', 'blurb', 'gold'.*task_args\.columns\.answer"):
        cases({"question": "Who?", "blurb": "Bob came.", "gold": "Bob"})
