"""A run of each kind on simulated models, as release 0.3 stored them but with relative paths. Never regenerate them."""

import json
import shutil
from pathlib import Path

import pytest

from evalscope_niah.cli.main import main
from evalscope_niah.prompts.reconstruction import reconstruct
from evalscope_niah.store.cells_file import open_run
from tests.support.by_checksum import by_checksum
from tests.support.runs import Result

STORED = Path(__file__).parent / "release_0_3"
KINDS = sorted(path.parent.name for path in STORED.glob("*/configs"))


@pytest.fixture(autouse=True)
def _in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "stored"))


def replies(kind):
    rows = Result(Path(kind)).all_rows
    return {row["prompt_sha256"]: (row["response"], row["score"]) for row in rows if row["status"] == "ok"}


def test_every_design_is_stored():
    designs = {Result(Path(kind)).summary["design"] for kind in KINDS}
    assert designs == {"grid", "bisect", "settle", "replay", "audit"}


@pytest.mark.parametrize("kind", KINDS)
def test_recipes_rebuild_the_same_bytes(kind):
    rows = [row for row in open_run(kind).rows if row.recipe]
    assert rows
    assert [reconstruct(row.recipe, row.prompt_sha256).sha256 for row in rows] == [row.prompt_sha256 for row in rows]


@pytest.mark.parametrize("kind", KINDS)
def test_a_report_keeps_the_summarys_fields_and_figures(kind, capsys):
    assert main(["report", kind, "--json", "--output", "again"]) == (1 if kind == "ungraded" else 0)
    stored, now = Result(Path(kind)).summary, json.loads(capsys.readouterr().out)
    assert stored.keys() <= now.keys()
    assert now.get("findings") == stored.get("findings")
    for name, old in stored["subsets"].items():
        for field in ("score", "statuses", "failures"):
            assert now["subsets"][name][field] == old[field]
        assert now["subsets"][name]["effective_length"]["tokens"] == old["effective_length"]["tokens"]


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind not in ("audit", "judged", "ungraded")])
def test_a_resume_keeps_every_reply_and_sends_only_what_is_missing(kind, serve):
    stored, server = replies(kind), serve(by_checksum)
    resume = ["--api-url", server.url, "--use-cache", kind, "--rerun-review", "--max-input-tokens", "1M"]
    main(["run", f"{kind}/configs/task_config.yaml", *resume])  # A replay's exit code is its gate's.
    assert replies(kind).items() >= stored.items()
    assert (len(replies(kind)) > len(stored)) == (kind in ("capped", "auto"))  # A cap stopped these two.
