import pytest

from evalscope_niah.core.cell import LANGUAGES, Cell
from evalscope_niah.core.errors import InputError
from evalscope_niah.core.randomness import Rng
from evalscope_niah.tasks.registry import create_task
from tests.support.runs import run_niah


def problem_of(task, subset="english"):
    return task.make(Cell(subset, "needle", 1000, 50, 0), Rng())


@pytest.mark.parametrize("subset", LANGUAGES)
def test_the_defaults(subset):
    task = create_task("needle")
    problem = problem_of(task, subset)
    assert problem.question.isascii() == problem.needles[0].isascii() == (subset == "english")
    assert task.grade(problem, " ".join(problem.expected)).score == 1
    assert task.grade(problem, problem.question).score == 0
    assert not task.notes


def test_answers_replace_what_is_derived():
    task = create_task(
        "needle",
        {
            "needles": {"english": ["The gate is in Vienna.", "The key is in Rome."]},
            "retrieval_question": {"english": "Which countries?"},
            "answers": {"english": [["Austria", "Österreich"], []]},
        },
    )
    problem = problem_of(task)
    assert problem.expected == ["Austria", "The key is in Rome."]
    assert problem.references[0] == ["The gate is in Vienna.", "Austria", "Österreich"]
    assert task.grade(problem, " ".join(problem.expected)).score == 1
    grade = task.grade(problem, "Osterreich")
    assert (grade.score, grade.found) == (0.5, [True, False])


def test_answers_must_match_the_needles():
    with pytest.raises(InputError, match=r"answers has 2 entries.*1 needle"):
        create_task("needle", {"answers": {"english": [["a"], ["b"]]}})


@pytest.mark.parametrize(
    ("args", "note"),
    [
        ({"needles": ["The code is 7421."]}, "default question"),
        ({"retrieval_question": "What is the code?"}, "default needle"),
        ({"needles": ["The code is 7421."], "retrieval_question": "Is the code 7421?"}, "already holds"),
        ({"needles": ["It is red."], "retrieval_question": "Red or blue?", "answers": [["red"]]}, "already holds"),
    ],
)
def test_an_unsound_test_is_noted(args, note):
    found = create_task("needle", {name: {"english": value} for name, value in args.items()}).notes
    assert note in found[0].text


@pytest.mark.parametrize("task", ["needle", "multi_key"])
def test_a_needle_at_the_end_starts_a_sentence_or_a_line(task, serve, tmp_path):
    extra = {"task": task, "context_lengths": [*range(500, 900, 37)], "document_depth_percents": [100]}
    if task == "needle":
        extra["needles"] = {"english": "The code is 4821.", "chinese": "密码是4821。"}
    rows = run_niah(serve(), tmp_path, extra, {"subset_list": ["english", "chinese"]}).rows
    endings = {row["needles"][0]["before"].rstrip(' ”"')[-1] for row in rows}
    assert "\n" in endings
    assert endings <= set("\n.!?。！？")
