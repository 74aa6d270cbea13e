"""`report`, `compare` and `check` on the cells files that runs really write."""

import hashlib
import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from evalscope_niah.cli.main import build_parser, main
from evalscope_niah.core.errors import InputError
from evalscope_niah.store.cells_file import open_run
from evalscope_niah.store.merging import merge
from evalscope_niah.store.pairing import pair_runs
from tests.support.cells import make_rows, make_run, save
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
def test_the_ci_example_gates_on_its_baseline(tmp_path):
    workflow = yaml.safe_load((Path(__file__).parents[2] / "examples/ci-gate.yml").read_text("utf-8"))
    steps = {step.get("name"): step.get("run") for step in workflow["jobs"]["gate"]["steps"]}
    assert build_parser().parse_args(shlex.split(steps["Measure"])[1:]).work_dir == "outputs"

    def gate():
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        return subprocess.run(["sh", "-ec", steps["Gate"]], cwd=tmp_path, env={**os.environ, "PATH": path}).returncode

    lengths = (8000, 32_000)
    save(make_run(make_rows(lambda *_: 0.95, lengths)), tmp_path / "outputs/20260101_000000/reports/model")
    assert gate() == 0
    save(make_run(make_rows(lambda *_: 1, lengths)), tmp_path / "baseline")
    assert gate() == 1
    assert "baseline scores" in (tmp_path / "gate.xml").read_text("utf-8")
