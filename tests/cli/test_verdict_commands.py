"""`report`, `compare` and `check`, which work from cells files alone."""

import csv
import html
import json
import re
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from evalscope_niah.cli.main import main
from evalscope_niah.store.cells_file import CELLS_NAME, open_run
from tests.support.cells import make_row, make_rows, make_run, save


@pytest.fixture(autouse=True)
def runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(make_run(make_rows(lambda *_: 1)), tmp_path / "good")
    save(make_run(make_rows(lambda length, _: 1 if length <= 6000 else 0.5)), tmp_path / "worse")
    save(make_run(make_rows(lambda *_: 1, seed=1)), tmp_path / "reseeded")
    save(make_run(make_rows(lambda *_: 1, [1000])), tmp_path / "few")
    save(make_run(make_rows(lambda *_: 1, [1000, 2000])), tmp_path / "twenty")
    save(make_run(make_rows(lambda _, depth: depth >= 20, [1000, 2000])), tmp_path / "slipped")
    save(make_run(make_rows(lambda *_: "error")), tmp_path / "failed")


@pytest.fixture
def as_json(capsys):
    def call(line, code=0):
        assert main([*line.split(), "--json"]) == code
        return json.loads(capsys.readouterr().out)

    return call


def test_report_takes_a_new_threshold_and_leaves_the_rows_alone(tmp_path, as_json):
    before = open_run("worse").rows
    summary = as_json("report worse --threshold 0.5")
    assert summary["subsets"]["english"]["effective_length"]["tokens"] == 10_000
    assert json.loads((tmp_path / "worse/needle_haystack_summary.json").read_text()) == summary
    assert open_run("worse").rows == before


def test_report_merges_into_a_new_run_and_never_over_an_old_one(as_json, capsys):
    assert as_json("report worse reseeded")["subsets"]["english"]["score"] == 0.9
    assert len(open_run("outputs").rows) == 200
    assert main(["report", "worse", "reseeded", "--output", "good"]) == 2
    assert "would overwrite" in capsys.readouterr().err
    assert len(open_run("good").rows) == 100


@pytest.mark.parametrize("option", ["--output", "--csv"])
def test_report_refuses_a_place_that_it_cannot_or_must_not_write(option):
    assert main(["report", "good", option, f"good/{CELLS_NAME}"]) == 2
    assert len(open_run("good").rows) == 100


def test_no_reply_in_the_csv_can_act_as_a_formula(tmp_path, as_json):
    formulas = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", "  =1", "\n=1", "＝1"]
    plain = ['a,"b"\n=1', "密码;=1"]
    rows = [make_row(1000, depth, 1, response=reply) for depth, reply in enumerate(formulas + plain)]
    save(make_run(rows), tmp_path / "replies")
    as_json("report replies --csv new/cells.csv")
    with open("new/cells.csv", encoding="utf-8-sig", newline="") as file:
        assert [row["response"] for row in csv.DictReader(file)] == [f"'{reply}" for reply in formulas] + plain


def test_compare_draws_the_curves_and_the_difference(tmp_path, as_json, capsys):
    [pair] = as_json("compare good worse --output seen")["comparisons"]
    assert pair["subsets"]["english"]["difference"] == -0.2
    assert sorted(path.name for path in (tmp_path / "seen").iterdir()) == [
        "needle_haystack_comparison.csv",
        "needle_haystack_comparison.html",
        "needle_haystack_comparison.json",
        "needle_haystack_curves_english.png",
        "needle_haystack_difference_english.png",
    ]
    assert main(["compare", "good", "worse"]) == 0
    printed = capsys.readouterr().out
    assert "worse against good: Worse: the score fell from 1.000 to 0.500 at 7,000 to 10,000 tokens" in printed
    assert "needle, 7k tokens, depth 0%, seed 0 60 1.000 0.500" in " ".join(printed.split())
    assert as_json("compare good reseeded")["comparisons"][0]["pairing"] == "unpaired"


def test_the_table_is_the_same_in_every_view(tmp_path, as_json, capsys):
    save(make_run(make_rows(lambda n, _: 1 if n < 3000 else "too_long")), tmp_path / "=small")
    line = "compare worse good =small --at 9k -o seen --csv table.csv"
    result = as_json(line)
    assert result["best"] == {"run": "good", "clear": True}
    figures = [f"{point['score']:.2f}" for point in result["table"][0]["curve"]]
    views = [(tmp_path / "seen/needle_haystack_comparison.html").read_text("utf-8")]
    for flags in ([], ["--markdown"]):
        assert main([*line.split(), *flags]) == 0
        views.append(capsys.readouterr().out)
    assert len(views[1].splitlines()) < 15
    for view in views:
        words = " ".join(re.sub(r"<[^>]*>|\|", " ", view).split())
        assert f"worse {' '.join(figures)} 6k" in words
        assert re.search(r"=small [\d.]+ [\d.]+( window){8}", words)
        assert all(text in words for text in ("Protocol: evalscope-niah", "Best at 9k: good"))
    with open("table.csv", encoding="utf-8-sig", newline="") as file:
        worse, _, small = csv.DictReader(file)
    assert [f"{float(worse[str(n)]):.2f}" for n in range(1000, 11_000, 1000)] == figures
    assert (small["run"], small["3000"], small["effective_length"]) == ("'=small", "window", "2000")


