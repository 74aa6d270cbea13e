"""`search: settle` and `auto`, on simulated models."""

import json
import re
import shlex
from collections import Counter
from itertools import pairwise
from statistics import fmean

import pytest

from benchmarks import search as simulation
from evalscope_niah.analysis.effective import effective_length
from evalscope_niah.analysis.lengths import Threshold
from evalscope_niah.cli.main import main
from evalscope_niah.core.randomness import Rng
from tests.support.caching import Cached, solver
from tests.support.cells import make_row
from tests.support.runs import Result, command, run_niah, saved_config
from tests.support.server import completion, error

SETTLE = {
    "task": "multi_key",
    "search": "settle",
    "shared_haystack": True,
    "context_lengths": [1000 + 200 * step for step in range(8)],
    "document_depth_percents": [0, 33, 67, 100],
}
AUTO = {"auto": True, "context_lengths": None, "context_lengths_max": 8192, "document_depth_percents": None}


def fading(request):
    """Right up to 1,600 tokens, and then less and less often."""
    return solver(request) if Rng(request.user).random() > (request.tokens - 1600) / 800 else "No idea."


def effective(result):
    return result.summary["subsets"]["english"]["effective_length"]


def test_published_curves_get_a_true_range_for_a_fraction_of_the_built_ins_200_windows():
    results = [simulation.auto_trial(truth, 0) for truth in simulation.PUBLISHED[::5]]
    assert sum(result["covers"] for result in results) >= len(results) - 1
    assert fmean(result["windows"] for result in results) < 40
    assert not any(result["capped"] for result in results)


@pytest.mark.parametrize("name", ["cliff from 0.95 to 0.3", "flat 0.82, absolute", "slope, scores in quarters"])
def test_the_low_end_is_a_length_that_truly_holds(name):
    assert not any(simulation.auto_trial(simulation.HARD[name], trial)["false low end"] for trial in range(4))


def test_a_model_that_is_as_good_at_every_length_outranks_one_that_collapses():
    steady, collapsing = ({1000: 0.8, 8192: 0.8}, {1500: 0.95, 2000: 0.15, 8192: 0.15})
    found = [
        simulation.searched(simulation.Simulated(scores).model(0), auto=True, context_lengths_max=8192).found
        for scores in (steady, collapsing)
    ]
    assert [each.tokens for each in found] == [8192, 1500]


@pytest.mark.parametrize("score", [0, 0.3])
@pytest.mark.parametrize("shared", [True, False])
def test_a_length_that_stays_low_when_asked_again_ends_it_as_a_dip(score, shared):
    outcome = simulation.searched(
        lambda cell, _: score if cell.context_length in (3000, 6000) else 1.0,
        auto=True,
        context_lengths_max=8192,
        shared_haystack=shared,
    )
    found = outcome.found
    assert (found.tokens, found.high, found.limited_by, found.settled) == (2000, 2000, "dip", True)


def test_one_bad_text_is_no_dip():
    def model(cell, text):
        return float((cell.context_length, cell.seed) != (3000, 0))

    found = simulation.searched(model, auto=True, context_lengths_max=8192).found
    assert (found.tokens, found.limited_by) == (8192, "grid")


def test_a_score_that_stays_at_the_threshold_ends_near_it():
    found = simulation.searched(
        lambda cell, _: 0.85, auto=True, context_lengths_max=8192, threshold_mode="absolute"
    ).found
    assert (found.settled, found.near_threshold[0]) == (False, 1000)


def no_latent(request):
    return "No idea." if "Infer it" in request.user or "推断" in request.user else solver(request)


def test_auto_goes_breadth_first_and_drops_a_task_that_is_beyond_the_model(serve, tmp_path, capsys):
    result = run_niah(serve(Cached(no_latent)), tmp_path, {**AUTO, "max_input_tokens": 66_000})
    english, out = result.summary["subsets"]["english"], capsys.readouterr()
    latent = english["tasks"]["latent"]
    assert (latent["effective_length"]["limited_by"], latent["base"]["score"], latent["curve"]) == ("task", 0, [])
    assert sum(row["task"] == "latent" and row["status"] == "ok" for row in result.all_rows) == 20
    for task in ("multi_key", "variable_tracking"):
        curve = english["tasks"][task]["curve"]
        assert [point["context_length"] for point in curve] == [1000, 1500, 2000, 3000, 4000, 6000, 8192]
        assert all(first["score"] >= second["score"] for first, second in pairwise(curve))
    assert (english["score"], english["effective_length"]["tokens"]) == (1, 8192)
    assert "Beyond this model: 0 of 20 with no haystack." in out.out
    assert "english multi_key: 8,192 (range " in out.err

    check = ["check", str(tmp_path), "--min-effective-length", "4k"]
    assert main(check) == main(["check", str(tmp_path), "--min-score", "0.5"]) == 1
    assert main([*check, "--task", "multi_key,variable_tracking"]) == 0
    assert main([*check, "--task", "uuid"]) == 2


