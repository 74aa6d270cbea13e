"""Which runs can be compared or merged, and what comes of it."""

import pytest

from evalscope_niah.analysis.comparison import compare as compare_runs
from evalscope_niah.analysis.decision import Rules
from evalscope_niah.core.errors import InputError
from evalscope_niah.report.comparison_files import comparison_json
from evalscope_niah.store.merging import merge
from tests.support.cells import make_rows, make_run, summary_of

RECIPE = {
    "haystack": {"kind": "files", "sha256": "aa", "location": "essays"},
    "tokenizer": {"name": "qwen", "sha256": "bb"},
    "system": "Be brief.",
    "template": "{context} {question}",
    "salt": None,
}
UNLIKE = {
    "needles": {"needles": [{"text": "The code is 2."}]},
    "retrieval_question": {"question": "Which code?"},
    "haystack's corpus": {"recipe": {**RECIPE, "haystack": {"kind": "noise"}}},
    "prompt_template": {"recipe": {**RECIPE, "template": "{question} {context}"}},
    "system_prompt": {"recipe": {**RECIPE, "system": None}},
}
OTHER_TOKENIZER = {"recipe": {**RECIPE, "tokenizer": {"name": "llama", "sha256": "cc"}}, "prompt_sha256": "other"}
MOVED = {"recipe": {**RECIPE, "haystack": {"kind": "files", "sha256": "aa", "location": "elsewhere"}}}


def compare(runs, unpaired=False):
    return comparison_json(compare_runs(runs, ["old", "new"], Rules(paired=not unpaired)))


def run(outcome=lambda *_: 1, info=None, **fields):
    fields = {"recipe": RECIPE, "question": "What is the code?", "needles": [{"text": "The code is 1."}], **fields}
    return make_run(make_rows(outcome, **fields), **(info or {}))


def with_distractors(given):
    return {"identity": {"subset_list": ["english"], "distractors": given}}


def test_differences_by_length_and_flipped_cells():
    def worse(length, depth):
        return "too_long" if length == 10_000 else "error" if length == 1000 else length < 9000 or depth == 0

    [pair] = compare([run(), run(worse)])["comparisons"]
    subset = pair["subsets"]["english"]
    assert (pair["pairing"], pair["outcome"]) == ("identical", "worse")
    assert [entry["difference"] for entry in subset["by_length"]] == [None, *[0] * 7, pytest.approx(-0.9), None]
    assert subset["by_length"][1]["low"] < 0 < subset["by_length"][1]["high"]
    assert subset["by_length"][8]["high"] < 0
    assert [cell["candidate"] for cell in subset["flipped"]] == ["error"] * 10 + [0] * 9 + ["too_long"] * 10


@pytest.mark.parametrize("name", UNLIKE)
def test_other_prompts_are_refused_by_name_unless_unpaired(name):
    runs = [run(), run(lambda *_: 0.5, **UNLIKE[name], **({} if name == "system_prompt" else {"prompt_sha256": "x"}))]
    with pytest.raises(InputError, match=f"differ in: {name} .*--unpaired"):
        compare(runs)
    [pair] = compare(runs, unpaired=True)["comparisons"]
    assert (pair["pairing"], pair["subsets"]["english"]["difference"]) == ("unpaired", -0.5)


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (run(**OTHER_TOKENIZER), "tokenizers differ"),
        (run(prompt_sha256="x", info={"calibration": {"english": [(1, 2)]}}), "calibrated"),
        (run(prompt_sha256="x", recipe={**RECIPE, "salt": "f00d"}), "tag"),
    ],
)
def test_prompts_that_were_only_sized_differently_pair_by_cell(other, cause):
    [pair] = compare([run(), other])["comparisons"]
    assert pair["pairing"] == "by_cell"
    assert cause in pair["notes"][0]


@pytest.mark.parametrize(
    ("other", "name"),
    [
        (run(**OTHER_TOKENIZER, **UNLIKE["needles"]), "needles"),
        (run(**OTHER_TOKENIZER, info=with_distractors({"english": ["The code was 3."]})), "distractors"),
        (run(prompt_sha256="x", recipe=None), "prompt_sha256"),
    ],
)
def test_no_other_difference_slips_through(other, name):
    with pytest.raises(InputError, match=f"differ in: {name}"):
        compare([run(info=with_distractors({})), other])


def test_a_moved_corpus_is_the_same_and_another_scorer_is_noted():
    [pair] = compare([run(), run(**MOVED, scorer="judge")])["comparisons"]
    assert pair["pairing"] == "identical"
    assert 'scorer ("rule" against "judge")' in pair["notes"][0]


def test_merging_counts_each_cell_once_and_prefers_a_score():
    first = run(lambda length, _: "error" if length > 5000 else 1, info={"settings": {"seeds": [0], "threshold": 0.7}})
    merged = merge([first, run(), run(seed=1, **MOVED, info={"substitutions": ["estimated tokens"]})])
    assert [row.score for row in merged.rows] == [1] * 200
    assert (merged.info.settings, merged.info.fallbacks) == ({"threshold": 0.7}, ["estimated tokens"])


def test_a_merge_says_where_runs_disagree_whatever_their_order():
    first, second = run(), run(lambda length, _: length <= 7000)
    one, other = (summary_of(merge(runs)) for runs in ([first, second], [second, first]))
    assert one == other
    assert one["subsets"]["english"]["score"] == pytest.approx(0.85)
    [text] = [notice["text"] for notice in one["notices"] if notice["code"] == "runs_disagree"]
    assert "30 of the 100" in text
    assert "10 at 8,000 tokens" in text


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        *UNLIKE.items(),
        ("tokenizer", OTHER_TOKENIZER),
        ("model", {"info": {"model": "another"}}),
        ("generation_config", {"info": {"identity": {"generation_config": {"temperature": 1}}}}),
        ("uuid's task_args", {"info": {"identity": {"task_args": {"uuid": "b"}}}}),
    ],
)
def test_unlike_runs_do_not_merge(name, changes):
    identity = {"generation_config": {"temperature": 0}, "task_args": {"uuid": "a"}}
    with pytest.raises(InputError, match=f"differ in: {name} "):
        merge([run(info={"identity": identity}), run(seed=1, **changes)])


def test_needles_that_a_task_draws_from_the_seed_may_differ():
    assert len(merge([run(task="uuid"), run(task="uuid", seed=1, **UNLIKE["needles"])]).rows) == 200


def test_the_estimate_is_named_without_a_digest():
    def counted_by(name, digest):
        rows = make_rows(lambda *_: 1, prompt_sha256=digest)
        return make_run(rows, tokenizer=name, identity={"tokenizer": digest})

    [pair] = compare([counted_by("estimate", "estimate-1"), counted_by("qwen", "ab" * 32)])["comparisons"]
    assert '"estimate-1" against "qwen, sha256 abababab"' in pair["notes"][0]
