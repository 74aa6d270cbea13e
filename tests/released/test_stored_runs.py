"""Runs of a simulated model, stored by each released format. Never regenerate them: add a folder for a new format."""

import json
import shutil
from pathlib import Path

import pytest

from evalscope_niah.cli.main import main
from evalscope_niah.prompts.reconstruction import reconstruct
from evalscope_niah.store.cells_file import open_run
from tests.support.cells import summary_of
from tests.support.runs import Result


@pytest.fixture(autouse=True, params=sorted(Path(__file__).parent.glob("format_*")), ids=lambda path: path.name)
def _in_a_copy(request, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(request.param, tmp_path / "stored"))


@pytest.mark.parametrize("run", ["generated", "corpus", "tasks", "data"])
def test_recipes_rebuild_the_same_bytes(run):
    rows = open_run(run).rows
    assert [reconstruct(row.recipe, row.prompt_sha256).sha256 for row in rows] == [row.prompt_sha256 for row in rows]


def test_a_summary_keeps_its_fields_and_its_verdict():
    stored, now = Result(Path("generated")).summary, json.loads(json.dumps(summary_of(open_run("generated"))))
    assert stored.keys() - now.keys() == {"notes", "warnings", "substitutions"}
    assert set(stored["notes"]) <= {notice["text"] for notice in now["notices"]}
    for name, subset in stored["subsets"].items():
        assert subset.keys() <= now["subsets"][name].keys()
        assert all(now["subsets"][name][key] == subset[key] for key in ("score", "statuses"))
        assert subset["effective_length"].items() <= now["subsets"][name]["effective_length"].items()


def test_a_run_resumes(serve):
    server = serve()
    again = ["--use-cache", "generated", "--api-url", server.url, "--rerun-review"]
    assert main(["run", "generated/configs/task_config.yaml", *again]) == 0
    assert len(server.prompts) == 1
    assert Result(Path("generated")).statuses == {"ok": 4}
