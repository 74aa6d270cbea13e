"""Runs of simulated models as release 0.2 stored them, each with its config. Never regenerate them."""

import json
import shutil
from pathlib import Path

import pytest

from evalscope_niah.cli.main import main
from evalscope_niah.prompts.reconstruction import reconstruct
from evalscope_niah.store.cells_file import open_run
from tests.support.cells import summary_of
from tests.support.runs import Result

STORED = Path(__file__).parent / "release_0_2"
KINDS = sorted(path.name for path in STORED.iterdir())


@pytest.fixture(autouse=True)
def _in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "stored"))


def run(kind, server, *flags):
    return main(["run", f"{kind}/configs/task_config.yaml", "--api-url", server.url, *flags])


def resume(kind, server, *flags):
    return run(kind, server, "--use-cache", kind, "--rerun-review", *flags)


def geneva(request):
    return "Geneva" if "Geneva" in request.user else "No idea."


@pytest.mark.parametrize("kind", KINDS)
def test_recipes_rebuild_the_same_bytes(kind):
    rows = [row for row in open_run(kind).rows if row.recipe]
    assert [reconstruct(row.recipe, row.prompt_sha256).sha256 for row in rows] == [row.prompt_sha256 for row in rows]


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "dead_judge"])
def test_a_summary_keeps_its_fields_and_its_figures(kind):
    stored, now = Result(Path(kind)).summary, json.loads(json.dumps(summary_of(open_run(kind))))
    assert stored.keys() - now.keys() == {"notes", "warnings", "substitutions"}
    assert [notice["text"] for notice in now["notices"]] == [notice["text"] for notice in stored["notices"]]
    new, old = now["subsets"]["english"], stored["subsets"]["english"]
    assert (new["score"], new["statuses"]) == (old["score"], old["statuses"])
    assert new["effective_length"].items() >= old["effective_length"].items()


def test_where_the_rule_stood_in_for_a_judge_the_reply_is_ungraded_and_nothing_is_lost():
    assert {(row.status, row.response, row.rule_score) for row in open_run("dead_judge").rows} == {
        ("ungraded", "Geneva", 1)
    }


def test_an_older_wording_is_reported_but_neither_resumed_nor_a_baseline(serve, capsys):
    server = serve()
    assert main(["report", "multi_key"]) == 0
    assert run("multi_key", server, "--work-dir", "new") == 0
    server.requests.clear()
    capsys.readouterr()
    for refused in (lambda: resume("multi_key", server), lambda: main(["check", "new", "--baseline", "multi_key"])):
        assert refused() == 2
        assert "multi_key in" in (said := capsys.readouterr().err)
        assert "wording" in said
    assert server.requests == []


def test_a_needle_that_now_starts_its_own_line_still_pairs(serve, capsys):
    assert run("own_needle", serve(geneva), "--work-dir", "new") == 0
    capsys.readouterr()
    assert main(["compare", "own_needle", "new", "--json", "--output", "seen"]) == 0
    assert json.loads(capsys.readouterr().out)["comparisons"][0]["pairing"] == "by_cell"


@pytest.mark.parametrize("kind", ["capped", "cut"])
def test_a_resume_asks_for_what_is_missing_at_the_temperature_that_the_run_began_with(kind, serve):
    missing, server = 4 - Result(Path(kind)).statuses["ok"], serve(geneva)
    assert resume(kind, server, "--max-input-tokens", "1M") == 0
    assert (Result(Path(kind)).statuses, sum(request.tokens > 300 for request in server.requests)) == (
        {"ok": 4},
        missing,
    )
    assert not any("temperature" in request.body for request in server.requests)


def test_a_plain_resume_still_notices_another_address(serve, capsys):
    assert run("own_needle", serve(geneva), "--use-cache", "own_needle") == 2
    assert "since api_url changed" in capsys.readouterr().err
    assert main(["run", "own_needle/configs/task_config.yaml", "--use-cache", "own_needle"]) == 0
