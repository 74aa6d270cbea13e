"""`search: settle` and `auto`, on simulated models."""

import json
from collections import Counter

import pytest

from benchmarks import search as simulation
from evalscope_niah.cli.main import main
from evalscope_niah.core.randomness import Rng
from tests.support.caching import Cached, solver
from tests.support.runs import Result, run_niah
from tests.support.server import error

SETTLE = {
    "task": "multi_key",
    "search": "settle",
    "shared_haystack": True,
    "context_lengths": [1000 + 200 * step for step in range(8)],
    "document_depth_percents": [0, 33, 67, 100],
}
STEEP = simulation.DECLINES["1.0 to 0.0 over 30k-90k"]


def fading(request):
    """Right up to 1,600 tokens, and then less and less often."""
    return solver(request) if Rng(request.user).random() > (request.tokens - 1600) / 800 else "No idea."


def effective(result):
    return result.summary["subsets"]["english"]["effective_length"]


def test_a_falling_recall_is_settled_for_a_tenth_of_the_tokens():
    covered, narrow, share = simulation.settled(STEEP, 20, shared=True)
    assert covered >= 0.9
    assert narrow == 1
    assert share < 1 / 10


@pytest.mark.parametrize(("shared", "whole_texts"), [(True, True), (False, False)], ids=["whole texts", "unshared"])
def test_the_range_covers_the_truth_although_the_search_chose_when_to_stop(shared, whole_texts):
    covered, narrow, _ = simulation.settled(STEEP, 10, shared, whole_texts)
    assert covered >= 0.9
    assert narrow >= 0.6


def test_a_model_that_just_fails_the_shortest_length_is_not_sent_to_the_longest():
    asked = []

    def model(cell):
        asked.append(cell.context_length)
        return float(cell.depth_percent > (20 if cell.context_length == 1000 else 50))

    assert simulation.searched(model, "settle", shared=True).found.settled
    assert max(asked) < 15_000


def test_a_relative_threshold_is_settled_too():
    decline = (0.9, 20000, 50000, 0.0)
    found = [
        simulation.searched(simulation.noisy(decline, trial), "settle", True, "relative").found for trial in (0, 1)
    ]
    assert all(at.settled and at.low <= simulation.truth(decline, 0.85 * 0.9) <= at.high for at in found)


def test_bisect_with_sharing_takes_a_twentieth_on_noisy_models():
    close, shares = zip(*(simulation.gradual(each, 20, True) for each in simulation.DECLINES.values()), strict=True)
    assert min(close) >= 0.9
    assert sum(shares) / len(shares) < 1 / 20


@pytest.mark.parametrize("shared", [True, False])
def test_it_stops_at_its_cap_and_a_resume_goes_on_until_it_is_settled(shared, serve, tmp_path):
    server, extra = serve(model := Cached(fading)), {**SETTLE, "shared_haystack": shared}
    capped = run_niah(server, tmp_path, {**extra, "max_input_tokens": 30_000})
    assert effective(capped)["settled"] is False
    assert model.fresh <= 30_000
    assert "cap_reached" in [notice["code"] for notice in capped.summary["notices"]]
    assert main(["check", str(tmp_path)]) == 0

    result = run_niah(server, tmp_path, {**extra, "max_input_tokens": "1M"}, use_cache=str(tmp_path))
    found = effective(result)
    assert found["settled"]
    assert found["low"] <= 1600 <= found["high"] <= found["low"] + 400
    assert len({request.user for request in server.prompts}) == len(server.prompts) == result.statuses["ok"]
    assert all(1200 <= row["context_length"] <= 2200 for row in result.rows if row["seed"])

    sent = len(server.requests)
    for search in ("settle", "bisect"):
        assert effective(run_niah(server, tmp_path, {**extra, "search": search}, use_cache=str(tmp_path))) == found
    assert len(server.requests) == sent


def test_a_finished_grid_can_be_settled_by_a_resume(serve, tmp_path):
    server = serve(Cached(fading))
    assert effective(run_niah(server, tmp_path, {**SETTLE, "search": "grid"}))["low"] == 0
    assert effective(run_niah(server, tmp_path, SETTLE, use_cache=str(tmp_path)))["low"] >= 1200


def test_where_no_cache_serves_a_text_it_is_asked_once(serve, tmp_path):
    result = run_niah(serve(Cached(fading, hits="none")), tmp_path, SETTLE)
    assert effective(result)["settled"]
    assert set(Counter((row["context_length"], row["seed"]) for row in result.rows if row["seed"]).values()) == {1}


@pytest.mark.parametrize("luck", [0, 45], ids=["at an added seed", "at a cell of the grid"])
def test_a_score_at_the_threshold_stops_at_the_default_cap(serve, tmp_path, luck):
    model = Cached(lambda request: solver(request) if Rng(luck, request.user).random() < 0.87 else "No idea.")
    params = {**SETTLE, "context_lengths": list(range(500, 581, 10)), "shared_haystack": False}
    result = run_niah(serve(model), tmp_path, params, eval_batch_size=1)
    assert 57_000 - 4 * 580 < model.fresh <= 58_000
    assert "cap_reached" in [notice["code"] for notice in result.summary["notices"]]


def test_a_limit_adds_no_seeds(serve, tmp_path):
    assert len(run_niah(serve(Cached(fading)), tmp_path, SETTLE, limit=6).rows) == 6


def test_a_cap_in_minutes(serve, tmp_path):
    result = run_niah(serve(Cached(fading, seconds=0.2)), tmp_path, {**SETTLE, "max_minutes": 0.03})
    assert "max_minutes" in result.notices["cap_reached"]
    assert effective(result)["settled"] is False


def test_lengths_that_only_fail_are_not_asked_for_ever(serve, tmp_path):
    model = Cached(lambda request: error(500, "out of memory") if request.tokens > 1400 else solver(request))
    found = effective(run_niah(serve(model), tmp_path, SETTLE))
    assert (found["tokens"], found["limited_by"], found["settled"]) == (1400, "missing", False)


def test_auto_goes_up_to_the_servers_window(serve, tmp_path, capsys):
    def model(request):
        return "No idea." if "variables" in request.user and request.tokens > 1000 else solver(request)

    server = serve(Cached(model), {"/v1/models": {"data": [{"id": "m", "max_model_len": 3072}]}})
    flags = ["--model", "m", "--api-url", server.url, "--auto", "--haystack", "generated", "--tokenizer", "estimate"]
    assert main(["plan", *flags, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["context_lengths"] == [500, 750, 1000, 1500, 2000, 3072]
    assert not server.requests
    assert main(["run", *flags, "--subsets", "english", "--depths", "2", "--work-dir", str(tmp_path)]) == 0
    tasks = Result(tmp_path).summary["subsets"]["english"]["tasks"]
    assert all(task["effective_length"]["settled"] for task in tasks.values())
    assert [task["effective_length"]["tokens"] for task in tasks.values()] == [3072, 3072, 1000]
    sent, folder = len(server.requests), next(tmp_path.iterdir())
    server.pages = {}
    assert main(["run", str(folder / "configs" / "task_config.yaml"), "--use-cache", str(folder)]) == 0
    assert len(server.requests) == sent


def test_auto_says_so_where_no_window_is_published(serve, capsys):
    flags = ["--model", "m", "--api-url", serve().url, "--auto", "--haystack", "generated", "--tokenizer", "estimate"]
    assert main(["plan", *flags, "--json"]) == 0
    forecast = json.loads(capsys.readouterr().out)
    assert forecast["context_lengths"][-3:] == [64_000, 96_000, 128_000]
    assert any("window is not known" in note for note in forecast["notes"])
