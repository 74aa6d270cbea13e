"""Runs with `shared_haystack`, on a simulated server with a prefix cache."""

import json

import pytest

from evalscope_niah import InputError
from evalscope_niah.cli.main import main
from evalscope_niah.prompts.reconstruction import reconstruct
from tests.support.caching import Cached, solver
from tests.support.runs import niah_config, run_niah
from tests.support.server import error

SHARED = {"task": "multi_key", "shared_haystack": True, "context_lengths": "2k,4k", "document_depth_percents": None}
PRICES = {"price_input": 10, "price_cached_input": 1, "price_output": 0}


def codes(result):
    return [notice["code"] for notice in result.summary["notices"]]


def test_a_text_is_prefilled_once_and_billed_so(serve, tmp_path, capsys):
    model = Cached(seconds=0.05)
    server = serve(model)
    result = run_niah(server, tmp_path / "run", {**SHARED, **PRICES, "seeds": [0, 1]}, eval_batch_size=8)
    assert [row["score"] for row in result.rows] == [1] * 40
    assert model.fresh < 120_000 / 8
    assert model.most_at_once > 4
    assert {reconstruct(row["recipe"], row["prompt_sha256"]).text for row in result.all_rows} == {
        request.user for request in server.prompts
    }
    usage = result.summary["usage"]
    assert usage["input_tokens"] - usage["cached_tokens"] == model.fresh
    assert result.summary["cost_usd"] == pytest.approx((10 * model.fresh + usage["cached_tokens"]) / 1e6)
    assert result.summary["sharing"] == {"texts": 4 + 2, "later_questions": 54, "cache_hits": 54}
    assert f"({model.fresh:,} fresh, {usage['cached_tokens']:,} cached)" in capsys.readouterr().out

    (tmp_path / "config.json").write_text(json.dumps(niah_config(server, tmp_path, {**SHARED, **PRICES})))
    assert main(["plan", str(tmp_path / "config.json"), "--seeds", "0,1", "--json"]) == 0
    forecast = json.loads(capsys.readouterr().out)
    assert forecast["fresh_input_tokens"] == pytest.approx(model.fresh, rel=0.1)
    assert forecast["cost_usd"]["low"] == pytest.approx(result.summary["cost_usd"], rel=0.05)
    assert forecast["cost_usd"]["planned"] == pytest.approx(1.2, rel=0.05)


def test_a_server_with_a_cache_for_each_slot_gets_one_question_at_a_time(serve, tmp_path):
    model = Cached(seconds=0.02)
    run_niah(serve(model, {"/props": {"n_ctx": 8192}}), tmp_path, SHARED, eval_batch_size=8)
    assert model.most_at_once == 1


@pytest.mark.parametrize("hits", ["reported", "unreported", "none"])
def test_a_server_that_shows_no_hits_is_named(hits, serve, tmp_path):
    assert ("no_cache_hits" in codes(run_niah(serve(Cached(hits=hits)), tmp_path, SHARED))) == (hits != "reported")


def test_another_cells_code_is_a_decoy_and_no_leak(serve, tmp_path):
    server = serve(Cached(lambda request: "Answer: " + request.user.split(" is ")[1][:7]))
    rows = run_niah(server, tmp_path, SHARED).rows
    assert [row["failure"] for row in rows] == ([None] + ["decoy"] * 9) * 2


@pytest.mark.parametrize("cap", [{"max_input_tokens": "7k"}, {**PRICES, "max_cost_usd": 0.08}])
def test_a_cap_counts_hits_at_their_price_and_a_resume_may_raise_it(cap, serve, tmp_path):
    model, grid = Cached(), {**SHARED, "context_lengths": "2k,3k,4k"}
    result = run_niah(serve(model), tmp_path, {**grid, **cap})
    assert 10 < result.statuses["ok"] < 30
    assert model.fresh <= 7000
    assert {row["skipped_by"] for row in result.rows} == {None, "budget"}
    assert " fresh and " in result.notices["cap_reached"]
    server = serve(model)
    assert run_niah(server, tmp_path, grid, use_cache=str(tmp_path), rerun_review=True).statuses == {"ok": 30}


def test_a_first_question_that_fails_leaves_the_next_to_go_alone(serve, tmp_path):
    server = serve(model := Cached(seconds=0.05))
    server.model = lambda request: (
        error(400, "no") if len(server.prompts) == 20 + 1 and not request.is_probe else model(request)
    )
    result = run_niah(server, tmp_path, {**SHARED, "context_lengths": "4k"})
    assert result.statuses == {"ok": 9, "error": 1}
    assert model.fresh < 5000


def test_shared_and_unshared_runs_are_never_paired_merged_or_resumed(serve, tmp_path, capsys):
    server = serve(solver)
    runs = [str(tmp_path / name) for name in ("shared", "plain")]
    run_niah(server, runs[0], SHARED)
    run_niah(server, runs[1], {**SHARED, "shared_haystack": False})
    for command in (["compare", *runs], ["check", runs[0], "--baseline", runs[1]], ["report", *runs]):
        assert main(command) == 2
        assert "shared_haystack" in capsys.readouterr().err
    assert main(["compare", *runs, "--unpaired", "-o", str(tmp_path / "out")]) == 0
    assert "These differ: shared_haystack" in capsys.readouterr().out
    for run, shared in zip(runs, (False, True), strict=True):
        with pytest.raises(InputError, match="shared_haystack changed"):
            run_niah(server, run, {**SHARED, "shared_haystack": shared}, use_cache=run)
