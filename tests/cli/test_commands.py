"""`demo`, `run`, `plan`, `reconstruct` and `sweep`."""

import hashlib
import json
import os
import re
from pathlib import Path

import pytest

import evalscope_niah
from evalscope_niah.cli.main import build_parser, main
from evalscope_niah.core.spelling import FLAGS
from tests.support.runs import Result, command, niah_config, run_niah, saved_config
from tests.support.server import completion, finds_the_needle

OFFLINE = ["--haystack", "generated", "--tokenizer", "estimate"]
ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", os.environ.copy())


def test_the_simulated_demo_is_labelled_and_ends_with_its_heatmaps(tmp_path):
    done = command("demo", "--fake")
    assert done.returncode == 0, done.stderr
    assert all(Path(line).read_bytes().startswith(b"\x89PNG") for line in done.stdout.splitlines()[-2:])
    summary = Result(tmp_path).summary
    assert summary["simulated"]
    assert all(subset["effective_length"]["limited_by"] == "score" for subset in summary["subsets"].values())


def test_the_demo_takes_a_choice_of_subsets(tmp_path):
    assert main(["demo", "--fake", "--subsets", "chinese"]) == 0
    assert list(Result(tmp_path).summary["subsets"]) == ["chinese"]


def test_help_loads_nothing_heavy():
    loaded = command("--help", env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"})
    assert "reconstruct" in loaded.stdout
    assert not re.search(r"\| +(pydantic|numpy|evalscope|rich)$", loaded.stderr, re.MULTILINE)


def test_plan_foretells_run_and_keys_come_from_a_dot_env_file(serve, tmp_path, capsys):
    server = serve()
    (tmp_path / ".env").write_bytes(b"\xef\xbb\xbfEVALSCOPE_API_KEY=sk-from-the-file\r\n")
    options = ["--model", "simulated", "--api-url", server.url, "--lengths", "300,4k", "--depths", "3", *OFFLINE]
    options += ["--max-tokens", "50", "--price-input", "5", "--price-output", "25"]
    assert main(["plan", *options, "--json"]) == 0
    forecast = json.loads(capsys.readouterr().out)
    assert server.requests == []
    assert not (tmp_path / "outputs").exists()

    assert main(["run", *options]) == 0
    summary = Result(tmp_path).summary
    assert forecast["cells"] == len(server.prompts) == 12
    assert forecast["input_tokens"] == pytest.approx(summary["usage"]["input_tokens"], rel=0.01)
    assert forecast["cost_usd"]["low"] <= summary["cost_usd"] <= forecast["cost_usd"]["high"]
    assert {request.key for request in server.prompts} == {"sk-from-the-file"}
    assert not any(b"sk-from" in path.read_bytes() for path in (tmp_path / "outputs").rglob("*") if path.is_file())


def test_the_example_config_is_valid(capsys):
    os.environ.update(MODEL="served", API_URL="http://127.0.0.1:1/v1")
    assert main(["plan", str(ROOT / "examples/served_model.yaml"), "--tokenizer", "estimate"]) == 0
    assert re.search(r"cells +120; 20 more for the bases and controls\n", capsys.readouterr().out)


@pytest.mark.parametrize(
    ("config", "arguments", "message"),
    [
        (None, ["--lengths", "4k"], "model is required"),
        (None, ["missing.yaml"], "missing.yaml cannot be read"),
        ("model: m\napi_key: [sk-secret\n", [], "line 3: not valid YAML"),
        ("model: m\napi_key: sk-secret\napi_ur: x\n", [], "Did you mean 'api_url'"),
        ("model: ${NOT_SET_ANYWHERE}\n", [], "NOT_SET_ANYWHERE is not set"),
        ("model: m\ndataset_args: {needle_haystak: {}}", [], "Did you mean 'needle_haystack'"),
        ("model: m\ndataset_args: {extra_params: {}}", [], "belongs under dataset_args.needle_haystack"),
        ("model: m\n", ["--api-url", "localhost:8000/v1"], "should start with http://"),
        ("model: m\n", ["--max-tokens", "-5"], "max_tokens: -5 should be at least 1"),
        ("model: m\n", ["--set", "treshold=0.5"], "Did you mean 'threshold'"),
        ("model: m\n", ["--task", "uuid_chain", "--task-arg", "hopz=3"], "task_args: 'hopz'"),
    ],
)
def test_wrong_input_exits_with_2(config, arguments, message, tmp_path, capsys):
    if config:
        (tmp_path / "config.yaml").write_text(config)
    assert main(["plan", *["config.yaml"] * bool(config), *arguments]) == 2
    printed = capsys.readouterr().err
    assert message in printed.splitlines()[-1]
    assert "sk-secret" not in printed


def test_reconstruct_gives_the_bytes_that_were_sent(serve, tmp_path, capsysbinary):
    corpus, server = tmp_path / "corpus.txt", serve()
    corpus.write_text("".join(f"第{number}句话。Line {number}.\n" for number in range(900)), "utf-8")
    extra = {"haystack": str(corpus), "task": ["needle", "sum_above"], "seeds": 3, "shuffle_sentences": True}
    generation = {"max_tokens": 9, "temperature": 0.5, "extra_body": {"top_k": 3}}
    result = run_niah(server, tmp_path / "run", extra, generation_config=generation)
    capsysbinary.readouterr()

    def reconstruct(*arguments, code=0):
        assert main(["reconstruct", "run", *map(str, arguments)]) == code
        return capsysbinary.readouterr()[code // 2].decode()

    assert sorted(reconstruct("--row", row) for row in range(12 + 20)) == sorted(sent.user for sent in server.prompts)
    assert json.loads(reconstruct("--row", 4, "--request")) in [sent.body for sent in server.prompts]
    fifth = reconstruct("--length", "2k", "--depth", 50, "--task", "needle")
    assert fifth == reconstruct("--row", 4)
    assert "Choose one with --task" in reconstruct("--length", "2k", "--depth", 50, code=2)
    assert "from 0 to 31" in reconstruct("--row", 32, code=2)

    moved = corpus.rename(tmp_path / "moved.txt")
    assert "--corpus" in reconstruct("--row", 4, code=2)
    assert reconstruct("--row", 4, "--corpus", moved) == fifth
    corpus.write_text("Other text.")
    assert "has changed" in reconstruct("--row", 4, code=2)

    cells = result.reports / "needle_haystack_cells.jsonl"
    cells.write_bytes(cells.read_bytes().replace(b"sandwich", b"sausages"))
    assert "does not match prompt_sha256" in reconstruct("--row", 4, "--corpus", moved, code=2)


def test_commands_that_read_a_run_do_not_import_evalscope(serve, tmp_path):
    run_niah(serve(), tmp_path / "run")
    for arguments in (["reconstruct", "run", "--row", "0"], ["check", "run", "--min-score", "0.5"]):
        done = command(*arguments, env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"})
        assert done.returncode == 0
        assert not re.search(r"\| +(evalscope|tokenizers)$", done.stderr, re.MULTILINE)


def test_a_sweep_ranks_its_runs_and_resumes(serve, tmp_path, capsys):
    def model(request):
        return completion(finds_the_needle(request) if request.body["temperature"] < 0.5 else "No.", request.tokens)

    server = serve(model)
    config = niah_config(server, tmp_path / "sweep", {"document_depth_percents": None, "price_input": 1})
    (tmp_path / "config.json").write_text(json.dumps(config))
    assert main(["sweep", "config.json", "--param", "temperature=0.9,0.1", "--json"]) == 0
    printed = capsys.readouterr()
    result = json.loads(printed.out)
    assert "2 runs, 40 cells" in printed.err
    assert (result["params"], result["score"], result["clear_lead"]) == ({"temperature": 0.1}, 1, True)
    assert [run["score"] for run in result["runs"]] == [1, 0]
    assert len({request.user for request in server.prompts}) == 20

    assert [Path(run["folder"]).name for run in result["runs"]] == ["temperature=0.1", "temperature=0.9"]
    assert main(["compare", "sweep", "--json"]) == 0
    assert [row["run"] for row in json.loads(capsys.readouterr().out)["table"]] == [
        "temperature=0.1",
        "temperature=0.9",
    ]

    best = evalscope_niah.sweep({**config, "use_cache": str(tmp_path / "sweep")}, {"temperature": [0.9, 0.1, 0.2]})
    assert len(server.prompts) == 60
    assert (best.score, best.clear_lead) == (1, False)
    assert Result(best.folder).statuses == {"ok": 20}
    assert main(["sweep", "config.json", "--param", "temprature=1"]) == 2
    assert "Did you mean 'temperature'" in capsys.readouterr().err


def test_a_sweep_over_templates_that_begin_alike_ends_with_the_table_and_resumes(serve, tmp_path, capsys):
    server, opening = serve(), "Read the text below with great care, and then answer. "
    templates = [opening + "{context} {question}", opening + "{question} {context}"]
    words = ["sweep", saved_config(server, tmp_path), *(f"--param=prompt_template={text}" for text in templates)]
    assert main(words) == 0
    assert "holds to (range)" in capsys.readouterr().out
    assert main([*words[:2], *words[:1:-1], "--use-cache", "out"]) == main(["compare", "out"]) == 0
    assert len(server.prompts) == 12


def test_a_stored_sweep_whose_folders_are_digests_resumes(serve, tmp_path):
    server = serve()
    folder = tmp_path / "out" / hashlib.sha256(b'{"temperature": 0.1}').hexdigest()[:10]
    generation = {"max_tokens": 64, "temperature": 0.1}
    run_niah(server, folder, generation_config=generation)
    best = evalscope_niah.sweep(niah_config(server, tmp_path, use_cache="out"), {"temperature": [0.1]})
    assert (best.folder.name, len(server.prompts)) == (folder.name, 6)


def test_every_flag_that_advice_names_is_one_of_run(capsys):
    with pytest.raises(SystemExit):
        main(["run", "--help"])
    assert set(FLAGS.values()) <= set(re.findall(r"--[\w-]+", capsys.readouterr().out))


def test_a_moved_run_still_finds_its_inline_records(serve, tmp_path, capsysbinary):
    records = [{"Context": f"Locker {number} is blue.", "Question": "Colour?", "Answer": "blue"} for number in range(3)]
    server, task_args = serve(), {"records": records, "haystack": "records", "controls": False}
    run_niah(server, tmp_path / "run", {"task": "cases", "task_args": task_args}, limit=1)
    (tmp_path / "run").rename(tmp_path / "moved")
    capsysbinary.readouterr()
    assert main(["reconstruct", "moved", "--row", "0"]) == 0
    assert capsysbinary.readouterr().out.decode() == server.requests[0].user


def test_every_flag_has_a_line_of_help():
    [commands] = build_parser()._subparsers._group_actions
    assert not [(name, flag.dest) for name, own in commands.choices.items() for flag in own._actions if not flag.help]
