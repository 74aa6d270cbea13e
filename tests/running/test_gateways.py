"""Replicas, gateways and servers that cannot be taken at their word. The mocks follow those servers' source."""

import json
import re
import shutil
import time
from itertools import count, cycle

import pytest

from evalscope_niah import InputError, RunError
from evalscope_niah.cli.main import main
from evalscope_niah.server.failures import Failure
from tests.support.runs import run_niah, saved_config
from tests.support.server import Raw, completion, error, estimate, finds_the_needle
from tests.support.tokenizers import SMOL, count_chat, smol_checkpoint
from tests.support.vllm import Vllm

TEN = {"context_lengths": [1000, 4000, 8000], "document_depth_percents": None}
DEFAULT_BUDGET = {"generation_config": {"retries": 2, "retry_interval": 0}}


def with_fields(raw, **fields):
    raw.body.update(fields)
    return raw


def statuses(result):
    lengths = sorted({row["context_length"] for row in result.rows})
    return [{row["status"] for row in result.rows if row["context_length"] == length} for length in lengths]


def effective(result):
    found = result.summary["subsets"]["english"]["effective_length"]
    return found["tokens"], found["limited_by"]


@pytest.mark.parametrize("cut_at", [2048, 3700])
@pytest.mark.parametrize(("replicas", "batch"), [(2, 1), (4, 1), (4, 8)])
def test_one_replica_that_cuts_gives_no_miss(replicas, batch, cut_at, serve, tmp_path):
    turns, cut = count(), []

    def balancer(request):
        if next(turns) % replicas or request.tokens <= cut_at:
            return finds_the_needle(request)
        cut.extend([] if request.is_probe else [request.user])
        return completion("The text does not say.", cut_at)

    result = run_niah(serve(balancer), tmp_path, TEN, eval_batch_size=batch)
    assert {row["score"] for row in result.rows} == {1, None}
    assert 0 < result.statuses["truncated"] == 30 - result.statuses["ok"] <= len(cut)


def test_the_run_stops_when_another_model_answers_and_a_resume_does_not_mix_them(serve, tmp_path):
    def model(request):
        name = "first" if len(server.requests) < 4 else "second"
        return with_fields(completion(finds_the_needle(request), request.tokens), model=name)

    server = serve(model)
    for options in ({}, {"use_cache": str(tmp_path)}):
        result = run_niah(server, tmp_path, TEN, eval_batch_size=1, **options)
        assert [row["answered_by"] for row in result.rows if row["status"] == "ok"] == ["first"] * 3
        assert "from first, and are now from second" in result.notices["model_changed"]
    assert (len(server.requests), main(["check", str(tmp_path)])) == (5, 1)


def test_runs_of_two_model_files_are_neither_resumed_nor_merged(serve, tmp_path, capsys):
    server = serve(pages={"/props": {"n_ctx": 8192, "model_path": "one.gguf"}})
    run_niah(server, tmp_path / "one")
    server.pages["/props"]["model_path"] = "two.gguf"
    run_niah(server, tmp_path / "two", {"seeds": [1]})
    with pytest.raises(InputError, match=r"one\.gguf against two\.gguf"):
        run_niah(server, tmp_path / "one", {"seeds": [0, 1]}, use_cache=str(tmp_path / "one"))
    assert main(["report", str(tmp_path / "one"), str(tmp_path / "two"), "-o", str(tmp_path / "both")]) == 2
    assert "different models" in capsys.readouterr().err


def test_a_mix_of_providers_is_named_in_the_headline(serve, tmp_path):
    def router(request):
        return with_fields(completion("No.", request.tokens), provider="Near" if request.tokens < 1500 else "Far")

    verdict = run_niah(serve(router), tmp_path).summary["subsets"]["english"]["verdict"]
    assert all(text in verdict for text in ("mix of providers", "Near (3)", "Far (3)"))


class Gateway:
    """Its clock is `behind` by so many seconds, and it may store its responses."""

    def __init__(self, stores, behind=0):
        self.model, self.stored, self._stores, self._behind, self._ids = finds_the_needle, {}, stores, behind, count()

    def __call__(self, request):
        if request.user not in self.stored or not self._stores:
            origin = {"id": f"chatcmpl-{next(self._ids)}", "created": int(time.time()) - self._behind}
            self.stored[request.user] = with_fields(completion(self.model(request), request.tokens), **origin)
        return self.stored[request.user]


