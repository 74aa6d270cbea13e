import re
import threading

import pytest

from benchmarks import search as simulation
from evalscope_niah.analysis.decision import Rules, decide
from evalscope_niah.report.decision import headline
from evalscope_niah.store.cells_file import open_run
from tests.support.runs import run_niah
from tests.support.server import error, finds_the_needle

GRID = {"context_lengths": [1000 * step for step in range(1, 13)], "document_depth_percents": None, "search": "bisect"}


def forgetful(limit):
    def model(request):
        reply = finds_the_needle(request)
        in_the_middle = 0.3 < request.user.find(reply) / len(request.user) < 0.7
        return "No idea." if request.tokens > limit[request.system.isascii()] and in_the_middle else reply

    return model


def bisected(model):
    return simulation.searched(model, search="bisect", **simulation.SWEEP)


def effective(summary):
    return {name: subset["effective_length"]["tokens"] for name, subset in summary["subsets"].items()}


def test_sharp_models_get_the_grids_answer_for_a_tenth_of_the_tokens():
    models = [simulation.sharp(onset, band) for onset in [0, *simulation.LENGTHS] for band in simulation.BANDS.values()]
    outcomes = list(map(bisected, models))
    assert [each.steps(each.found.tokens) for each in outcomes] == [simulation.on_the_grid(model) for model in models]
    assert max(outcome.billed_tokens for outcome in outcomes) <= simulation.BUILT_IN_TOKENS / 10


def test_one_dead_depth_does_not_fail_a_length():
    def model(cell, text):
        return float(cell.depth_percent != 44 and cell.context_length < 60000)

    outcome = bisected(model)
    assert outcome.steps(outcome.found.tokens) == simulation.on_the_grid(model) == 9
    assert outcome.billed_tokens < simulation.BUILT_IN_TOKENS / 10


@pytest.mark.parametrize(
    "scores", [{30_000: 1, 90_000: 0}, {60_000: 1, 128_000: 0.3}, {70_000: 0.96, 128_000: 0.4}], ids=str
)
def test_noisy_models_end_up_no_more_than_a_step_worse_than_the_grid(scores):
    close, shares = zip(*(simulation.bisect_trial(simulation.Simulated(scores), n) for n in range(20)), strict=True)
    assert sum(close) >= 16
    assert sum(shares) / 20 < 0.3


def test_many_seeds_are_left_once_the_curve_has_decided():
    outcome = simulation.searched(lambda *_: 1.0, search="bisect", context_lengths=(1000,), seeds=tuple(range(50)))
    assert outcome.found.low == 1000
    assert 10 <= sum(row.variant is None for row in outcome.rows) <= 40


def test_a_search_runs_per_subset_says_what_it_skipped_and_resumes(serve, tmp_path):
    model = forgetful({True: 7500, False: 3500})
    server = serve(lambda request: model(request) if len(server.requests) < 14 else error(500, "down"))
    both = {"subset_list": ["english", "chinese"]}
    run_niah(server, tmp_path, GRID, both)
    server.model = model
    result = run_niah(server, tmp_path, GRID, both, use_cache=str(tmp_path))
    assert effective(result.summary) == {"english": 7000, "chinese": 3000}
    assert {row["skipped_by"] for row in result.rows} == {None, "search"}
    assert len(result.rows) == 240
    assert result.statuses["ok"] < 50
    assert all(subset["sampled"] for subset in result.summary["subsets"].values())


def test_a_search_finds_the_window_for_each_task(serve, tmp_path):
    def model(request):
        if request.tokens > 5500:
            return error(400, "prompt is too long")
        return " ".join(re.findall(r"[0-9a-f-]{36}", request.user)) or finds_the_needle(request)

    summary = run_niah(
        serve(model), tmp_path, {**GRID, "task": ["needle", "uuid"], "threshold_mode": "relative"}
    ).summary
    for task in summary["subsets"]["english"]["tasks"].values():
        assert (task["effective_length"]["tokens"], task["effective_length"]["limited_by"]) == (5000, "window")


def test_the_grid_goes_short_to_long_and_fills_the_batch(serve, tmp_path):
    together = threading.Barrier(3, timeout=60)
    server = serve(lambda request: (request.is_probe or together.wait(), finds_the_needle(request))[1])
    assert run_niah(server, tmp_path, eval_batch_size=3).statuses == {"ok": 6}
    assert [round(request.tokens, -3) for request in server.prompts] == [1000] * 3 + [2000] * 3


def test_a_search_compares_the_records_that_fit_every_length(serve, tmp_path):
    records = [
        {
            "Context": f"Locker {number} is blue. " + "It stands in the hall. " * repeats,
            "Question": "Colour?",
            "Answer": "blue",
        }
        for number, repeats in enumerate([1, 2, 3, 250, 260])
    ]
    extra = {"task": "cases", "task_args": {"records": records}, "context_lengths": "1k,2k,4k", "search": "bisect"}
    server = serve(lambda request: "Blue.")
    first = run_niah(server, tmp_path, extra).summary
    assert effective(first) == {"english": 4000}
    assert any("2 of the 5 records" in notice["text"] for notice in first["notices"])
    sent = len(server.requests)
    assert run_niah(server, tmp_path, extra, use_cache=str(tmp_path)).summary["subsets"] == first["subsets"]
    assert len(server.requests) == sent


@pytest.mark.parametrize("search", ["grid", "bisect"])
def test_a_length_that_mostly_failed_is_not_measured(search, serve, tmp_path):
    def model(request):
        reply = finds_the_needle(request)
        fails = request.tokens > 3000 and not 0.4 < request.user.find(reply) / len(request.user) < 0.5
        return error(500, "out of memory") if fails else reply

    extra = {**GRID, "context_lengths": "1k,2k,4k", "search": search}
    found = run_niah(serve(model), tmp_path, extra).summary["subsets"]["english"]["effective_length"]
    assert (found["tokens"], found["limited_by"]) == (2000, "missing")


def test_a_search_that_ends_far_shorter_is_worse(serve, tmp_path):
    extra = {"context_lengths": "1k,2k,4k,8k,16k,32k", "document_depth_percents": None, "search": "bisect"}

    def searched(reach):
        server = serve(lambda request: finds_the_needle(request) if request.tokens <= reach else "No idea.")
        return open_run(run_niah(server, tmp_path / str(reach), extra).folder)

    long, short = searched(16_000), searched(2000)
    assert "from 16,000 to 2,000 tokens" in headline(decision := decide(long, short, Rules()))
    assert (decision.outcome, decide(short, long, Rules()).outcome) == ("worse", "better")
