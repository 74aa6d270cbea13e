"""What `shared_haystack` puts into a prompt, measured on the text itself."""

import pytest
from rapidfuzz.distance import Prefix

from evalscope_niah import Problem, Task
from evalscope_niah.core.cell import LANGUAGES
from evalscope_niah.core.grouping import grouped
from evalscope_niah.planning.job import Job
from evalscope_niah.planning.plan import make_plan
from tests.support.solvers import candidates, solve, split
from tests.support.tokenizers import SMOL, count_chat, count_text

SHARING = ["uuid", "multi_key", "multi_value", "multi_query", "absent", "latent", "uuid_chain", "variable_tracking"]


def texts(language="english", **extra):
    """The plan, and for each text its cells with their problems and prompts."""
    extra = {"haystack": "generated", "tokenizer_path": SMOL, "shared_haystack": True, **extra}
    plan = make_plan(Job("m", "m", {"subset_list": [language], "extra_params": extra}))
    return plan, [
        [(cell, plan.problem(cell), plan.builder.build(cell, plan.problem(cell), plan.target(cell))) for cell in own]
        for own in grouped([cell for cell in plan.cells if not cell.variant], plan.first_of_its_haystack).values()
    ]


def assert_exact(cell, problem, prompt):
    assert cell.context_length - 16 <= count_chat(SMOL, prompt.request.as_chat()["messages"]) <= cell.context_length
    if problem.needles:
        user = prompt.request.text
        context = user[user.index("\n\n") + 2 : max(user.rfind("\n\nQuestion: "), user.rfind("\n\n问题："))]
        before, _, after = context.partition(problem.needles[0].strip())
        for needle in problem.needles[1:]:
            assert needle in after
            after = after.replace(needle, "")
        tokens, whole = count_text(SMOL, before), count_text(SMOL, before + after)
        tolerance = max(1, 2500 / whole)
        assert abs(100 * tokens / whole - cell.depth_percent) <= tolerance
        assert abs(100 * tokens / whole - prompt.needles[0].depth_percent) <= tolerance


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("name", SHARING)
def test_every_cell_is_exact_and_solvable_and_its_text_is_the_same(name, language):
    plan, found = texts(language, task=name, context_lengths=[1500, 16000])
    assert len(found[-1]) == 10
    for text in found:
        for cell, problem, prompt in text:
            assert_exact(cell, problem, prompt)
            assert plan.tasks[name].grade(problem, solve(prompt.request.text)).score == 1
        users = [prompt.request.text for *_, prompt in text]
        assert len(set(users)) == len(users)
        assert all(Prefix.similarity(user, users[0]) > len(user) - 700 for user in users)


@pytest.mark.parametrize(
    ("name", "depths", "chance"),
    [("multi_key", 10, 1 / 10), ("multi_key", 3, 1 / 8), ("uuid", 4, 1 / 4), ("multi_value", 5, 1 / 5)],
)
def test_the_chance_counts_the_other_needles(name, depths, chance):
    _, [text] = texts(task=name, context_lengths=[4000], document_depth_percent_intervals=depths)
    assert len({split(prompt.request.text)[0] for *_, prompt in text}) == 1
    for _, problem, prompt in text:
        assert problem.chance == len(problem.expected) / len(candidates(prompt.request.text)) == chance


@pytest.mark.parametrize(
    "extra",
    [
        {"task": "multi_key", "document_depth_percents": [1, 2, 3, 20, 97, 98]},
        {"task": "latent", "document_depth_percent_intervals": 35},
        {"task": "multi_key", "task_args": {"decoy_haystack": True, "key_type": "uuid"}},
        {"task": "multi_key", "distractors": ["The code for nothing is lost."], "unique_prompts": True},
    ],
)
def test_other_grids_stay_exact(extra):
    plan, found = texts(context_lengths=[1000, 6000], **extra)
    assert len(found[-1]) > 1
    for text in found:
        assert len({prompt.request.system for *_, prompt in text}) == 1
        for cell, problem, prompt in text:
            assert_exact(cell, problem, prompt)
            assert plan.tasks[cell.task].grade(problem, solve(prompt.request.text)).score == 1


def test_records_share_a_text_unless_they_repeat_a_question_or_a_context():
    records = [
        {
            "context": f"Locker {n} is blue. " * (1 + n % 4),
            "question": f"Locker {n}?" + " Say it." * n,
            "answer": "blue",
        }
        for n in range(20)
    ]
    records[4]["question"], records[12]["context"] = records[0]["question"], records[8]["context"]
    plan, found = texts(
        task="cases", task_args={"records": records}, context_lengths=[3000], document_depth_percent_intervals=5
    )
    assert sum(map(len, found)) == 100
    assert len(found) < 35
    assert "texts_split" in [notice.code for notice in plan.notices]
    for text in found:
        assert len({problem.question for _, problem, _ in text}) == len(text)
        for cell, problem, prompt in text:
            assert_exact(cell, problem, prompt)
            assert prompt.request.text.count(problem.needles[0].strip()) == 1
            assert all(other.needles[0].strip() in prompt.request.text for _, other, _ in text)


class Lockers(Task):
    name = "lockers"
    shares_haystack = True

    def make(self, cell, rng):
        owner, number = rng.between(10, 30), str(rng.between(1000, 9999))
        return Problem(f"Which locker has guest {owner}?", [f"Guest {owner} has locker {number}."], [number])


def test_your_own_task_opts_in_and_never_gets_one_question_twice():
    _, found = texts(task=f"{__name__}:Lockers", context_lengths=[2000], seeds=range(6))
    assert 6 < len(found) < 40
    for text in found:
        assert len({problem.question for _, problem, _ in text}) == len(text)
        assert all(problem.chance == (1 / len(text) if len(text) > 1 else None) for _, problem, _ in text)


def test_a_task_that_cannot_share_says_so_once_and_keeps_its_prompts():
    grid = {"task": ["needle", "sum_above"], "context_lengths": [1000], "document_depth_percents": [0, 50]}
    (plan, shared), (_, plain) = texts(**grid), texts(**grid, shared_haystack=False)
    assert [text[0][2].request for text in shared] == [text[0][2].request for text in plain]
    assert [notice.code for notice in plan.notices].count("cannot_share") == 1