@pytest.mark.parametrize("behind", [0, 600])
def test_a_stored_response_is_no_answer_of_this_build(behind, serve, tmp_path, capsys):
    server = serve(gateway := Gateway(stores=True, behind=behind))
    assert run_niah(server, tmp_path / "old").statuses == {"ok": 6}
    for raw in gateway.stored.values():
        raw.body["created"] -= 60
    gateway.model = lambda request: "!" * 40
    assert main(["run", saved_config(server, tmp_path)]) == 1
    shown = "".join(capsys.readouterr())
    assert ("had stored" in shown, "To resume" in shown) == (True, False)
    assert main(["check", str(tmp_path / "out"), "--baseline", str(tmp_path / "old")]) == 1


def test_the_stores_of_several_workers_are_no_slow_clocks(serve, tmp_path):
    ids = count()

    def workers(request):
        origin = {"id": str(next(ids)), "created": int(time.time()) - (0 if request.is_probe else 3600)}
        return with_fields(completion(finds_the_needle(request), request.tokens), **origin)

    with pytest.raises(RunError, match="had stored"):
        run_niah(serve(workers), tmp_path)


def test_replicas_may_spell_the_models_name_in_their_own_ways(serve, tmp_path):
    names = cycle(["Org/Model-8B", "org/model-8b", "Model-8B"])
    server = serve(lambda request: with_fields(completion("No.", request.tokens), model=next(names)))
    assert run_niah(server, tmp_path).statuses == {"ok": 6}


@pytest.mark.parametrize("flags", [[], ["--no-stream"]])
def test_one_timeout_does_not_lock_a_run_into_streams_that_are_refused(flags, serve, tmp_path):
    def model(request):
        if request.body.get("stream"):
            return error(400, "Your organization must be verified to stream this model.")
        return Raw(GATEWAY_TIMEOUT, 504) if len(server.requests) == 2 else finds_the_needle(request)

    server = serve(model)
    assert main(["run", saved_config(server, tmp_path, eval_batch_size=1), *flags]) == 0
    assert main(["check", str(tmp_path / "out"), "--max-unscored", "0"]) == 0
    assert sum(bool(request.body.get("stream")) for request in server.requests) == (not flags)


def test_a_repeat_that_comes_from_the_gateways_store_does_not_count(serve, tmp_path):
    assert run_niah(serve(Gateway(stores=True)), tmp_path, repeats=2, eval_batch_size=1).statuses == {
        "ok": 6,
        "error": 6,
    }


@pytest.mark.parametrize("made_up", [False, True], ids=["a slow clock", "one time for all"])
def test_new_responses_that_look_old_cost_only_short_probes(made_up, serve, tmp_path):
    def constant(request):
        raw = completion(finds_the_needle(request), request.tokens)
        return with_fields(raw, created=1_700_000_000, id=str(len(server.requests)))

    server = serve(constant if made_up else Gateway(stores=False, behind=600))
    assert (run_niah(server, tmp_path).statuses, len(server.prompts)) == ({"ok": 6}, 6)
    assert len(server.requests) <= 6 + 3


def test_ids_that_recur_as_ollamas_do_are_no_replays(serve, tmp_path):
    ids = count()

    def ollama(request):
        origin = {"id": f"chatcmpl-{next(ids) % 7}", "created": int(time.time())}
        return with_fields(completion(finds_the_needle(request), request.tokens), **origin)

    assert run_niah(serve(ollama), tmp_path, TEN, eval_batch_size=1).statuses == {"ok": 30}


