"""Stored runs of simulated models with shared texts, an audit and the agentic tasks. Never regenerate them."""

from pathlib import Path

import pytest

from evalscope_niah.planning.identity import require_same_test
from evalscope_niah.planning.job import Job
from evalscope_niah.planning.plan import make_plan
from evalscope_niah.prompts.reconstruction import reconstruct
from evalscope_niah.results.cells_file import open_run
from tests.support.cells import summary_of

COMMON = {"haystack": "generated", "tokenizer_path": "estimate", "document_depth_percents": [0, 100]}
SHARING = ["multi_key", "absent", "latent", "uuid_chain", "variable_tracking"]
RUNS = {
    "shared": {"task": SHARING, "shared_haystack": True, "context_lengths": [2500]},
    "settled": {"task": "multi_key", "shared_haystack": True, "search": "settle", "context_lengths": "500,600,700"},
    "audit": {"audit": True, "concurrency": 2, "seeds": [0], "context_lengths": [500]},
    "agentic": {"task": "agentic", "context_lengths": [1000]},
}


def stored(name):
    return open_run(Path(__file__).parent / "newer_kinds" / f"{name}.jsonl")


@pytest.mark.parametrize("name", RUNS)
def test_recipes_rebuild_the_same_bytes_and_a_resume_poses_the_same_problems(name):
    run = stored(name)
    arguments = {"subset_list": sorted({row.subset for row in run.rows}), "extra_params": COMMON | RUNS[name]}
    generation = run.info.identity["generation_config"]
    plan = make_plan(Job("simulated", "simulated", arguments, generation=generation, served=True).resuming(run))
    require_same_test(plan, run)
    for row in (row for row in run.rows if row.recipe):
        assert reconstruct(row.recipe, row.prompt_sha256).sha256 == row.prompt_sha256
        assert plan.problem(row.cell).needles == [needle.text for needle in row.needles]
        if name != "audit":  # Its prompts start with a tag that is drawn anew.
            prompt = plan.builder.build(row.cell, plan.problem(row.cell), row.context_length)
            assert prompt.request.sha256 == row.prompt_sha256


def test_their_verdicts_stand():
    assert [(at["condition"], at["kind"]) for at in summary_of(stored("audit"))["findings"]] == [("cached", "garbage")]
    found = summary_of(stored("settled"))["subsets"]["english"]["effective_length"]
    assert (found["low"], found["tokens"], found["settled"]) == (500, 500, True)
    assert {
        subset["score"] for name in ("shared", "agentic") for subset in summary_of(stored(name))["subsets"].values()
    } == {1}
