"""The temperature is 0 unless the user sets one."""

import pytest

from evalscope_niah.cli.main import main
from tests.support.judges import fair
from tests.support.runs import Result, judged_by, run_niah, saved_config


@pytest.mark.parametrize(
    ("generation", "sent"),
    [
        ({}, 0),
        ({"timeout": 90}, 0),
        ({"max_tokens": 64, "top_p": 0.9}, 0),
        ({"temperature": 0.7}, 0.7),
        ({"extra_body": {"temperature": 0.7}}, 0.7),
        ({"temperature": None}, "none"),
    ],
    ids=str,
)
@pytest.mark.oldest_host
def test_the_model_and_the_judge(generation, sent, serve, tmp_path):
    model, judge = serve(), serve(fair)
    judged = judged_by(judge, generation_config=generation)
    result = run_niah(model, tmp_path, generation_config=generation, judge=judged)
    assert {request.body.get("temperature", "none") for request in [*model.requests, *judge.requests]} == {sent}
    assert result.rows[0]["run"]["request"].get("temperature", "none") == sent


def test_a_sweep_over_another_setting(serve, tmp_path):
    server = serve()
    assert main(["sweep", saved_config(server, tmp_path), "--param", "top_p=0.5,1"]) == 0
    assert {request.body["temperature"] for request in server.requests} == {0}


def test_a_saved_config_resumes_at_0(serve, tmp_path):
    server = serve()
    assert main(["run", saved_config(server, tmp_path)]) == 0
    saved = str(tmp_path / "out/configs/task_config.yaml")
    assert main(["run", saved, "--use-cache", str(tmp_path / "out"), "--seeds", "0,1"]) == 0
    assert (Result(tmp_path / "out").statuses, {each.body["temperature"] for each in server.requests}) == (
        {"ok": 12},
        {0},
    )