def test_compare_judges_only_the_named_tasks(tmp_path, as_json):
    for name, score in (("old", 1), ("new", 0)):
        save(make_run(make_rows(lambda *_: 1), make_rows(lambda *_, s=score: s, task="uuid")), tmp_path / name)
    assert [as_json(f"compare old new{flag}")["outcome"] for flag in ("", " --task needle")] == ["worse", "no_worse"]
    assert main(["compare", "old", "new", "--task", "latent"]) == 2


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("good --min-score 0.9 --min-effective-length 10k --baseline worse", 0),
        ("worse --min-effective-length 7k", 1),
        ("worse --min-effective-length 7k --threshold 0.5", 0),
        ("worse --baseline good", 1),
        ("reseeded --baseline good", 2),
        ("reseeded --baseline good --unpaired", 0),
        ("nowhere", 2),
        ("worse --baseline good --max-drop 0.6", 0),
        ("good --baseline good --strict", 0),
        ("few --baseline few", 1),
        ("few --baseline few --no-strict", 0),
        ("worse --baseline good --no-strict", 1),
        ("slipped --baseline twenty", 1),
        ("good --baseline failed", 2),
        ("good --unpaired", 2),
        ("good --baseline good --max-drop 0", 2),
    ],
)
def test_check_exit_codes(line, code):
    assert main(["check", *line.split()]) == code


def test_inconclusive_is_never_printed_as_a_pass(as_json, capsys):
    assert main(["check", "few", "--baseline", "few", "--no-strict", "--junit", "gate.xml"]) == 0
    printed = capsys.readouterr().out
    assert "INCONCLUSIVE baseline scores" in printed
    assert "more seeds" in printed
    assert "passes" not in printed
    assert ElementTree.parse("gate.xml").find("testsuite/testcase/skipped") is not None
    assert as_json("check few --baseline few", 1)["outcome"] == as_json("compare few few --strict", 1)["outcome"]


def test_runs_are_named_by_label_then_server_then_folder(tmp_path, as_json):
    def labels(line):
        return [run["label"] for run in as_json(f"compare {line}")["runs"]]

    for name in ("F16", "Q4_0"):
        server = {"kind": "llama.cpp", "quantisation": name}
        save(make_run(make_rows(lambda *_: 1, [1000]), server=server), tmp_path / name.lower())
    save(make_run(make_rows(lambda *_: 1, [1000]), settings={"label": "nightly"}), tmp_path / "named")
    assert labels("f16 q4_0") == ["F16", "Q4_0"]
    for name in ("a", "b"):
        save(make_run(make_rows(lambda *_: 1, [1000])), tmp_path / f"runs/{name}/20260101_120000/reports/model")
    assert labels("runs/a runs/b/") == ["runs/a", "runs/b"]
    assert labels("few named") == ["few", "nightly"]
    assert labels("f16 q4_0 --label old --label new") == ["old", "new"]
    assert main(["compare", "f16", "q4_0", "--label", "one"]) == 2


def test_replies_stay_text_on_the_page_and_in_markdown(tmp_path, capsys):
    reply = "<script>x</script> | `a` [b](c) @team\n# 密码"
    save(make_run(make_rows(lambda *_: 0, [1000], response=reply, question="Which?")), tmp_path / "odd")
    assert main(["compare", "few", "odd", "--markdown", "--output", "seen"]) == 0
    printed = capsys.readouterr().out
    line = next(line for line in printed.splitlines() if "密码" in line)
    assert (line.count("|"), set("`[@") & set(line), "<script" in line) == (5, set(), False)
    assert " ".join(reply.split()) in html.unescape(line)
    page = (tmp_path / "seen/needle_haystack_comparison.html").read_text("utf-8")
    assert "<script>x" not in page
    assert page.index("Worse: the score collapsed") < page.index("<img") < page.index("Which?")
    assert reply in html.unescape(page)
    assert f"evalscope-niah reconstruct odd/{CELLS_NAME} --row 9" in re.sub("<[^>]*>", "", page)


def test_check_writes_junit(tmp_path, as_json):
    save(make_run(make_rows(lambda *_: 0.5), model='<&"\x1b模型'), tmp_path / "odd")
    result = as_json("check odd --min-score 0.9 --junit ci/gate.xml", code=1)
    suite = ElementTree.parse("ci/gate.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures"), result["passed"]) == ("2", "1", False)
    assert suite.find("testcase/failure").get("message") == "the score, 0.5, is below the minimum 0.9"


def test_the_contracts_fields_suffice_and_evalscope_stays_unloaded(tmp_path):
    rows = [{"subset": "chinese", "context_length": n, "depth_percent": 0, "status": "ok", "score": 1} for n in (1, 2)]
    (tmp_path / "bare.jsonl").write_text("\n".join(map(json.dumps, rows)))
    script = """
import sys
from evalscope_niah.cli.main import main
assert main(["check", "bare.jsonl", "--min-score", "1", "--min-effective-length", "2"]) == 0
assert "matplotlib" not in sys.modules
assert main(["report", "bare.jsonl"]) == main(["compare", "bare.jsonl", "bare.jsonl"]) == 0
assert "evalscope" not in sys.modules
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert "chinese: too few cells to be sure of any length, but so far it holds to 2 tokens" in done.stdout


def test_check_says_which_threshold_it_used(as_json, capsys):
    assert main(["check", "worse", "--min-effective-length", "8k"]) == 1
    assert "threshold 0.85 (the run's own)" in capsys.readouterr().out
    assert as_json("check worse --min-effective-length 8k --threshold 0.5")["threshold"] == 0.5
