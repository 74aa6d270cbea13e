"""Runs of every kind on a simulated model, from before runs stored a spec. Never regenerate them."""

import shutil
from pathlib import Path

import pytest

from evalscope_niah.cli.main import main
from tests.support.by_checksum import by_checksum
from tests.support.runs import Result

STORED = Path(__file__).parent / "every_kind"
KINDS = sorted(path.parent.name for path in STORED.glob("*/configs"))
CELL = ("subset", "task", "context_length", "depth_percent", "seed", "item", "variant", "condition")


@pytest.fixture(autouse=True)
def _in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "stored"))


def run(kind, server, *flags):
    return main(["run", f"{kind}/configs/task_config.yaml", "--api-url", server.url, *flags])


def results(folder):
    return {
        tuple(row[name] for name in CELL): (row["prompt_sha256"], row["score"])
        for row in Result(Path(folder)).all_rows
        if row["status"] == "ok"
    }


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "audit"])  # An audit tags its prompts anew.
def test_the_same_seeds_give_the_same_prompts_and_scores(kind, serve):
    assert run(kind, serve(by_checksum), "--work-dir", "new") == 0
    new, stored = results("new"), results(kind)
    if kind == "settled":  # A search may choose other cells.
        stored = {cell: result for cell, result in stored.items() if cell in new}
    assert stored
    assert kind == "settled" or all(cell[2] == 0 for cell in new.keys() - stored.keys())  # Only the bases are new.
    assert new.items() >= stored.items()


@pytest.mark.parametrize("kind", KINDS)
def test_it_reports_rebuilds_and_resumes_with_no_cell_sent_again(kind, serve, capsysbinary):
    stored, server = results(kind), serve(by_checksum)
    assert main(["report", kind]) == 0
    for number, row in enumerate(Result(Path(kind)).rows):
        assert not row["recipe"] or main(["reconstruct", kind, "--row", str(number)]) == 0
    assert run(kind, server, "--use-cache", kind, "--rerun-review") == 0
    assert results(kind).items() == stored.items() or kind == "settled"
    assert results(kind).items() >= stored.items()
    assert len(server.prompts) == len(results(kind)) - len(stored)  # A search adds the base that it lacked.


def test_its_saved_config_is_its_setup_so_only_a_new_address_needs_rerun_review(serve, capsys):
    assert main(["run", "shared/configs/task_config.yaml", "--use-cache", "shared"]) == 0
    assert run("cases", serve(by_checksum), "--use-cache", "cases") == 2
    assert "since api_url changed" in capsys.readouterr().err
