"""What the tasks draw, apart from how replies are graded."""

import hashlib
import json
import re
from collections import Counter
from itertools import islice, permutations

import jieba
import pytest
import snowballstemmer
from hypothesis import given, settings
from hypothesis import strategies as st

from evalscope_niah.core.cell import LANGUAGES
from evalscope_niah.core.errors import InputError
from evalscope_niah.prompts.tokens.loading import TokenizerChoice
from evalscope_niah.tasks.registry import BUILT_IN, SUITES, create_task, task_class
from evalscope_niah.tasks.synthetic.base import list_words
from evalscope_niah.tasks.synthetic.latent import PAIRS
from tests.support.solvers import solve
from tests.support.synthetic import SYNTHETIC, problem_of, prompt_of

every_task = pytest.mark.parametrize("name", SYNTHETIC)
both_languages = pytest.mark.parametrize("language", LANGUAGES)

# By task and version. A change to `make` or `filler` needs a new version.
GOLDEN = {
    ("uuid", 3): "36352e62bf70",
    ("multi_key", 3): "ecb7f8452985",
    ("multi_value", 3): "4368624b1865",
    ("multi_query", 3): "efd7c4611e7c",
    ("absent", 3): "9604537d3aa9",
    ("latent", 3): "31da29846add",
    ("uuid_chain", 3): "fd7dc594774e",
    ("variable_tracking", 3): "c030a7b5c667",
    ("first_above", 3): "fb25f6c95b76",
    ("sum_above", 3): "d091e2708c15",
    ("common_words", 3): "8a6cb19944eb",
    ("frequent_words", 3): "445d540cb090",
    ("ruler_single_1", 3): "a15378146ac9",
    ("ruler_single_2", 3): "69c5311939d8",
    ("ruler_single_3", 3): "d863c1203250",
    ("ruler_multikey_1", 3): "01e2a9060426",
    ("ruler_multikey_2", 3): "e7554202abf7",
    ("ruler_multikey_3", 3): "14aba3ee3eaf",
    ("ruler_multivalue", 3): "e065bb900521",
    ("ruler_multiquery", 3): "4ff75a007f66",
    ("ruler_vt", 3): "be6ac1c0553e",
    ("ruler_cwe", 3): "b96aaaf34862",
    ("ruler_fwe", 3): "af8171691d13",
}


def digest(name):
    content = []
    for language in LANGUAGES:
        for length, depth in ((1000, 0), (128_000, 100)):
            task, problem = problem_of(name, language, length, depth)
            decoys = [(decoy.text, decoy.depth_percent) for decoy in problem.decoys]
            filler = problem.filler and list(islice(task.filler(language, problem.filler), 500))
            content.append(
                [
                    problem.question,
                    problem.needles,
                    problem.expected,
                    problem.depths,
                    decoys,
                    filler,
                ]
            )
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:12]


@every_task
def test_a_cell_always_gives_the_same_problem(name):
    assert digest(name) == GOLDEN[name, task_class(name).version]


def test_the_catalog_agrees_with_the_classes():
    assert [task_class(name).name for name in BUILT_IN] == list(BUILT_IN)
    assert (len(SUITES["all"]), len(SUITES["ruler"])) == (13, 11)
    assert set(SUITES["quick"]) < set(SUITES["all"])


@every_task
def test_values_are_fresh_in_every_cell(name):
    places = [{}, {"seed": 1}, {"depth": 60}, {"length": 8000}]
    problems = [problem_of(name, "english", **place)[1] for place in places]
    assert len({(problem.question, *problem.needles) for problem in problems}) == len(places)


@every_task
def test_a_problem_stays_small_at_any_length(name):
    _, problem = problem_of(name, "chinese", length=10_000_000)
    assert len(json.dumps([problem.needles, [d.text for d in problem.decoys], problem.filler, problem.details])) < 2500
    assert 0 <= problem.chance <= 0.5


@pytest.mark.parametrize("name", ["common_words", "ruler_cwe", "frequent_words", "ruler_fwe"])
@pytest.mark.parametrize("length", [1000, 2_000_000])
def test_the_top_words_lead_wherever_the_list_is_cut(name, length):
    task, problem = problem_of(name, "chinese", length)
    top, others, most_of_others = Counter(problem.needles), Counter(), 0
    for line in islice(task.filler("chinese", problem.filler), 30_000):
        word = line.strip()
        if word in top:
            top[word] += 1
        elif word != "...":
            others[word] += 1
            most_of_others = max(most_of_others, others[word])
        assert min(top.values()) > most_of_others


