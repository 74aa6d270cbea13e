"""Stored runs of simulated models with shared texts, an audit and the agentic tasks. Never regenerate them."""

from pathlib import Path

import pytest

from evalscope_niah.planning.job import Job
from evalscope_niah.planning.plan import make_plan
from evalscope_niah.prompts.reconstruction import reconstruct
from evalscope_niah.store.cells_file import open_run
from tests.support.cells import summary_of


def stored(name):
    return open_run(Path(__file__).parent / "newer_kinds" / f"{name}.jsonl")


@pytest.mark.parametrize("name", ["shared", "settled", "audit", "agentic"])
def test_recipes_rebuild_the_same_bytes(name):
    rows = [row for row in stored(name).rows if row.recipe]
    assert [reconstruct(row.recipe, row.prompt_sha256).sha256 for row in rows] == [row.prompt_sha256 for row in rows]


def test_a_resume_poses_the_same_problems_where_the_wording_stands():
    run = stored("agentic")
    extra = {"task": "agentic", "context_lengths": [1000], "document_depth_percents": [0, 100], "haystack": "generated"}
    arguments = {"subset_list": sorted({row.subset for row in run.rows}), "extra_params": extra}
    extra["tokenizer_path"] = "estimate"
    plan = make_plan(Job("simulated", "simulated", arguments).resuming(run))
    for row in (row for row in run.rows if row.task != "state_tracking"):
        prompt = plan.builder.build(row.cell, plan.problem(row.cell), row.context_length)
        assert prompt.request.sha256 == row.prompt_sha256


def test_their_verdicts_stand():
    assert [(at["condition"], at["kind"]) for at in summary_of(stored("audit"))["findings"]] == [("cached", "garbage")]
    found = summary_of(stored("settled"))["subsets"]["english"]["effective_length"]
    assert (found["low"], found["tokens"], found["settled"]) == (500, 500, True)
    assert {
        subset["score"] for name in ("shared", "agentic") for subset in summary_of(stored(name))["subsets"].values()
    } == {1}
