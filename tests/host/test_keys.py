"""No key reaches a file or the terminal, wherever the config holds it, and the run still resumes."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from evalscope_niah.cli.main import main
from tests.support.builds import Build
from tests.support.judges import fair
from tests.support.runs import Result, judged_by, niah_config, run_niah, saved_config
from tests.support.server import error, finds_the_needle

KEY = "hunter2x"
SHORT = "zq8"


def with_user(url, key=KEY):
    return url.replace("://", f"://me:{key}@")


def in_the_path(url, key=KEY):
    return f"{url}/{key}"


def generation(**fields):
    return {"generation_config": {"retries": 1, **fields}}


PLACES = {
    "user": lambda url, key: {"api_url": with_user(url, key)},
    "path": lambda url, key: {"api_url": in_the_path(url, key)},
    "query": lambda url, key: {"api_url": f"{url}?code={key}"},
    "header": lambda url, key: generation(extra_headers={"X-Tenant": key}),
    "authorization": lambda url, key: generation(extra_headers={"Authorization": f"Bearer {key}"}),
    "extra query": lambda url, key: generation(extra_query={"t": key}),
    "default header": lambda url, key: {"model_args": {"default_headers": {"X-Tenant": key}}},
    "body": lambda url, key: generation(extra_body={"litellm_credential": key}),
    "a body field in one word": lambda url, key: generation(extra_body={"accesstoken": key}),
    "a cookie": lambda url, key: generation(extra_headers={"Cookie": f"key={key}; v=1"}),
    "an address in the body": lambda url, key: generation(extra_body={"cache": f"redis://u:{key}@db/0"}),
    "deep in the body": lambda url, key: generation(extra_body={"metadata": {"userApiKey": key}}),
}


def echoing(request):
    """Fails on the longer prompts, with all that it was sent beside them."""
    sent = {name: value for name, value in request.body.items() if name != "messages"}
    echo = f"Bad {request.target} {request.headers} {sent}"
    return (
        error(500, echo.replace("x-stainless", "")[-560:] + request.target)
        if request.tokens > 1500
        else finds_the_needle(request)
    )


def everything(folder, capfd):
    shown = capfd.readouterr()
    written = (path.read_text("utf-8", "replace") for path in Path(folder).rglob("*") if path.is_file())
    return "\n".join([shown.out, shown.err, *written])


def was_sent(server, key):
    request = server.prompts[0]
    return key in f"{request.target} {request.headers} {request.body} {request.password}"


@pytest.mark.parametrize(("place", "key"), [*((place, KEY) for place in PLACES), ("header", SHORT)])
def test_a_key_that_was_typed_out_is_masked_and_the_users_command_resumes(place, key, serve, tmp_path, capfd):
    server = serve(echoing)
    config = saved_config(server, tmp_path, **generation() | PLACES[place](server.url, key), debug=True)
    assert main(["run", config]) == 0
    assert was_sent(server, key)
    assert key not in everything(tmp_path / "out", capfd)

    server.model = finds_the_needle
    again = ["--use-cache", str(tmp_path / "out")]
    assert main(["run", str(tmp_path / "out/configs/task_config.yaml"), *again]) == 2
    assert "is masked" in capfd.readouterr().err
    assert main(["run", config, *again, "--max-tokens", "99"]) == 0
    assert Result(tmp_path / "out").statuses == {"ok": 6}


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.oldest_host
def test_a_variable_is_saved_as_it_was_typed_and_the_saved_config_resumes(place, serve, tmp_path, capfd, monkeypatch):
    monkeypatch.setenv("GATE", KEY)
    server = serve(echoing)
    assert main(["run", saved_config(server, tmp_path, **generation() | PLACES[place](server.url, "${GATE}"))]) == 0
    assert was_sent(server, KEY)
    assert KEY not in everything(tmp_path / "out", capfd)

    server.model, saved = finds_the_needle, tmp_path / "out/configs/task_config.yaml"
    assert "${GATE}" in saved.read_text()
    assert main(["run", str(saved), "--use-cache", str(tmp_path / "out")]) == 0
    assert Result(tmp_path / "out").statuses == {"ok": 6}


def test_a_query_in_the_address_is_sent_as_a_query(serve, tmp_path):
    run_niah(server := serve(), tmp_path, api_url=f"{server.url}?code=abc")
    assert {request.target for request in server.requests} == {"/v1/chat/completions?code=abc"}


def test_a_key_that_a_reply_repeats_is_not_stored(serve, tmp_path, capfd):
    server = serve(lambda request: f"Invalid key {request.headers['x-k']}")
    run_niah(server, tmp_path, **generation(extra_headers={"X-K": KEY}))
    assert KEY not in everything(tmp_path, capfd)


def test_a_variable_that_now_names_another_server_is_no_resume(serve, tmp_path, monkeypatch):
    config = saved_config(serve(), tmp_path, api_url="${ADDRESS}")
    for code in (0, 2):
        monkeypatch.setenv("ADDRESS", serve().url)
        assert main(["run", config, *["--use-cache", str(tmp_path / "out")] * bool(code)]) == code


@pytest.mark.parametrize("mode", [pytest.param("debug", marks=pytest.mark.oldest_host), "dry_run"])
def test_run_task_hides_the_keys_of_the_model_and_the_judge(mode, serve, tmp_path, capfd, caplog):
    server, judge = serve(echoing), serve(fair)
    config = {"api_url": with_user(server.url), "judge": judged_by(judge, api_url=in_the_path(judge.url, "judges-own"))}
    run_niah(server, tmp_path, **config, **{mode: True})
    shown = everything(tmp_path, capfd) + caplog.text
    assert (KEY in shown, "judges-own" in shown, "127.0.0.1" in shown) == (False, False, True)


def test_an_address_that_does_not_answer_is_shown_without_its_key(closed_url, serve, tmp_path, capfd):
    assert main(["run", saved_config(serve(), tmp_path, api_url=f"{with_user(closed_url)}/{KEY}?k={KEY}")]) == 2
    assert KEY not in everything(tmp_path / "out", capfd)


def test_the_embeddings_address_is_masked_too(closed_url, serve, tmp_path, capfd):
    extra = {"embedding_model": "m", "embedding_api_url": with_user(closed_url)}
    run_niah(serve(), tmp_path, extra)
    assert KEY not in everything(tmp_path, capfd)


def test_fields_that_only_sound_like_keys_stay(serve, tmp_path):
    body = {"stop_token_ids": [2], "prompt_cache_key": "a", "guided_json": {"properties": {"key": {"type": "string"}}}}
    records = [{"question": "Which?", "context": "It is 7421.", "answer": "7421", "password": "7421"}]
    extra = {"task": "cases", "task_args": {"records": records}}
    result = run_niah(serve(lambda _: "7421"), tmp_path, extra, **generation(extra_body=body))
    assert body.items() <= result.rows[0]["run"]["request"].items()
    assert "password: '7421'" in (tmp_path / "configs/task_config.yaml").read_text()


def test_an_audits_reproducer_holds_no_address_and_no_key(serve, tmp_path, capfd):
    server = serve(build := Build("perfect", "cached", lambda *_: "!" * 60))
    config = niah_config(server, tmp_path / "out", api_url=in_the_path(with_user(server.url)))
    config |= generation(extra_body={"litellm_credential": KEY}) | {"dataset_args": {}}
    (tmp_path / "audit.json").write_text(json.dumps(config))
    flags = ["--lengths", "500", "--haystack", "generated", "--tokenizer", "estimate"]
    assert main(["audit", str(tmp_path / "audit.json"), *flags]) == 1
    assert KEY not in everything(tmp_path / "out", capfd)

    [script] = tmp_path.glob("out/reports/*/reproduce/*/run.sh")
    assert "127.0.0.1" not in script.read_text()
    build.seen.clear()
    unset = subprocess.run(["sh", script], capture_output=True, text=True, env={"PATH": os.environ["PATH"]})
    assert (unset.returncode != 0, "API_URL" in unset.stderr, build.seen) == (True, True, [])