@pytest.mark.parametrize("has_flags", [False, True])
def test_vllm_with_and_without_its_flags(has_flags, serve, tmp_path):
    server = serve(vllm := Vllm(has_flags), vllm.pages)
    extra = {"task": ["multi_key", "tool_call"], "shared_haystack": True, "context_lengths": [2000, 9000]}
    result = run_niah(server, tmp_path, extra)
    asked = {row["task"]: row for row in result.rows if row["context_length"] == 2000}
    assert (result.summary["server"]["build"], effective(result)) == ("0.36.0", (2000, "window"))
    assert ("no_cache_hits" in result.notices, asked["tool_call"]["score"]) == (
        (False, 1) if has_flags else (True, None)
    )
    assert has_flags or "--enable-auto-tool-choice" in " ".join(result.summary["advice"])


def aborted(request):
    raw = completion("The best", request.tokens)
    raw.body["choices"][0]["provider_specific_fields"] = {"native_finish_reason": "abort"}
    return raw


def own_words(text):
    return lambda request: completion(text, 0, usage={"completion_tokens": 0})


@pytest.mark.parametrize(
    ("fault", "status"),
    [
        (aborted, "error"),
        (own_words("Error: upstream request timed out"), "error"),
        (own_words("Error: the prompt is too long for this model"), "too_long"),
        (lambda request: completion("", request.tokens, usage={"completion_tokens": 1}), "error"),
    ],
)
@pytest.mark.parametrize("lengths", [[1000, 2000], [2000]], ids=["later", "from the first cell on"])
def test_what_a_gateway_says_in_the_models_place_is_retried_and_no_miss(fault, status, lengths, serve, tmp_path):
    server = serve(lambda request: fault(request) if request.tokens > 1500 else finds_the_needle(request))
    extra = {"context_lengths": lengths, "document_depth_percents": [50]}
    main(["run", saved_config(server, tmp_path, extra, eval_batch_size=1)])
    last = json.loads(next(tmp_path.rglob("*cells.jsonl")).read_bytes().splitlines()[-1])
    assert (last["status"], sum(request.tokens > 1500 for request in server.prompts) > 1) == (status, True)


def test_a_server_that_always_counts_nothing_is_still_scored(serve, tmp_path):
    server = serve(lambda request: own_words(finds_the_needle(request))(request))
    assert run_niah(server, tmp_path).statuses == {"ok": 6}


def test_no_text_at_a_full_window_is_the_window_and_no_thinking(serve, tmp_path):
    def lmdeploy(request):
        is_over = request.tokens + request.body["max_tokens"] > 4096
        return (
            completion("", request.tokens, "length", {"completion_tokens": 0}) if is_over else finds_the_needle(request)
        )

    server = serve(lmdeploy)
    result = run_niah(server, tmp_path, {"context_lengths": [1000, 3000, 4000]}, **DEFAULT_BUDGET)
    assert (statuses(result), effective(result)) == ([{"ok"}, {"ok"}, {"too_long"}], (3000, "window"))
    assert max(request.body["max_tokens"] for request in server.requests) == 256


def reader(window, usage):
    """It keeps the end of a prompt, and gives back the markers that it then sees."""

    def model(request):
        text = request.user
        while estimate(text) > window:
            text = text[200:]
        codes = re.findall(r"marker is (\d+)", text)
        reply = " and ".join(codes) or ("Eat a sandwich and sit in Dolores Park." if "Dolores" in text else "No idea.")
        return completion(reply, usage(request))

    return model


@pytest.mark.parametrize("usage", [lambda _: None, lambda _: 100], ids=["no usage", "a constant"])
def test_a_cut_that_no_count_shows_is_seen_by_a_marker_at_each_end(usage, serve, tmp_path):
    result = run_niah(serve(reader(4096, usage)), tmp_path, TEN)
    assert (statuses(result), effective(result)) == ([{"ok"}, {"ok"}, {"truncated"}], (4000, "window"))


@pytest.mark.parametrize(("reach", "status"), [(2048, "truncated"), (9000, "ok")])
def test_an_answer_beyond_the_models_own_window_counts_only_if_it_sees_both_ends(reach, status, serve, tmp_path):
    folder = tmp_path / "model"
    shutil.copytree(smol_checkpoint(), folder, ignore=shutil.ignore_patterns("*.safetensors"))
    (folder / "config.json").unlink()
    (folder / "config.json").write_text('{"max_position_embeddings": 2048}')
    server = serve(reader(reach, lambda request: count_chat(SMOL, request.body["messages"])))
    result = run_niah(server, tmp_path / "run", {"context_lengths": [1000, 4000], "tokenizer_path": str(folder)})
    assert statuses(result) == [{"ok"}, {status}]
    assert ("own window is 2,048" in result.notices.get("ends_unseen", "")) == (status != "ok")


