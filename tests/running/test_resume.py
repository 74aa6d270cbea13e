import json
import shlex
import signal
import subprocess
import sys
import threading

import pytest

from evalscope_niah import InputError
from evalscope_niah.cli.main import main
from tests.support.judges import fair
from tests.support.runs import Result, judged_by, niah_config, run_niah
from tests.support.server import completion, error, finds_the_needle
from tests.support.tokenizers import SMOL

PRICES = {"price_input": 5, "price_output": 25}


def test_a_dead_server_loses_no_answer_and_a_resume_sends_only_the_rest(serve, tmp_path):
    server = serve(lambda request: finds_the_needle(request) if len(server.requests) <= 5 else None)
    extra = {"document_depth_percents": None}
    result = run_niah(server, tmp_path, extra, eval_batch_size=1)
    assert result.statuses == {"ok": 5, "error": 3, "skipped": 12}
    assert result.summary["subsets"]["english"]["effective_length"]["limited_by"] == "missing"
    answered = {request.user for request in server.prompts[:5]}

    with (result.reports / "needle_haystack_cells.jsonl").open("ab") as file:
        file.write('{"subset": "english", "response": "半'.encode()[:-1])
    server.model, server.requests = finds_the_needle, []
    assert run_niah(server, tmp_path, extra, use_cache=str(tmp_path), eval_batch_size=1).statuses == {"ok": 20}
    assert len(server.prompts) == 15
    assert not answered & {request.user for request in server.prompts}


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_process_keeps_its_answers(stop, serve, tmp_path):
    stuck, release = threading.Event(), threading.Event()

    def model(request):
        if len(server.requests) == 5:
            stuck.set()
            release.wait(120)
        return finds_the_needle(request)

    server, folder = serve(model), tmp_path / "my run"
    (tmp_path / "config.json").write_text(json.dumps(niah_config(server, folder, eval_batch_size=1)))
    arguments = [sys.executable, "-m", "evalscope_niah", "run", str(tmp_path / "config.json")]
    with subprocess.Popen(
        arguments,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert stuck.wait(120)
        process.send_signal(stop)
        output, _ = process.communicate(timeout=120)
    release.set()
    assert process.returncode != 0
    if stop == signal.SIGKILL:
        run_niah(server, folder, use_cache=str(folder), eval_batch_size=1)
    else:
        assert Result(folder).summary["subsets"]["english"]["statuses"]["ok"] == 4
        assert "Traceback" not in output
        printed = shlex.split(output.split("To resume: ")[1].split("  (")[0])
        assert main(printed[1:]) == 0
    assert Result(folder).statuses == {"ok": 6}
    assert len(server.prompts) == 7


def test_a_changed_test_is_refused_by_name(serve, tmp_path):
    server, corpus, folder = serve(), tmp_path / "corpus.txt", tmp_path / "run"
    corpus.write_text("One more plain sentence. " * 900)
    same = {"haystack": str(corpus)}
    before = run_niah(server, folder, same).rows
    changes = {
        "needles": {"needles": "Another."},
        "context_lengths": {"context_lengths": [1000, 3000]},
        "seeds": {"seeds": [1]},
        "tokenizer": {"tokenizer_path": SMOL},
        "corpus": {},
    }
    for name, change in changes.items():
        if not change:
            corpus.write_text("A different sentence. " * 900)
        for rerun_review in (False, True):
            with pytest.raises(InputError, match=f"{name} changed"):
                run_niah(server, folder, {**same, **change}, use_cache=str(folder), rerun_review=rerun_review)
    assert len(server.prompts) == 6
    assert Result(folder).rows == before


def test_presentation_and_answers_change_with_no_request(serve, tmp_path):
    server = serve(lambda request: completion("Go to the park.", request.tokens))
    assert run_niah(server, tmp_path).summary["subsets"]["english"]["score"] == 0
    changed = {"show_score": True, "threshold": 0.5, "answers": "park", **PRICES}
    result = run_niah(server, tmp_path, changed, use_cache=str(tmp_path))
    assert len(server.prompts) == 6
    assert result.summary["subsets"]["english"]["score"] == 1
    assert result.summary["cost_usd"] == pytest.approx(sum(5 * sent.tokens + 250 for sent in server.prompts) / 1e6)


def test_cut_off_cells_are_sent_again_with_a_larger_budget(serve, tmp_path):
    def model(request):
        starved = request.tokens > 1500 and request.body["max_tokens"] < 100
        return completion("<think>", request.tokens, "length") if starved else finds_the_needle(request)

    server = serve(model)
    assert run_niah(server, tmp_path).statuses == {"ok": 3, "cut_off": 3}
    larger = {"generation_config": {"max_tokens": 999}, "use_cache": str(tmp_path)}
    assert run_niah(server, tmp_path, **larger).statuses == {"ok": 6}
    assert len(server.prompts) == 9


def test_the_cap_is_never_passed_and_a_resume_moved_on(serve, tmp_path):
    server = serve(lambda request: completion(finds_the_needle(request), int(request.tokens * 1.2)))

    def billed():
        return sum(5 * int(request.tokens * 1.2) + 250 for request in server.requests) / 1e6

    extra = {"document_depth_percents": None, **PRICES}
    result = run_niah(server, tmp_path, {**extra, "max_cost_usd": 0.14})
    assert 0.12 < billed() <= 0.14
    assert {row["skipped_by"] for row in result.rows} == {None, "budget"}
    # Sent deepest first, part of a length says nothing of the rest.
    assert result.summary["subsets"]["english"]["effective_length"]["limited_by"] == "missing"
    assert run_niah(server, tmp_path, {**extra, "max_cost_usd": 1}, use_cache=str(tmp_path)).statuses == {"ok": 20}
    assert len(server.prompts) == 20


def test_a_refusal_stands_on_a_resume(serve, tmp_path):
    server = serve(lambda request: error(400, "prompt is too long") if request.tokens > 1500 else "No.")
    extra = {"context_lengths": [1000, 2000, 3000]}
    first = run_niah(server, tmp_path, extra, eval_batch_size=1).statuses
    assert run_niah(server, tmp_path, extra, use_cache=str(tmp_path), eval_batch_size=1).statuses == first
    assert len(server.requests) == 6


def test_a_trial_with_a_limit_can_be_completed_but_not_cut_down(serve, tmp_path):
    server, again = serve(), {"use_cache": str(tmp_path), "rerun_review": True}
    run_niah(server, tmp_path, limit=2)
    assert run_niah(server, tmp_path, **again).statuses == {"ok": 6}
    assert len(server.prompts) == 6
    with pytest.raises(InputError, match="limit or the grid changed"):
        run_niah(server, tmp_path, limit=2, **again)


@pytest.mark.oldest_host
def test_a_finished_run_takes_more_seeds_and_then_equals_one_that_had_them(serve, tmp_path):
    server, folder = serve(), tmp_path / "grown"
    run_niah(server, folder, {"task": "multi_key"})
    for _ in range(2):
        grown = run_niah(server, folder, {"task": "multi_key", "seeds": [0, 1, 2]}, use_cache=str(folder))
    assert len(server.prompts) == len(grown.all_rows) == 18 + 20
    whole = run_niah(server, tmp_path / "whole", {"task": "multi_key", "seeds": [0, 1, 2]})
    assert [row["prompt_sha256"] for row in grown.rows] == [row["prompt_sha256"] for row in whole.rows]
    with pytest.raises(InputError, match="seeds changed"):
        run_niah(server, folder, {"task": "multi_key", "seeds": [0, 3]}, use_cache=str(folder))


def test_a_finished_run_takes_more_lengths_and_then_equals_one_that_had_them(serve, tmp_path):
    server, folder, more = serve(), tmp_path / "grown", {"context_lengths": [500, 1000, 2000, 3000]}
    run_niah(server, folder)
    grown = run_niah(server, folder, more, use_cache=str(folder))
    assert len(server.prompts) == 12
    whole = run_niah(server, tmp_path / "whole", more)
    assert [row["prompt_sha256"] for row in grown.rows] == [row["prompt_sha256"] for row in whole.rows]


def test_a_calibrated_run_takes_a_longer_length(serve, tmp_path):
    server = serve(lambda request: completion(finds_the_needle(request), round(1.3 * request.tokens)))
    run_niah(server, tmp_path, {"calibrate": True})
    more = {"calibrate": True, "context_lengths": [1000, 2000, 9000]}
    rows = run_niah(server, tmp_path, more, use_cache=str(tmp_path)).rows
    assert [row["usage"]["input_tokens"] for row in rows[6:]] == pytest.approx([9000] * 3, rel=0.02)


@pytest.mark.oldest_host
def test_a_resume_takes_the_folder_that_work_dir_was_given(serve, tmp_path):
    server, dated = serve(), {"no_timestamp": False}
    run_niah(server, tmp_path, **dated)
    assert run_niah(server, tmp_path, {"seeds": [0, 1]}, use_cache=str(tmp_path), **dated).statuses == {"ok": 12}
    assert (len(server.prompts), len(list(tmp_path.iterdir()))) == (12, 1)
    run_niah(server, tmp_path, **dated)
    with pytest.raises(InputError, match="holds 2 runs"):
        run_niah(server, tmp_path, use_cache=str(tmp_path), **dated)


@pytest.mark.oldest_host
def test_another_address_or_judge_is_named_and_needs_rerun_review(serve, tmp_path):
    server, again = serve(), {"use_cache": str(tmp_path)}
    run_niah(server, tmp_path, judge=judged_by(serve(fair)))
    with pytest.raises(InputError, match=r"since api_url and judge changed.*rerun_review"):
        run_niah(serve(), tmp_path, **again)
    assert {row["scorer"] for row in run_niah(server, tmp_path, rerun_review=True, **again).rows} == {"rule"}
    with pytest.raises(InputError, match="no earlier run of other"):
        run_niah(server, tmp_path, model="other", **again)
