"""Every task, in both languages, against a solver that sees only the prompt and against the cheats."""

import random
from statistics import mean

import pytest

from evalscope_niah.core.cell import LANGUAGES
from tests.support.solvers import candidates, solve, split
from tests.support.synthetic import SYNTHETIC, prompt_of

CELLS = [(1000, 0), (1000, 100), (1500, 25), (1500, 75), (3000, 1), (3000, 99)]
every_task = pytest.mark.parametrize("name", SYNTHETIC)
both_languages = pytest.mark.parametrize("language", LANGUAGES)


def scores(name, language, reply):
    cases = [prompt_of(name, language, length, depth) for length, depth in CELLS]
    return [task.grade(problem, reply(problem, prompt)).score for task, problem, prompt in cases]


@every_task
@both_languages
def test_a_solver_that_sees_only_the_prompt_scores_1(name, language):
    assert set(scores(name, language, lambda _, prompt: solve(prompt))) == {1}


@every_task
@both_languages
def test_the_expected_answer_scores_1_however_it_is_set_out(name, language):
    for joint in (", ", " ", "\n", "\n\n", ",", "、", "，", "; ", " and ", "\n- "):
        for frame in (
            "{}",
            "{}.",
            "Answer: {}",
            "The answer is {}. I hope this helps!",
            "答案是{}。",
            "**{}**",
            "[{}]",
        ):
            for length, depth in CELLS[:2]:
                task, problem, _ = prompt_of(name, language, length, depth)
                reply = frame.format(joint.join(problem.expected))
                grade = task.grade(problem, reply)
                assert (grade.score, grade.answered) == (1, True), reply
                assert list(grade.found) == [True] * len(problem.needles)


@every_task
@both_languages
def test_echoing_the_question_scores_0(name, language):
    assert set(scores(name, language, lambda problem, _: problem.question)) == {0}


@every_task
@both_languages
def test_always_saying_none_scores_chance(name, language):
    for word in ("none", "无"):
        assert mean(scores(name, language, lambda *_, word=word: word)) == (0.5 if name == "absent" else 0)


@every_task
@both_languages
def test_listing_every_candidate_scores_0(name, language):
    for length, depth in CELLS[:3]:
        task, problem, prompt = prompt_of(name, language, length, depth)
        listed = candidates(prompt)
        assert listed
        if set(listed) == set(problem.expected):
            assert not problem.decoys
            continue
        unique = list(dict.fromkeys(listed))
        answer_last = sorted(unique, key=problem.expected.__contains__)
        for order in (listed, answer_last, answer_last[::-1], random.Random(0).sample(unique, len(unique))):
            replies = [joint.join(order) for joint in (", ", " ", "\n", "\n\n", "、", " or ", ". ", " -> ")]
            replies += [
                "Answer: " + ", ".join(order),
                "\n".join(f"{number}. **{value}**" for number, value in enumerate(order[:99], 1)),
                " ".join(f"It could be {value}." for value in order),
            ]
            for reply in replies:
                assert task.grade(problem, reply).score == 0, reply


@pytest.mark.parametrize("name", [name for name in SYNTHETIC if "ruler" not in name and name != "uuid"])
@both_languages
def test_copying_the_text_scores_about_chance(name, language):
    assert mean(scores(name, language, lambda _, prompt: split(prompt)[0])) <= 0.35


@pytest.mark.parametrize(
    ("name", "args"),
    [
        ("multi_key", {"decoy_haystack": True, "value_type": "word"}),
        ("multi_key", {"key_type": "uuid", "value_type": "uuid"}),
        ("multi_key", {"decoys": 100}),
        ("multi_query", {"queries": 3, "values": 2, "value_type": "word"}),
        ("multi_value", {"values": 8, "decoy_haystack": True}),
        ("absent", {"value_type": "uuid", "decoys": 0}),
        ("absent", {"value_type": "word", "key_type": "uuid"}),
        ("latent", {"decoys": 25}),
        ("uuid_chain", {"hops": 1}),
        ("uuid_chain", {"hops": 12, "value_type": "number", "decoy_chains": 5}),
        ("uuid_chain", {"value_type": "word"}),
        ("variable_tracking", {"hops": 9, "value_type": "word"}),
        ("variable_tracking", {"value_type": "uuid"}),
        ("first_above", {"count": 50}),
        ("sum_above", {"count": 2}),
        ("common_words", {"count": 20, "ratio": 2, "repeats": 2}),
        ("frequent_words", {"count": 10, "alpha": 1}),
        ("frequent_words", {"alpha": 3}),
    ],
)
@both_languages
def test_other_arguments_stay_solvable(name, args, language):
    for depth in (0, 100):
        task, problem, prompt = prompt_of(name, language, 5000, depth, **args)
        assert task.grade(problem, solve(prompt)).score == 1