def test_thinking_in_unknown_tags_gets_a_hint_and_then_no_credit(serve, tmp_path):
    server = serve(lambda request: f"<|ponder_start|>{finds_the_needle(request)}<|ponder_end|>I cannot tell.")
    hint = run_niah(server, tmp_path).notices["unknown_tags"]
    tags = json.loads(hint[hint.index("[") : -1])
    assert tags == ["<|ponder_start|>", "<|ponder_end|>"]
    resumed = run_niah(server, tmp_path, {"thinking_tags": tags}, use_cache=str(tmp_path))
    assert len(server.prompts) == 6
    for result in (resumed, run_niah(server, tmp_path / "new", {"thinking_tags": tags})):
        assert {(row["score"], row["response"]) for row in result.rows} == {(0, "I cannot tell.")}


@pytest.mark.parametrize("search", ["grid", "bisect"])
def test_every_cut_cell_is_sent_again_once_the_budget_has_grown(search, serve, tmp_path):
    def model(request):
        budget = request.body["max_tokens"]
        if request.is_probe:
            return "OK"
        if budget < 2000 and len(server.prompts) <= 2:  # Its thinking spills, with the right value in it.
            return completion(
                f"{finds_the_needle(request)} But wait", request.tokens, "length", {"completion_tokens": budget}
            )
        return completion("I cannot tell.", request.tokens, reasoning_content="Hm.")

    server = serve(model)
    result = run_niah(server, tmp_path, {"search": search}, eval_batch_size=1, **DEFAULT_BUDGET)
    assert {row["score"] for row in result.rows} - {None} == {0}
    assert {row["skipped_by"] for row in result.rows} <= {None, "search"}


def test_a_larger_max_tokens_also_sends_a_right_reply_that_was_cut(serve, tmp_path):
    def model(request):
        if request.body["max_tokens"] == 64:
            return completion(f"{finds_the_needle(request)} But wait", request.tokens, "length")
        return "I cannot tell."

    server = serve(model)
    assert run_niah(server, tmp_path).summary["subsets"]["english"]["score"] == 1
    again = run_niah(server, tmp_path, use_cache=str(tmp_path), generation_config={"max_tokens": 500})
    assert again.summary["subsets"]["english"]["score"] == 0


def test_log_probabilities_with_ids_and_no_tokens_give_the_true_drift(serve, tmp_path, capsys):
    def mlx(last):
        def model(request):
            raw = completion(f"No idea {last}", request.tokens)
            entries = [{"id": 5, "logprob": -0.5}, {"id": last, "logprob": -last / 10}]
            raw.body["choices"][0]["logprobs"] = {"content": entries}
            return raw

        return model

    runs = [str(run_niah(serve(mlx(last)), tmp_path / str(last), {"logprobs": True}).folder) for last in (7, 19)]
    capsys.readouterr()
    main(["compare", *runs, "--json", "-o", str(tmp_path / "out")])
    assert json.loads(capsys.readouterr().out)["comparisons"][0]["replies"]["drift"]["mean"] == 0


def listing(**entry):
    return {"data": [{"id": "simulated", **entry}]}


LOADED = {"id": "simulated", "config": {"context_length": 3000}}
PUBLISHED = {
    "llama.cpp": {
        "/props": {"default_generation_settings": {"n_ctx": 0}},
        "/props?model=simulated": {"default_generation_settings": {"n_ctx": 3000}},
    },
    "LM Studio": {
        "/api/v1/models": {"models": [{"key": "simulated", "max_context_length": 9000, "loaded_instances": [LOADED]}]}
    },
    "SGLang": {
        "/v1/models": listing(owned_by="sglang", max_model_len=9000),
        "/server_info": {"max_total_num_tokens": 3000},
    },
    "vLLM": {"/v1/models": listing(owned_by="vllm-frontend-rs", max_model_len=3000)},
    "LiteLLM": {"/v1/models": listing(owned_by="openai", max_input_tokens=3000)},
}


