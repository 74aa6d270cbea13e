import json
from collections import Counter

import pytest

from evalscope_niah.core.cell import Cell
from evalscope_niah.core.errors import DoesNotFit, InputError
from evalscope_niah.core.rows import Row
from evalscope_niah.prompts.builder import PromptBuilder, PromptOptions
from evalscope_niah.prompts.tokens.tokenizer import Tokenizer
from evalscope_niah.tasks.base import make_problem
from evalscope_niah.tasks.many_shot.insights import many_shot_insights
from evalscope_niah.tasks.many_shot.selection import Bm25
from evalscope_niah.tasks.registry import create_task
from tests.support.learners import ignores_examples, nearest_neighbour, read_prompt
from tests.support.server import Raw

TOPICS = [f"topic{letter}" for letter in "abcdefghijklmnopqrst"]
TRAIN = [
    {"text": f"About {topic}, case n{n}x{topic}", "category": topic.upper()} for topic in TOPICS for n in range(30)
]
TEST = [{"text": f"What of {topic} on day d{n}?", "category": topic.upper()} for topic in TOPICS for n in range(3)]


def many_shot(**args):
    return create_task("many_shot", {"train": TRAIN, "test": TEST, **args})


def build(task, length=1500, depth=0, seed=0, item=0, variant=None):
    cell = Cell(task.language, "many_shot", length, depth, seed, item, variant)
    problem = make_problem(task, cell)
    prompt = PromptBuilder(Tokenizer(), {"many_shot": task}, {}, PromptOptions()).build(cell, problem, length)
    return problem, prompt, prompt.details


def shown(task, **cell):
    return read_prompt(build(task, **cell)[1].request.text)[0]


@pytest.mark.parametrize("length", [200, 1500, 6000])
def test_prompts_are_full_whole_and_balanced(length):
    _, prompt, details = build(many_shot(), length)
    examples, _ = read_prompt(prompt.request.text)
    assert length - 30 < prompt.tokens <= length
    assert len(set(examples)) == len(examples) == details["shots"]
    assert set(examples) <= {tuple(record.values()) for record in TRAIN}
    counts = Counter(label for _, label in examples)
    assert max(counts.values()) - min(counts[topic.upper()] for topic in TOPICS) <= 1


def test_the_seed_picks_the_demonstrations():
    task = many_shot()
    assert shown(task) == shown(many_shot(), item=1) != shown(task, seed=1)
    assert set(shown(task, length=500)) < set(shown(task))


def test_the_query_is_never_shown():
    copies = [
        {"text": text, "category": "TOPICA"} for text in ("WHAT of topica on day d0", "So what of topica on day d0?")
    ]
    prompt = build(many_shot(train=TRAIN[::10] + copies * 3, test=TEST[:1]), 900)[1].request.text
    assert prompt.lower().count("what of topica on day d0") == 1
    alone = many_shot(train=TRAIN[::10], test=None, queries=60)
    for item in range(10):
        examples, query = read_prompt(build(alone, 900, item=item)[1].request.text)
        assert query not in dict(examples)


@pytest.mark.parametrize(
    ("length", "reason"), [(50_000, r"600 training examples are too few.* about \d+,\d{3} tokens\."), (40, "never cut")]
)
def test_a_length_that_cannot_be_met(length, reason):
    with pytest.raises(DoesNotFit, match=reason):
        build(many_shot(), length)


def test_depth_places_the_similar_demonstrations():
    task = many_shot()
    assert (task.depths([0, 10, 20], False), task.uses_depth) == ([0], False)
    shuffled = shown(task)
    assert (task.depths([0, 50, 100], True), task.uses_depth) == ([0, 50, 100], True)
    label = build(task)[0].expected[0]
    for depth in (0, 50, 100):
        examples = shown(task, depth=depth)
        assert sorted(examples) == sorted(shuffled)
        places = [100 * at / len(examples) for at, (_, own) in enumerate(examples) if own == label]
        assert all(abs(place - depth) <= 11 for place in places)


def test_ablations_change_a_tenth_of_the_same_demonstrations():
    task = many_shot(retrieval_load=True)
    whole, label = shown(task), build(task)[0].expected[0]
    least, most = (shown(task, variant=variant) for variant in task.variants)
    for kept in (least, most):
        assert kept == [example for example in whole if example in kept]
        assert len(whole) - len(kept) == round(len(whole) / 10)
    assert label in dict(least).values()
    assert label not in dict(most).values()


def test_replacement_keeps_the_labels():
    task = many_shot(retrieval_load="replace")
    whole = shown(task)
    for variant in task.variants:
        swapped = shown(task, variant=variant)
        assert [label for _, label in swapped] == [label for _, label in whole]
        assert len(set(swapped) - set(whole)) == round(len(whole) / 10)


