"""Keys stay with their vendor, runs keep their folders, and the console stays short and plain."""

import errno
import json
import os
import threading
from datetime import datetime

import pytest

from evalscope_niah import InputError
from evalscope_niah.cli.main import main
from tests.support.runs import Result, command, run_niah, saved_config
from tests.support.server import error, finds_the_needle

KEY = "sk-0123456789abcdefghij"


@pytest.mark.oldest_host
def test_one_vendors_key_does_not_go_to_another(serve, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    server = serve(lambda _: error(401, "invalid x-api-key"))
    assert main(["run", saved_config(server, tmp_path, eval_type="anthropic_api")]) == 2
    assert server.requests
    assert KEY not in json.dumps([request.headers for request in server.requests])


def test_keys_with_a_newline_or_in_any_header_reach_only_the_server(serve, tmp_path):
    header = "zq81-77aa-bb20"

    def model(request):
        echo = f"Bad {request.key} {request.headers['x-tenant']} \x1b[2J\ud83d"
        return error(500, echo) if request.tokens > 1500 else finds_the_needle(request)

    server = serve(model)
    generation = {"retries": 1, "extra_headers": {"X-Tenant": header + "\n", "X-Title": "bench"}}
    done = command("run", saved_config(server, tmp_path, api_key=KEY + "\n", generation_config=generation))
    assert done.returncode == 0, done.stderr
    assert {(request.key, request.headers["x-tenant"]) for request in server.requests} == {(KEY, header)}
    written = b"".join(path.read_bytes() for path in (tmp_path / "out").rglob("*") if path.is_file())
    shown = done.stdout + done.stderr
    assert not any(secret in shown or secret.encode() in written for secret in (KEY, header))
    assert "Bad *** ***" in shown
    assert "\x1b" not in shown
    server.model = finds_the_needle
    assert main(["run", str(tmp_path / "config.json"), "--use-cache", str(tmp_path / "out")]) == 0
    assert Result(tmp_path / "out").statuses == {"ok": 6}


@pytest.mark.oldest_host
def test_two_runs_in_one_second_get_two_folders(serve, tmp_path, monkeypatch):
    monkeypatch.setattr("evalscope.utils.io_utils.current_time", lambda: datetime(2026, 1, 1))
    for _ in range(2):
        run_niah(serve(), tmp_path, no_timestamp=False)
    assert sorted(folder.name for folder in tmp_path.iterdir()) == ["20260101_000000", "20260101_000001"]


def test_a_folder_in_use_is_refused(serve, tmp_path):
    second, once = [], threading.Lock()

    def model(request):
        if once.acquire(blocking=False):
            second.append(command("run", config, "--use-cache", tmp_path / "out"))
        return finds_the_needle(request)

    config = saved_config(serve(model), tmp_path)
    assert main(["run", config]) == 0
    assert (second[0].returncode, "in use by another run" in second[0].stderr) == (2, True)
    assert Result(tmp_path / "out").statuses == {"ok": 6}


@pytest.mark.parametrize("rerun_review", [False, True])
@pytest.mark.oldest_host
def test_a_kill_just_after_the_config_is_written_leaves_a_plain_resume(rerun_review, serve, tmp_path, monkeypatch):
    server = serve()
    first = {"use_cache": str(tmp_path), "rerun_review": True} if rerun_review else {}
    if rerun_review:
        run_niah(server, tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr("evalscope_niah.host.evaluator.NeedleEvaluator.eval", lambda _: exit(9))
        with pytest.raises(SystemExit):
            run_niah(server, tmp_path, **first)
    assert run_niah(server, tmp_path, use_cache=str(tmp_path)).statuses == {"ok": 6}
    assert len(server.prompts) == 6


def test_a_full_disk_is_named_and_the_run_resumes(serve, tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    server = serve()
    with monkeypatch.context() as patch:
        patch.setattr("pathlib.Path.write_bytes", full)
        with pytest.raises(InputError, match=r"No space left.*use_cache"):
            run_niah(server, tmp_path)
    assert run_niah(server, tmp_path, use_cache=str(tmp_path)).statuses == {"ok": 6}
    assert len(server.prompts) == 6


def test_the_console_has_the_server_the_verdict_one_table_and_the_page(serve, tmp_path):
    server = serve(pages={"/props": {"n_ctx": 1500, "build_info": "b7"}})
    done = command("run", saved_config(server, tmp_path))
    shown = done.stderr + done.stdout
    assert "Server: llama.cpp b7, window 1,500 tokens." in done.stderr
    assert " - evalscope" not in shown
    assert shown.count("length 2,000 cannot fit") == shown.count("lower bound") == 1
    assert shown.count(str(tmp_path)) == 1
    assert done.stdout.splitlines()[-1].endswith("needle_haystack_report.html")
    assert len(done.stdout.splitlines()) <= 16
