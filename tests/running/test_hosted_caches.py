"""Caches that need a marker, bill their writes, hit late or hide their hits. All are simulated."""

import json
import random
import time
from dataclasses import replace
from itertools import product

import pytest
from rapidfuzz.distance import Prefix

from evalscope_niah.cli.main import main
from evalscope_niah.core.messages import Request, Shared
from evalscope_niah.core.spending import Usage
from evalscope_niah.server.cache import HitWatch
from evalscope_niah.server.replies import Reply
from tests.support.caching import Cached, solver
from tests.support.runs import run_niah, saved_config
from tests.support.server import Raw, completion, error, estimate

SHARED = {"task": "multi_key", "shared_haystack": True, "context_lengths": "6k,8k", "document_depth_percents": None}
PRICES = {"price_input": 10, "price_cached_input": 1, "price_output": 0}
SERVICES = {
    "anthropic_api": ("claude-x", "cache_control"),
    "openai_api": ("gpt-5.6", "prompt_cache_breakpoint"),
    "openai_responses_api": ("gpt-5.6-mini", "prompt_cache_breakpoint"),
}


class Marked:
    """It caches only up to a marker, from 1,024 tokens on, and bills a write at 1.25 times the price."""

    def __init__(self, marker):
        self._bills, self._marker, self._held = [], marker, set()

    @property
    def usd(self):
        return sum(self._bills)

    def __call__(self, request):
        parts = (request.body.get("messages") or request.body["input"])[-1]["content"]
        start = parts[0]["text"] if isinstance(parts, list) and self._marker in parts[0] else ""
        size = estimate(start) if estimate(start) >= 1024 else 0
        read, written = (size, 0) if start in self._held else (0, size)
        self._held.add(start)
        if self._marker == "prompt_cache_breakpoint" and request.tokens >= 1024:
            written = request.tokens - read
        self._bills.append((10 * (request.tokens - read) + 2.5 * written + read) / 1e6)
        text, details = solver(request), {"cached_tokens": read, "cache_write_tokens": written}
        if request.path.endswith("messages"):
            usage = {"input_tokens": request.tokens - read - written, "output_tokens": 5}
            usage |= {"cache_read_input_tokens": read, "cache_creation_input_tokens": written}
            return Raw({"content": [{"type": "text", "text": text}], "stop_reason": "end_turn", "usage": usage})
        if request.path.endswith("responses"):
            usage = {"input_tokens": request.tokens, "output_tokens": 5, "input_tokens_details": details}
            return Raw({"status": "completed", "output": [{"content": [{"text": text}]}], "usage": usage})
        return completion(text, request.tokens, usage={"prompt_tokens_details": details})


@pytest.mark.parametrize("eval_type", SERVICES)
@pytest.mark.oldest_host
def test_a_marked_text_is_read_once_and_billed_as_planned(eval_type, serve, tmp_path, capsys):
    name, marker = SERVICES[eval_type]
    server, options = serve(service := Marked(marker)), {"model": name, "eval_type": eval_type, "api_key": "key"}
    result = run_niah(server, tmp_path / "run", SHARED | PRICES, **options)
    assert (result.summary["subsets"]["english"]["score"], result.summary["sharing"]["cache_hits"] >= 18) == (1, True)
    assert result.summary["total_cost_usd"] == pytest.approx(service.usd)
    assert service.usd < 140_000 * 10 / 1e6 / 3
    capsys.readouterr()
    assert main(["plan", saved_config(server, tmp_path, SHARED | PRICES, **options), "--json"]) == 0
    cost = json.loads(capsys.readouterr().out)["cost_usd"]
    assert (cost["low"], cost["high"] > service.usd) == (pytest.approx(service.usd, rel=0.05), True)


@pytest.mark.parametrize("model", ["gpt-5.6", "a-deployment"])
@pytest.mark.parametrize("shared", [False, True])
def test_a_cap_holds_where_writes_cost_more(shared, model, serve, tmp_path):
    server = serve(service := Marked("prompt_cache_breakpoint"))
    extra = SHARED | PRICES | {"shared_haystack": shared, "seeds": [0, 1, 2], "max_cost_usd": 0.5}
    result = run_niah(server, tmp_path, extra, model=model)
    assert 0.35 < service.usd <= 0.5
    assert (result.statuses["ok"] > 15) == shared


def test_the_plan_promises_no_hits_on_texts_that_are_too_short_for_the_cache(serve, tmp_path, capsys):
    config = saved_config(
        serve(), tmp_path, SHARED | {"context_lengths": "2k"}, model="claude-x", eval_type="anthropic_api"
    )
    assert main(["plan", config, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["cached_input_tokens"] == 0


def test_a_marker_that_is_refused_is_left_out(serve, tmp_path):
    def model(request):
        is_marked = "cache_control" in json.dumps(request.body)
        return error(400, "Unknown field: cache_control") if is_marked else solver(request)

    assert run_niah(serve(model), tmp_path, SHARED, model="claude-x").statuses == {"ok": 20}


def test_a_server_that_runs_the_model_gets_its_prompt_in_one_piece(serve, tmp_path):
    server = serve(
        solver, {"/v1/models": {"data": [{"id": "claude-tuned", "owned_by": "vllm", "max_model_len": 9000}]}}
    )
    run_niah(server, tmp_path, SHARED, model="claude-tuned")
    assert all(isinstance(request.body["messages"][-1]["content"], str) for request in server.requests)


def test_the_other_questions_wait_for_a_hit_where_the_third_is_the_first(serve, tmp_path):
    answered = []

    def late(request):
        is_hit = sum(Prefix.similarity(request.user, other) > 0.8 * len(request.user) for other in answered) >= 2
        time.sleep(0.05)
        answered.append(request.user)
        usage = {"prompt_cache_hit_tokens": request.tokens - 50 if is_hit else 0}
        return completion(solver(request), request.tokens, usage=usage)

    rows = run_niah(serve(late), tmp_path, SHARED, eval_batch_size=8).rows
    assert sum(not row["usage"]["cached_tokens"] for row in rows) == 2 * 2


@pytest.mark.parametrize("has_cache", [True, False])
def test_hidden_hits_are_told_from_the_timings_and_save_no_money(has_cache, serve, tmp_path):
    cache = Cached(hits="unreported" if has_cache else "none")

    def timed(request):
        before, raw = cache.fresh, cache(request)
        raw.body["usage"].pop("prompt_tokens_details", None)
        raw.body["timings"] = {"prompt_ms": cache.fresh - before}
        return raw

    result = run_niah(serve(timed), tmp_path, SHARED | PRICES, eval_batch_size=1)
    usage = result.summary["usage"]
    assert usage["input_tokens"] - usage.get("cached_tokens", 0) == pytest.approx(cache.fresh, rel=0.1)
    assert result.summary["server"]["shows_cache_hits"] == has_cache
    assert result.summary["cost_usd"] == pytest.approx(10 * usage["input_tokens"] / 1e6)


def test_a_server_whose_latency_only_varies_is_seldom_credited_with_hits():
    rng, watch, hits = random.Random(0), HitWatch(), 0
    for text, _ in product(range(200), range(10)):
        request = replace(Request.single_turn(None, "a long text"), shared=Shared(text, 10))
        reply = Reply("", usage=Usage(input_tokens=1000), seconds=rng.uniform(0.15, 0.9))
        hits += watch.with_hits(request, reply, may_have_queued=True).usage.is_cache_hit
    assert hits / 2000 < 0.05