def test_a_haystack_of_decoys_never_gives_the_asked_key_or_code():
    task, problem = problem_of("multi_key", "english", decoy_haystack=True, value_type="word")
    text = "".join(islice(task.filler("english", problem.filler), 30_000))
    assert problem.details["keys"][0] not in text
    assert problem.expected[0] not in text


@both_languages
def test_no_word_is_the_start_or_end_of_another(language):
    words = list_words(language)
    for parts in (words.firsts, words.seconds):
        assert not [(a, b) for a, b in permutations(parts, 2) if a.startswith(b) or a.endswith(b)]


def test_decoy_keys_share_half_of_the_asked_key():
    _, problem = problem_of("multi_key", "english")
    asked = set(problem.details["keys"][0].split("-"))
    assert {len(asked & set(re.findall(r"\w+", decoy.text))) for decoy in problem.decoys} == {1}


@pytest.mark.parametrize("depths", [[0, 100], [0, 11, 22, 33, 44, 56, 67, 78, 89, 100], [0, 14.915, 85.085, 100]])
@both_languages
def test_the_code_is_missing_in_half_the_cells_of_every_length(language, depths):
    for length in range(1000, 9000, 1000):
        problems = [problem_of("absent", language, length, depth)[1] for depth in depths]
        assert sum(not problem.needles for problem in problems) == len(depths) / 2
        assert {len(problem.needles) + len(problem.decoys) for problem in problems} == {8}


@both_languages
def test_a_latent_question_shares_no_content_word_with_its_fact(language):
    stem = snowballstemmer.stemmer("english").stemWord
    function_words = {"who", "has", "to", "a", "an", "is", "in", "with", "的", "在", "了"}

    def content(text):
        words = re.findall(r"\w+", text.lower()) if language == "english" else jieba.lcut_for_search(text)
        return {stem(word) for word in words if word.isalpha() and word not in function_words}

    assert len(PAIRS[language]) >= 24
    assert [pair for pair in PAIRS[language] if content(pair.fact) & content(pair.question)] == []


def test_a_chain_is_shuffled_and_its_question_names_only_the_start():
    for seed in range(30):
        _, problem = problem_of("uuid_chain", "english", seed=seed, hops=2)
        (first, second), (third, fourth) = (re.findall(r"[0-9a-f-]{36}", needle) for needle in problem.needles)
        assert fourth == first
        assert re.findall(r"[0-9a-f-]{36}", problem.question) == [third]
        assert problem.expected == [second]


@pytest.mark.parametrize("name", ["sum_above", "common_words", "frequent_words"])
def test_global_tasks_spread_their_needles_whatever_the_depth(name):
    task, problem = problem_of(name, "english", depth=100)
    assert not task.uses_depth
    assert problem.depths == sorted(problem.depths)
    assert problem.depths[0] < 34
    assert problem.depths[-1] > 66


@pytest.mark.parametrize(
    ("name", "args", "named"),
    [
        ("multi_value", {"values": 0}, "values"),
        ("multi_key", {"value_type": "date"}, "value_type"),
        ("uuid_chain", {"hop": 3}, "hops"),
        ("latent", {"decoys": 99}, "decoys"),
        ("ruler_fwe", {"alpha": 0}, "alpha"),
    ],
)
def test_a_wrong_argument_is_named(name, args, named):
    with pytest.raises(InputError, match=named):
        create_task(name, args)


PIECES = ["@", "@", "1234567", "4321", "none", "无", "not ", "answer: ", "so ", ", ", " and ", ".", "?", "\n", "(", ")"]


@every_task
@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(pieces=st.lists(st.sampled_from([*PIECES, "\ue000", "\ue001", " + ", "\\boxed{"]) | st.text(max_size=3)))
def test_any_reply_gets_a_grade(name, pieces):
    task, problem = problem_of(name, "english")
    assert 0 <= task.grade(problem, "".join(pieces).replace("@", problem.expected[0])).score <= 1


@pytest.mark.real_model
def test_every_task_fits_1000_tokens_of_a_tokenizer_that_spells_chinese_in_bytes():
    tokenizer, _ = TokenizerChoice("HuggingFaceTB/SmolLM2-135M-Instruct").load()
    for name in SYNTHETIC:
        task, problem, prompt = prompt_of(name, "chinese", 1000, 50, tokenizer=tokenizer)
        assert task.grade(problem, solve(prompt)).score == 1, name


def test_common_words_keep_their_counts_in_a_very_long_list():
    task, problem, prompt = prompt_of("ruler_cwe", "english", 512 * 1024, 0)
    counts = Counter(prompt.split("\n"))
    assert all(24 <= counts[word] <= 45 for word in problem.expected)
    assert counts.most_common(11)[-1][1] <= 5
    assert task.grade(problem, solve(prompt)).score == 1
