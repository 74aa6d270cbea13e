"""Runs that version 1 of the rule graded."""

import json

from evalscope_niah import __version__
from evalscope_niah.cli.main import main
from evalscope_niah.grading import GRADER_VERSION
from tests.support.runs import run_niah

CODE = {"needles": "The code is 4821.", "retrieval_question": "What is the code?"}


def as_version_1(result, **changes):
    """Leaves out the stamps, as release 0.1 did."""
    stamps = ("grader_version", "read_by", "failure")
    rows = [{name: value for name, value in row.items() if name not in stamps} | changes for row in result.rows]
    (result.reports / "needle_haystack_cells.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


def test_a_run_records_both_versions(serve, tmp_path):
    summary = run_niah(serve(), tmp_path).summary
    assert (summary["plugin_version"], summary["grader_versions"]) == (__version__, [GRADER_VERSION])


def test_a_fixed_rule_is_not_taken_for_a_changed_model(serve, tmp_path, capsys):
    server = serve(lambda request: "It looks like 4821. No, wait. Answer: 1234")
    old, new = (run_niah(server, tmp_path / name, CODE) for name in ("old", "new"))
    as_version_1(old, score=1, rule_score=1)
    capsys.readouterr()
    assert main(["check", str(new.folder), "--baseline", str(old.folder), "--no-strict"]) == 0
    assert "6 replies were graded again" in capsys.readouterr().out
    assert main(["compare", str(old.folder), str(new.folder), "--json", "--output", str(tmp_path)]) == 0
    assert json.loads(capsys.readouterr().out)["comparisons"][0]["subsets"]["english"]["difference"] == 0

    sent = len(server.requests)
    rows = run_niah(server, old.folder, CODE, use_cache=str(old.folder)).rows
    assert {(row["score"], row["grader_version"]) for row in rows} == {(0, GRADER_VERSION)}
    assert len(server.requests) == sent


def test_scores_that_cannot_be_graded_again_are_named(serve, tmp_path, capsys):
    (tmp_path / "q.csv").write_text("question,context,answer\nColour?,It is blue.,blue\n")
    extra = {"task": "cases", "task_args": {"path": str(tmp_path / "q.csv")}}
    old, new = (run_niah(serve(lambda request: "blue"), tmp_path / name, extra) for name in ("old", "new"))
    as_version_1(old)
    (tmp_path / "q.csv").unlink()
    capsys.readouterr()
    assert main(["check", str(new.folder), "--baseline", str(old.folder), "--no-strict"]) == 0
    assert "could not be graded again" in capsys.readouterr().out
