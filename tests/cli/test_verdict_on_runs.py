"""`report`, `compare` and `check` on the cells files that runs really write."""

import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from evalscope_niah.cli.main import main
from evalscope_niah.core.errors import InputError
from evalscope_niah.store.cells_file import open_run
from evalscope_niah.store.merging import merge
from evalscope_niah.store.pairing import pair_runs
from tests.support.runs import run_niah
from tests.support.server import Server


@pytest.fixture
def measure(tmp_path):
    def run(name, **settings):
        return run_niah(server, tmp_path / name, settings).folder

    with Server() as server:
        yield run


def test_report_rebuilds_the_runs_summary_and_a_merged_row_reconstructs(measure, tmp_path, capsysbinary):
    first, second = measure("first"), measure("second", seeds=[1], context_lengths=[3000])
    original = json.loads(next(first.glob("reports/*/*summary.json")).read_bytes())
    capsysbinary.readouterr()
    assert main(["report", str(first), "--json"]) == 0
    assert json.loads(capsysbinary.readouterr().out) == original
    assert main(["report", str(first), str(second), "--output", str(tmp_path / "merged")]) == 0
    capsysbinary.readouterr()
    assert main(["reconstruct", str(tmp_path / "merged"), "--row", "8"]) == 0
    assert hashlib.sha256(capsysbinary.readouterr().out).hexdigest() == open_run(second).rows[2].prompt_sha256


def test_runs_pair_unless_their_needles_differ(measure):
    plain = open_run(measure("plain"))
    assert pair_runs(plain, open_run(measure("again", threshold=0.5))).kind == "identical"
    other = open_run(measure("other", needles="The code is 7421.", retrieval_question="What is the code?"))
    with pytest.raises(InputError, match=r"needles \(.*7421"):
        pair_runs(plain, other)
    with pytest.raises(InputError, match="needles"):
        merge([plain, other])


@pytest.mark.skipif(os.name == "nt", reason="the job's steps are POSIX shell")
def test_the_ci_example_gates_on_its_baseline(serve, tmp_path):
    workflow = yaml.safe_load((Path(__file__).parents[2] / "examples/ci-gate.yml").read_text("utf-8"))
    step = workflow["jobs"]["gate"]["steps"][-2]["run"]

    def gate(server):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        variables = {**os.environ, "PATH": path, "MODEL": "new", "API_URL": server.url}
        return subprocess.run(["sh", "-ec", step], cwd=tmp_path, env=variables).returncode

    trusted = run_niah(serve(), tmp_path / "trusted", {"seeds": list(range(10))})
    (tmp_path / "baseline").mkdir()
    (trusted.reports / "needle_haystack_cells.jsonl").rename(tmp_path / "baseline/needle_haystack_cells.jsonl")
    assert (gate(serve()), gate(serve(lambda request: "No idea."))) == (0, 1)
    assert "baseline scores" in (tmp_path / "gate.xml").read_text("utf-8")