@pytest.mark.parametrize("kind", PUBLISHED)
def test_each_servers_real_window_is_read(kind, serve, tmp_path):
    result = run_niah(serve(pages=PUBLISHED[kind]), tmp_path, {"context_lengths": [1000, 4000]})
    assert (result.summary["server"]["kind"], result.summary["server"]["window"]) == (kind, 3000)
    assert statuses(result) == [{"ok"}, {"skipped"}]


def test_a_refusal_corrects_a_published_window_that_is_too_large(serve, tmp_path):
    def sglang(request):
        refusal = f"Input length ({request.tokens} tokens) exceeds the maximum allowed length (3994 tokens)."
        return error(400, refusal) if request.tokens > 3994 else finds_the_needle(request)

    server = serve(sglang, {"/v1/models": listing(owned_by="sglang", max_model_len=32768)})
    result = run_niah(server, tmp_path, {"context_lengths": [1000, 8000]})
    assert (result.summary["server"]["window"], effective(result)) == (3994, (1000, "window"))


GATEWAY_TIMEOUT = (
    b"<!DOCTYPE html><html><head><title>api.example | 524: A timeout occurred</title></head><body>" + b"<p>x" * 500
)


def streamed(request):
    """Each event has several lines, as the standard allows."""
    chunks = [
        {"choices": [{"index": 0, "delta": {"content": finds_the_needle(request)}, "finish_reason": "stop"}]},
        {"choices": [], "usage": {"prompt_tokens": request.tokens, "completion_tokens": 9}},
    ]
    lines = ("".join(f"data: {line}\r\n" for line in json.dumps(each, indent=1).splitlines()) for each in chunks)
    return Raw(f": ping\r\n\r\n{chr(13).join(lines)}\r\ndata: [DONE]\r\n\r\n".encode())


@pytest.mark.parametrize(
    "refusal",
    [
        error(400, "This model only support stream mode, please enable the stream parameter."),
        Raw(GATEWAY_TIMEOUT, 524),
        Raw(GATEWAY_TIMEOUT, 504),
    ],
)
def test_it_streams_by_itself_where_that_is_the_only_way(refusal, serve, tmp_path):
    def model(request):
        if request.body.get("stream"):
            return streamed(request)
        return refusal if request.tokens > 1500 else finds_the_needle(request)

    result = run_niah(serve(model), tmp_path)
    assert [(row["score"], bool(row["usage"]["input_tokens"])) for row in result.rows] == [(1, True)] * 6


def test_the_flag_streams_and_an_error_page_is_shown_by_its_title(serve, tmp_path, capsys):
    server = serve(lambda request: Raw(GATEWAY_TIMEOUT, 524) if request.tokens > 1500 else streamed(request))
    assert main(["run", saved_config(server, tmp_path), "--stream"]) == 0
    assert all(request.body["stream"] for request in server.requests)
    assert "HTTP 524: api.example | 524: A timeout occurred\n" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("body", "seconds"),
    [
        ([{"error": {"code": 429, "message": "Slow down.", "details": [{"retryDelay": "37s"}]}}], 37),
        ({"error": {"message": "Rate limit reached. Please try again in 1m6.5s."}}, 66.5),
        ({"message": "Please retry in 250ms"}, 0.25),
        ({"message": "Retry after 3 seconds."}, 3),
        ({"message": "Slow down."}, None),
    ],
)
def test_a_wait_in_the_body_is_read(body, seconds):
    assert Failure.of_body(body, 429).retry_after == seconds


def test_no_resume_is_advised_for_a_refusal_that_will_come_again(serve, tmp_path, capsys):
    server = serve(lambda request: error(400, "Odd field.") if request.tokens > 1500 else finds_the_needle(request))
    main(["run", saved_config(server, tmp_path)])
    shown = "".join(capsys.readouterr())
    assert ("Odd field." in shown, "use-cache" in shown) == (True, False)
    server.model = finds_the_needle
    assert run_niah(server, tmp_path / "out", use_cache=str(tmp_path / "out")).statuses == {"ok": 6}
