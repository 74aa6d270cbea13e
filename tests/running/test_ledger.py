"""No cap is passed, and no forecast's upper figure. Each test counts what the simulated server itself would bill."""

import json
import shutil
import signal
import subprocess
import sys
import threading
import time
from itertools import count

import pytest

from evalscope_niah.cli.main import main
from evalscope_niah.prompts.tokens.tokenizer import Tokenizer
from tests.support.builds import Build
from tests.support.caching import Cached, solver
from tests.support.judges import fair
from tests.support.runs import Result, judged_by, run_niah, saved_config
from tests.support.server import Raw, completion, finds_the_needle

PRICES = {"price_input": 5, "price_output": 25}
TEN_DEPTHS = {"document_depth_percents": None}


class Billing:
    """Around a simulated model: adds up the usage that it reports."""

    def __init__(self, model=finds_the_needle, prices=(5, 25)):
        self.model, self.prices, self.usages = model, prices, []

    def __call__(self, request):
        reply = self.model(request)
        reply = reply if isinstance(reply, Raw) else completion(reply, request.tokens)
        self.usages.append(reply.body.get("usage") or {"prompt_tokens": 0, "completion_tokens": 0})
        return reply

    @property
    def usd(self):
        tokens = (sum(usage[name] for usage in self.usages) for name in ("prompt_tokens", "completion_tokens"))
        return sum(count * price for count, price in zip(tokens, self.prices, strict=True)) / 1e6

    @property
    def fresh_tokens(self):
        cached = sum(usage.get("prompt_tokens_details", {}).get("cached_tokens", 0) for usage in self.usages)
        return sum(usage["prompt_tokens"] for usage in self.usages) - cached


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_requests_that_were_out_when_a_run_stopped_count_on_its_resume(stop, serve, tmp_path):
    held, release = threading.Semaphore(0), threading.Event()

    def model(request):
        if request.tokens > 1500 and not release.is_set():
            held.release()
            release.wait(120)
        return finds_the_needle(request)

    server = serve(model)
    config = saved_config(server, tmp_path, {**TEN_DEPTHS, **PRICES, "max_cost_usd": 0.15}, eval_batch_size=6)
    with subprocess.Popen(
        [sys.executable, "-m", "evalscope_niah", "run", config],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert all(held.acquire(timeout=120) for _ in range(6))
        process.send_signal(stop)
        process.wait(120)
    release.set()
    assert main(["run", config, "--use-cache", str(tmp_path / "out")]) == 0
    billed = sum(5 * request.tokens + 250 for request in server.requests) / 1e6
    result = Result(tmp_path / "out")
    assert 0.12 < billed <= result.summary["total_cost_usd"] <= 0.15
    assert not list(result.reports.glob("*ledger*"))


def test_a_cap_on_tokens_holds_for_a_whole_sweep(serve, tmp_path):
    model = Billing()
    config = saved_config(serve(model), tmp_path, {"max_input_tokens": "15k"})
    assert main(["sweep", config, "--param", "temperature=0.1,0.5,0.9"]) == 0
    assert 12_000 < model.fresh_tokens <= 15_000


@pytest.mark.parametrize("values", ["0.7,0.8,0.1,0.5", "0.7,0.8"], ids=["listed first", "in place of the old"])
def test_a_resumed_sweep_with_new_values_counts_what_the_old_ones_spent(values, serve, tmp_path):
    model = Billing()
    config = saved_config(serve(model), tmp_path, {**PRICES, "max_cost_usd": 0.12})
    assert main(["sweep", config, "--param", "temperature=0.1,0.5"]) == 0
    assert main(["sweep", config, "--param", f"temperature={values}", "--use-cache", str(tmp_path / "out")]) == 0
    assert 0.10 < model.usd <= 0.12


def test_a_capped_sweep_is_resumed_as_a_whole_from_the_folder_that_it_was_given(serve, tmp_path, caplog):
    model = Billing()
    config = saved_config(serve(model), tmp_path, {"max_input_tokens": "15k"}, no_timestamp=False)
    command = ["sweep", config, "--param", "temperature=0.1,0.5,0.9"]
    assert main(command) == 0
    assert "To resume the sweep" in caplog.text
    assert "evalscope-niah run" not in caplog.text
    assert main([*command, "--use-cache", str(tmp_path / "out")]) == 0
    assert model.fresh_tokens <= 15_000


def wordy(request):
    written = min(3000, request.body["max_tokens"])
    return completion(fair(request), request.tokens, usage={"completion_tokens": written})


@pytest.mark.parametrize(
    ("own_prices", "cap"), [({}, 0.1), ({}, 0.8), ({"judge_price_input": 1, "judge_price_output": 2}, 0.1)]
)
def test_the_judge_counts_at_its_own_prices_or_else_the_models(own_prices, cap, serve, tmp_path):
    model = Billing(lambda request: f"{finds_the_needle(request)} ({len(model.usages)})")
    judge = Billing(wordy, tuple(own_prices.values()) or (5, 25))
    extra = {**TEN_DEPTHS, **PRICES, **own_prices, "max_cost_usd": cap}
    code = main(["run", saved_config(serve(model), tmp_path, extra, judge=judged_by(serve(judge)))])
    result = Result(tmp_path / "out")
    assert cap / 2 < model.usd + judge.usd <= cap
    assert result.summary["judge_cost_usd"] == pytest.approx(judge.usd)
    assert result.summary["total_cost_usd"] == pytest.approx(model.usd + judge.usd)
    assert "max_cost_usd" in result.notices["cap_reached"]
    # No reply was bought that could not be graded, and none where the cap did not pay for the try-out.
    assert set(result.statuses) == ({"ok", "skipped"} if own_prices or cap > 0.1 else {"skipped"})
    assert code == ("ok" not in result.statuses)


def test_a_retry_that_would_start_after_the_time_limit_is_not_made(serve, tmp_path):
    limited = Raw({"error": {"message": "Rate limit reached"}}, 429, {"Retry-After": "100"})
    server = serve(lambda request: limited if request.tokens > 1500 else finds_the_needle(request))
    result = run_niah(server, tmp_path, {"max_minutes": 1}, generation_config={"max_tokens": 64, "retries": 5})
    assert (result.statuses, len(server.prompts)) == ({"ok": 3, "error": 3}, 6)


def test_a_wait_that_outlasts_the_time_limit_stops_the_run(serve, tmp_path):
    limited = Raw({"error": {"message": "Rate limit reached"}}, 429, {"Retry-After": "100"})
    server = serve(lambda request: limited if request.tokens > 1500 else finds_the_needle(request))
    options = {"generation_config": {"max_tokens": 64, "retries": 5}, "eval_batch_size": 1}
    result = run_niah(server, tmp_path, {**TEN_DEPTHS, "max_minutes": 1}, **options)
    assert result.statuses == {"ok": 10, "error": 1, "skipped": 9}
    assert "max_minutes" in result.notices["cap_reached"]


def test_a_reply_whose_check_for_truncation_a_cap_held_back_waits_for_the_resume(serve, tmp_path):
    is_slow = [True]

    def cuts(request):
        time.sleep(3 * is_slow[0])
        return completion("Unknown.", min(request.tokens, 3000))

    extra = {"context_lengths": "4k", "document_depth_percents": [50]}
    config = saved_config(serve(cuts), tmp_path, {**extra, "max_minutes": 0.04})
    main(["run", config])
    assert Result(tmp_path / "out").statuses == {"ungraded": 1}
    is_slow[0] = False
    main(["run", config, "--use-cache", str(tmp_path / "out"), "--max-minutes", "10"])
    result = Result(tmp_path / "out")
    assert result.statuses == {"truncated": 1}
    assert "truncation_unchecked" not in result.notices


def test_scores_stay_where_the_cap_cannot_pay_for_new_ones(serve, tmp_path, capsys):
    config = saved_config(serve(finds_the_needle), tmp_path, PRICES, judge=judged_by(serve(fair)))
    assert main(["run", config]) == 0
    again = ["run", config, "--use-cache", str(tmp_path / "out"), "--rerun-review", "--max-cost-usd", "0.05"]
    assert main(again) == 2
    assert "their scores stay" in capsys.readouterr().err
    assert Result(tmp_path / "out").statuses == {"ok": 6}


def test_a_verdict_that_the_cap_cut_short_names_the_cap(serve, tmp_path, capsys):
    judge = serve(lambda request: completion("Let me think", request.tokens, "length"))
    config = saved_config(serve(finds_the_needle), tmp_path, {**PRICES, "max_cost_usd": 0.1}, judge=judged_by(judge))
    assert main(["run", config]) == 2
    assert "raise max_cost_usd" in capsys.readouterr().err


def test_a_run_merged_with_its_resumed_copy_has_paid_once(serve, tmp_path):
    model = Billing()
    config = saved_config(serve(model), tmp_path, {**PRICES, "max_cost_usd": 0.03})
    assert main(["run", config]) == 0
    shutil.copytree(tmp_path / "out", tmp_path / "capped")
    assert main(["run", config, "--use-cache", str(tmp_path / "out"), "--max-cost-usd", "1"]) == 0
    runs = [str(tmp_path / name) for name in ("out", "capped")]
    assert main(["report", *runs, "--out", str(tmp_path / "merged")]) == 0
    summary = json.loads(next((tmp_path / "merged").rglob("*summary.json")).read_text("utf-8"))
    assert summary["probe_usage"]["input_tokens"] < 500
    assert "cap_reached" not in [notice["code"] for notice in summary["notices"]]


def test_no_probe_starts_after_the_time_limit(serve, tmp_path):
    def slow(request):
        time.sleep(3)
        return "OK"

    server = serve(slow)
    assert main(["run", saved_config(server, tmp_path, {"calibrate": True, "max_minutes": 0.04})]) == 1
    assert len(server.requests) == 1
    assert "max_minutes" in Result(tmp_path / "out").notices["cap_reached"]


def test_only_what_the_next_cell_needs_is_calibrated_and_that_is_shown(serve, tmp_path, capsys):
    server = serve(solver)
    extra = {"calibrate": True, "task": ["multi_key", "uuid"], "context_lengths": "1k,64k", "seeds": [0, 1, 2]}
    config = saved_config(server, tmp_path, {**extra, "document_depth_percents": [50]}, eval_batch_size=1)
    assert main(["run", config]) == 0
    before_the_first_cell = server.requests[: server.requests.index(server.prompts[0])]
    assert sum(request.tokens for request in before_the_first_cell) < 1500
    said = capsys.readouterr().err
    assert said.index("At most:") < said.index("Calibrating 1,000 tokens") < said.index("Calibrating 64,000 tokens")


def thinks_to_the_limit(request):
    limit = request.body["max_tokens"]
    return completion("", request.tokens, "length", {"completion_tokens": limit}, reasoning_content="Hm.")


def counts_more(request):
    return completion(finds_the_needle(request), round(1.35 * request.tokens), usage={"completion_tokens": 16})


def near_the_threshold(request):
    return solver(request) if sum(request.user.encode()) % 20 < 17 else "I cannot tell."


SEARCH = {"task": "multi_key", "search": "settle", "shared_haystack": True, "max_input_tokens": "60k"}
RUNS = {
    "probes and a judge": (counts_more, {}, {"judge": True}),
    "a tokenizer that is not made for Chinese": (
        lambda request: completion("不知道", round(2.3 * Tokenizer().count(request.user))),
        {"tokenizer_path": "estimate"},
        {"dataset_args": {"subset_list": ["chinese"]}},
    ),
    "calibration": (counts_more, {"calibrate": True, "seeds": [0, 1], "context_lengths": "500,9k"}, {}),
    "controls": (
        lambda _: "Blue",
        {
            "task": "cases",
            "task_args": {"records": [{"question": "Colour?", "context": "It is blue. " * 50, "answer": "blue"}]},
        },
        {},
    ),
    "thinking": (thinks_to_the_limit, {}, {"generation_config": {"retries": 1}}),
    "added seeds": (Cached(near_the_threshold), SEARCH, {}),
    "an audit's confirmations": (
        Build("perfect", "cached", lambda *_: "No.", share=0.3),
        {"audit": True, "context_lengths": [500]},
        {},
    ),
}


@pytest.mark.parametrize("name", RUNS)
def test_the_upper_figure_of_plan_holds_and_run_prints_it(name, serve, tmp_path, capsys):
    simulated, extra, options = RUNS[name]
    model, judge = Billing(simulated), Billing(wordy)
    options = {**options, "judge": judged_by(serve(judge))} if options.get("judge") else options
    config = saved_config(serve(model), tmp_path, {**PRICES, **extra}, **options)
    assert main(["plan", config, "--json"]) == 0
    forecast = json.loads(capsys.readouterr().out)
    main(["run", config])
    assert f"At most: {forecast['at_most']['fresh_tokens']:,} fresh input tokens" in capsys.readouterr().err
    assert 0 < model.usd + judge.usd <= forecast["cost_usd"]["high"]
    assert model.fresh_tokens + judge.fresh_tokens <= forecast["at_most"]["fresh_tokens"]


@pytest.mark.parametrize("search", ["bisect", "settle"])
def test_a_search_with_no_cap_of_the_users_has_one_of_10m_tokens(search, serve, tmp_path, capsys):
    """The simulated server reports ten times the tokens that it gets."""
    turns = count()

    def at_the_threshold(request):
        is_wrong = search == "settle" and next(turns) % 7 == 3
        return completion("No idea." if is_wrong else solver(request), 10 * request.tokens)

    model = Billing(at_the_threshold)
    extra = {"task": "multi_key", "search": search, "context_lengths": "100k", **TEN_DEPTHS, "seeds": [0, 1, 2]}
    config = saved_config(serve(model), tmp_path, extra, eval_batch_size=1)
    assert main(["plan", config, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["max_input_tokens"] == 10**7
    assert main(["run", config]) == 0
    assert 8 * 10**6 < model.fresh_tokens <= 10**7
    assert "10,000,000 by default" in Result(tmp_path / "out").notices["cap_reached"]


def test_a_length_over_the_window_is_not_put_down_to_the_cap(serve, tmp_path):
    def small(request):
        refusal = Raw({"error": {"message": "This model's maximum context length is 1500 tokens."}}, 400)
        return refusal if request.tokens > 1500 else finds_the_needle(request)

    server, extra = serve(small), {"context_lengths": "1k,2k,4k", "document_depth_percents": [50]}
    assert main(["run", saved_config(server, tmp_path, extra, eval_batch_size=1)]) == 0
    more = ["--lengths", "1k,1200,2k,4k,8k", "--max-input-tokens", "1500"]
    assert main(["run", str(tmp_path / "config.json"), "--use-cache", str(tmp_path / "out"), *more]) == 0
    skipped = {row["context_length"]: row.get("skipped_by") for row in Result(tmp_path / "out").rows}
    assert (skipped[1200], skipped[8000]) == ("budget", "window")