def test_a_cap_names_no_unsent_task_as_weak_and_its_command_goes_on(serve, tmp_path):
    config = saved_config(serve(Cached()), tmp_path, {**AUTO, "context_lengths_max": 4000, "max_input_tokens": 4000})
    first = command("run", config)
    assert "Not measured: the cap came first. 100% with no haystack." in first.stdout
    assert "weakest" not in first.stdout
    scored = Result(tmp_path).statuses["ok"]
    printed = re.search(r"To resume: evalscope-niah (.*?)  \(", first.stdout + first.stderr)
    assert command(*shlex.split(printed[1])).returncode == 0
    assert Result(tmp_path).statuses["ok"] > scored


def test_a_resume_that_sends_nothing_keeps_the_verdict(serve, tmp_path):
    server, capped = serve(Cached()), {**AUTO, "max_input_tokens": 20_000}
    first = run_niah(server, tmp_path, capped).summary["subsets"]
    server.requests.clear()
    again = run_niah(server, tmp_path, capped, use_cache=str(tmp_path)).summary["subsets"]
    assert (server.prompts, again) == ([], first)


def test_evalscopes_report_has_the_shortest_length_and_each_tasks_figures(serve, tmp_path):
    def model(request):
        return "No idea." if request.tokens > 1500 and not request.user.isascii() else solver(request)

    extra = {"task": ["multi_key", "uuid"], "context_lengths": "1k,2k,4k", "haystack": "noise"}
    result = run_niah(serve(model), tmp_path, extra, {"subset_list": ["english", "chinese"]})
    metrics = json.loads((result.reports / "needle_haystack.json").read_bytes())["metrics"]
    scores = {(each["identity"]["name"], *each["identity"]["dimensions"].values()): each["score"] for each in metrics}
    assert scores["effective_length",] == scores["effective_length", "uuid"] == 1000
    assert scores["accuracy", "base", "uuid"] == 1


def test_a_build_that_can_no_longer_do_a_task_is_worse(serve, tmp_path, capsys):
    extra = {**AUTO, "context_lengths_max": 1000, "task": ["multi_key", "latent"]}
    for name, model in (("good", solver), ("bad", no_latent)):
        run_niah(serve(Cached(model)), tmp_path / name, extra)
    check = ["check", str(tmp_path / "bad"), "--baseline", str(tmp_path / "good"), "--no-strict"]
    assert main(check) == 1
    assert "latent is now beyond the model" in capsys.readouterr().out
    assert main([*check, "--task", "multi_key"]) == 0


@pytest.mark.parametrize("shared", [True, False])
def test_it_stops_at_its_cap_and_a_resume_goes_on_until_it_is_settled(shared, serve, tmp_path):
    server, extra = serve(model := Cached(fading)), {**SETTLE, "shared_haystack": shared}
    cap = 18_500 if shared else 30_000
    capped = run_niah(server, tmp_path, {**extra, "max_input_tokens": cap})
    assert effective(capped)["settled"] is False
    assert model.fresh <= cap
    assert "cap_reached" in [notice["code"] for notice in capped.summary["notices"]]
    assert main(["check", str(tmp_path)]) == 0

    result = run_niah(server, tmp_path, {**extra, "max_input_tokens": "1M"}, use_cache=str(tmp_path))
    found = effective(result)
    assert found["settled"]
    assert found["low"] <= 1600 <= found["high"] <= found["low"] + 400
    assert (
        len({request.user for request in server.prompts})
        == len(server.prompts)
        == sum(row["status"] == "ok" for row in result.all_rows)
    )
    assert any(row["seed"] for row in result.rows)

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


def test_a_model_that_never_missed_is_not_said_to_fall_short():
    rows = [make_row(length, 50, 1, sequential=True) for length in (1000, 4000, 16_000, 64_000)]
    found = effective_length(rows, Threshold())
    assert (found.tokens, found.low, found.limited_by, found.settled) == (64_000, 0, "grid", False)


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


def test_one_right_answer_does_not_settle_a_length_as_failing():
    def model(cell, text):
        return float(bool(cell.context_length) or cell.depth_percent > 15)

    assert simulation.searched(model, search="settle", context_lengths="100k").found.low == 100_000


def test_a_model_that_loops_over_a_task_is_not_asked_its_whole_base(serve, tmp_path):
    def model(request):
        return completion("X = Y. " * 32, request.tokens, "length") if "variables" in request.user else solver(request)

    server, extra = serve(Cached(model)), {**AUTO, "context_lengths_max": 2000}
    result = run_niah(server, tmp_path, extra, eval_batch_size=1)
    english = result.summary["subsets"]["english"]
    assert english["tasks"]["variable_tracking"]["effective_length"]["limited_by"] == "task"
    assert english["effective_length"]["tokens"] == 2000
    assert {row["skipped_by"] for row in result.all_rows} == {None, "search"}
    sent = len(server.prompts)
    run_niah(server, tmp_path, extra, eval_batch_size=1, use_cache=str(tmp_path))
    assert len(server.prompts) == sent
    assert sum("variables" in request.user for request in server.prompts) < 10
