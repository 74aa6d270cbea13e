"""Whole runs of the shipped examples, against simulated models."""

import re
from pathlib import Path

import pytest
import yaml

from evalscope_niah.cli.main import main
from evalscope_niah.core.errors import InputError
from tests.support.judges import fair_until
from tests.support.learners import nearest_neighbour
from tests.support.runs import judged_by, run_niah

ROOT = Path(__file__).parents[3]
SHORT = {"context_lengths": [500, 1000], "document_depth_percents": [0, 100]}


def example(name, monkeypatch):
    monkeypatch.chdir(ROOT)
    return yaml.safe_load((ROOT / "examples" / name).read_bytes())["dataset_args"]["needle_haystack"]["extra_params"]


def insights_of(result, task):
    return result.summary["subsets"]["english"]["tasks"][task]["insights"]


def assert_rebuilt(result, server, capsysbinary, monkeypatch):
    monkeypatch.chdir(result.folder)
    sent = {request.user for request in server.prompts}
    for number in range(0, len(result.rows), 7):
        if result.rows[number]["status"] == "ok":
            capsysbinary.readouterr()
            assert main(["reconstruct", str(result.folder), "--row", str(number)]) == 0
            assert capsysbinary.readouterr().out.decode() in sent


def test_questions_with_controls(serve, tmp_path, monkeypatch):
    def reads_only_short_prompts(request):
        text = request.user.rpartition("Question:")[0].removeprefix("Read the text below")
        return text if request.tokens < 600 and "No text comes" not in text else "Geneva"

    result = run_niah(serve(reads_only_short_prompts), tmp_path, example("cases.yaml", monkeypatch) | SHORT)
    assert result.statuses == {"ok": 6 * 4 + 6 * 2}
    lengths = result.summary["subsets"]["english"]["by_length"]
    assert [(length["context_length"], length["score"]) for length in lengths] == [
        (500, 1),
        (1000, pytest.approx(1 / 6)),
    ]
    longest = insights_of(result, "cases")["outcomes"][-1]
    assert (longest["lost"], longest["knew_anyway"], longest["never_could"]) == (10, 2, 0)


def test_multiple_choice(serve, tmp_path, monkeypatch):
    def knows_the_rota(request):
        choice = re.search(r"^([A-C])\) (?:Isa|Emil)$", request.user, re.MULTILINE)
        return f"Hmm.\n**ANSWER：{choice[1]}**" if choice else "ANSWER: In the garage"

    result = run_niah(serve(knows_the_rota), tmp_path, example("multiple_choice.yaml", monkeypatch) | SHORT)
    found = insights_of(result, "cases")
    assert found["chance"] == pytest.approx(1 / 3)
    assert {group["group"]: group["score"] for group in found["by_group"]} == {"rota": 1, "whereabouts": 0}


def test_inline_documents_are_skipped_whole_and_rebuilt(serve, tmp_path, capsysbinary, monkeypatch):
    records = [
        {"Question": f"Code {n}?", "Context": f"Code {n} is k{n}z. " + "So. " * 9, "Answer": f"k{n}z"} for n in range(5)
    ]
    records[0]["Context"] += "It goes on and on. " * 110
    settings = {**SHORT, "task": "cases", "task_args": {"records": records, "haystack": "records"}}
    server = serve(
        lambda request: f"k{re.findall(r'Code (.)[?]', request.user)[-1]}z" if not request.is_probe else "OK"
    )
    result = run_niah(server, tmp_path, settings)
    skipped = {(row["item"], row["context_length"]) for row in result.rows if row["status"] == "skipped"}
    assert skipped == {(0, 500)}
    assert result.summary["subsets"]["english"]["score"] == 1
    assert_rebuilt(result, server, capsysbinary, monkeypatch)


def test_a_record_with_no_answer_goes_to_the_judge(serve, tmp_path):
    settings = {
        **SHORT,
        "task": "cases",
        "task_args": {"records": {"Question": "Topics?", "Context": "We spoke of owls."}},
    }
    model = serve(lambda request: "Owls.")
    judge = serve(fair_until(model, "8"))
    with pytest.raises(InputError, match="record 1: no answer"):
        run_niah(model, tmp_path / "refused", settings)
    assert not model.requests
    result = run_niah(model, tmp_path / "judged", settings, judge=judged_by(judge))
    assert {(row["scorer"], row["score"]) for row in result.rows} == {("judge", 0.8)}
    assert all("We spoke of owls." in request.user for request in judge.requests if "Topics?" in request.user)


def test_many_shot(serve, tmp_path, capsysbinary, monkeypatch):
    settings = example("many_shot.yaml", monkeypatch) | {"document_depth_percents": None}
    settings["context_lengths"] += [9000]
    server = serve(lambda request: "OK" if request.is_probe else nearest_neighbour(request.user))
    result = run_niah(server, tmp_path, settings)
    assert result.statuses == {"ok": 90, "skipped": 30}
    found = insights_of(result, "many_shot")
    assert [length["context_length"] for length in found["by_length"]] == [200, 400, 600]
    assert found["by_length"][0]["shots"] < found["by_length"][-1]["shots"]
    assert found["retrieval_load"]["queries"] == 10
    assert_rebuilt(result, server, capsysbinary, monkeypatch)