def test_chinese_is_segmented():
    texts = {"水果": "我想买新鲜的荔枝", "交通": "火车什么时候出发", "天气": "明天会不会下雨"}
    train = [{"文本": f"{text}{n}号", "标签": label} for label, text in texts.items() for n in range(40)]
    task = many_shot(train=train, test=[{"文本": "这趟火车晚点", "标签": "交通"}], place_similar=True)
    assert (task.language, task.depths([0, 10], False)) == ("chinese", [0, 50, 100])
    assert {label for _, label in shown(task, length=800, depth=100)[-3:]} == {"交通"}


def test_similarity_by_embeddings(serve):
    def embed(request):
        vectors = [[1, 0] if "What" in text or "topicb" in text else [0, 1] for text in request.body["input"]]
        return Raw({"data": [{"index": at, "embedding": vector} for at, vector in enumerate(vectors)]})

    task = many_shot(similarity="embeddings", embedding_model="toy", embedding_api_url=serve(embed).url)
    task.depths([0], True)
    assert "TOPICB" in [label for _, label in shown(task, length=400)[:2]]


@pytest.mark.parametrize("leans", [True, False])
def test_retrieval_load_of_simulated_models(leans):
    model = nearest_neighbour if leans else ignores_examples({record["text"]: record["category"] for record in TEST})
    task, rows = many_shot(retrieval_load=True, queries=40), []
    for item in range(task.items):
        for variant in (None, *task.variants):
            problem, prompt, details = build(task, 800, item=item, variant=variant)
            grade = task.grade(problem, model(prompt.request.text))
            place = {"subset": "english", "task": "many_shot", "context_length": 800, "depth_percent": 0, "item": item}
            details = problem.details | details | grade.details
            rows.append(Row(**place, variant=variant, status="ok", score=grade.score, details=details))
    load = many_shot_insights(rows).model_dump()["retrieval_load"]
    assert load["low"] > 3 if leans else load["low"] < load["ratio"] == 1 < load["high"] < 1.2


def test_made_up_examples_are_not_the_answer():
    task = many_shot(test=TEST[:1])
    problem = build(task)[0]
    assert task.grade(problem, "TOPICA\n\nInput: more\nLabel: TOPICB").score == 1
    assert task.grade(problem, f"Input: {problem.question}\nLabel: TOPICA").score == 1
    wrong = task.grade(problem, "other\n\nInput: more\nLabel: TOPICA")
    assert (wrong.score, wrong.answered, wrong.details) == (0, True, {"predicted": None})
    assert not task.grade(problem, "This input is most like TOP").answered


def test_free_form_outputs():
    pairs = [{"sum": f"{n} + {{n}}", "output": 2 * n} for n in range(100)]
    task = many_shot(train=pairs, test=None, instruction="Add {context}.")
    problem, prompt, _ = build(task, 300)
    assert prompt.request.text.startswith("Add {context}.\n\nInput: ")
    assert (problem.free_text, problem.references, problem.chance) == (True, [problem.expected], None)
    assert [task.grade(problem, f"It is {problem.expected[0]}{tail}").score for tail in (".", "0")] == [1, 0]


def test_a_spec_is_small_and_needs_only_the_training_data(tmp_path):
    task = many_shot(retrieval_load="replace", place_similar=True)
    spec = build(task, 6000, 50, variant=task.variants[1])[1].recipe.haystack["spec"]
    again = create_task("many_shot", task.portable_args(tmp_path))
    assert len(json.dumps(spec)) < 600
    assert list(again.filler("english", json.loads(json.dumps(spec)))) == list(task.filler("english", spec))


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ({"train": None}, "needs task_args.train"),
        ({"train": [{"a": 1, "b": 2, "c": 3}]}, r"no input column.*columns\.input"),
        (
            {"train": [*TRAIN, *[{"text": "x", "category": ""}] * 50]},
            "record 601, column 'category': the cell is empty",
        ),
        ({"train": TRAIN[:5]}, "only the label"),
        ({"test": [{"text": "x", "category": 3}]}, "not in the training data"),
        ({"queries": 0}, "queries"),
    ],
)
def test_bad_input(args, message):
    with pytest.raises(InputError, match=message):
        many_shot(**args)


def test_the_length_that_the_data_fills_is_named():
    with pytest.raises(DoesNotFit) as refusal:
        build(many_shot(), 50_000)
    filled = int(str(refusal.value).partition("about ")[2].split()[0].replace(",", ""))
    assert build(many_shot(), filled - 20)[1].tokens > filled - 60


def test_bm25_is_silent(caplog):
    with caplog.at_level("DEBUG"):
        assert len(Bm25(["a cat", "a dog"]).scores("cat", [0, 1])) == 2
    assert not [record for record in caplog.records if record.name == "bm25s"]
