"""`run --baseline`, and the commands that an inconclusive comparison prints, against simulated servers."""

import json
import shlex
from pathlib import Path

import pytest

from evalscope_niah.cli.main import main
from tests.support.runs import Result, run_niah, saved_config
from tests.support.server import error, finds_the_needle

GRID = ["--subsets", "english", "--haystack", "generated", "--tokenizer", "estimate", "--max-tokens", "64"]


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def reaching(tokens):
    return lambda request: finds_the_needle(request) if request.tokens <= tokens else "No idea."


def run(server, folder, *flags):
    return main(["run", "--model", "m", "--api-url", server.url, "--work-dir", folder, *flags])


def texts(server):
    return sorted(request.user for request in server.prompts)


def as_json(capsys, *words):
    capsys.readouterr()
    main([*words, "--json"])
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize("search", ["grid", "bisect", "settle"])
def test_it_sends_just_the_baselines_prompts_with_no_other_setting(search, serve, capsys):
    old, new = serve(reaching(3000)), serve(reaching(3000))
    assert (
        run(
            old,
            "old",
            *GRID,
            "--lengths",
            "1k,2k,3k,4k,6k,8k",
            "--search",
            search,
            "--needle",
            "The best thing to do in San Francisco is to row.",
        )
        == 0
    )
    code = run(new, "new", "--baseline", "old")
    assert texts(new) == texts(old)
    assert {request.body["max_tokens"] for request in new.prompts} == {64}
    checked = as_json(capsys, "check", "new", "--baseline", "old")
    assert (code, checked["kept"]["share"]) == (int(not checked["passed"]), 1)
    assert checked["outcome"] == ("no_worse" if len(old.prompts) >= 54 else "inconclusive")
    lengths = [Result(Path(name)).summary["subsets"]["english"]["effective_length"] for name in ("old", "new")]
    assert lengths[0] == lengths[1]


def test_it_stops_once_surely_worse_and_a_resume_sends_the_rest(serve, capsys):
    assert run(serve(), "old", *GRID, "--lengths", "1k,2k,4k", "--seeds", "0,1,2,3,4") == 0
    broken = serve(reaching(1000))
    capsys.readouterr()
    assert run(broken, "new", "--baseline", "old", "--junit", "gate.xml") == 1
    said = capsys.readouterr().out
    assert "Worse: the score collapsed" in said
    assert "stopped early on purpose" in said
    assert len(broken.prompts) < 50
    assert "<failure" in Path("gate.xml").read_text()
    assert main(["check", "new", "--min-score", "0.01"]) == 1
    assert run(broken, "new", "--baseline", "old", "--use-cache", "new") == 1
    assert len(broken.prompts) == 150


def test_the_baselines_folder_may_take_the_run_too_and_a_run_with_no_score_still_gets_its_gate(serve):
    run(serve(), "outputs", *GRID, "--lengths", "1k", "--depths", "3")
    failing = serve(lambda request: "OK" if request.is_probe else error(400, "Odd."))
    assert run(failing, "outputs", "--baseline", "outputs", "--junit", "gate.xml") == 1
    assert "nothing was scored" in Path("gate.xml").read_text()


def test_a_rise_is_better_and_passes(serve, capsys):
    run(serve(reaching(0)), "old", *GRID, "--lengths", "1k,2k")
    assert run(serve(), "new", "--baseline", "old") == 0
    assert "Better: the mean score rose to 1.000 against 0.000" in capsys.readouterr().out
    assert main(["compare", "old", "new", "--strict"]) == 0


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (["--baseline", "nowhere"], "nowhere does not exist"),
        (["--baseline", "old", "--needle", "The code is 4471.", "--question", "Which code?"], "needles"),
        (["--baseline", "old", "--task", "uuid"], "needle"),
        (["--junit", "gate.xml"], "needs --baseline"),
    ],
)
def test_what_would_not_pair_is_refused_before_any_request(flags, named, serve, capsys):
    run(serve(), "old", *GRID, "--lengths", "1k", "--depths", "2")
    server = serve()
    assert run(server, "new", *flags) == 2
    assert (named in capsys.readouterr().err, server.requests) == (True, [])


def test_a_bare_cells_file_serves_beside_a_config_and_gives_no_leave_to_run_code(serve, tmp_path):
    old, new = serve(), serve()
    cells = (
        run_niah(
            old, tmp_path / "old", {"task": "multi_key", "shared_haystack": True, "trust_remote_code": True}
        ).reports
        / "needle_haystack_cells.jsonl"
    )
    cells.rename("baseline.jsonl")
    config = saved_config(new, tmp_path, {"context_lengths": [5000]})
    assert main(["run", config, "--baseline", "baseline.jsonl", "--no-strict"]) == 0
    assert texts(new) == texts(old)
    assert not Result(tmp_path / "out").summary["settings"]["trust_remote_code"]


@pytest.mark.parametrize(
    ("old", "new", "steps"),
    [
        ([], [], 2),
        ([], ["--baseline", "old"], 2),
        (["--seeds", "0,1,2"], ["--search", "bisect"], 1),
        (["--search", "bisect"], ["--search", "settle"], 2),
        (["--seeds", "0,1,2"], ["--seeds", "0,1,2", "--max-minutes", "1e-9"], None),
    ],
    ids=["grids", "a replay", "a grid and a search", "searches", "stopped"],
)
def test_the_printed_commands_work_and_decide(old, new, steps, serve, capsys):
    for folder, flags in (("old", old), ("new", new)):
        run(serve(), folder, *GRID, "--lengths", "1k,2k", *flags)
    first = as_json(capsys, "check", "new", "--baseline", "old")
    main(["compare", "old", "new"])
    printed = [line.strip() for line in capsys.readouterr().out.splitlines() if line.startswith("  evalscope-niah")]
    assert (first["outcome"], first["commands"], len(printed)) == ("inconclusive", printed, steps or 1)
    for line in printed:
        assert main([*shlex.split(line)[1:], *([] if steps else ["--max-minutes", "5"])]) == 0
    assert main(["check", "new", "--baseline", "old"]) == 0


@pytest.mark.parametrize(
    "flags", [["--lengths", "1k"], ["--lengths", "1k,2k", "--limit", "6"]], ids=["lacking", "limit"]
)
def test_nothing_is_promised_where_seeds_cannot_help(flags, serve, capsys):
    run(serve(), "old", *GRID, "--lengths", "1k,2k")
    run(serve(), "new", *GRID, *flags)
    result = as_json(capsys, "check", "new", "--baseline", "old")
    assert (result["outcome"], result["more_seeds"], result["commands"]) == ("inconclusive", None, [])
    assert "seed" not in result["headline"]


def test_advice_names_a_flag_for_the_command_and_a_key_for_run_task(serve, tmp_path, capsys):
    server = serve(lambda request: error(500, "Odd.") if request.tokens > 1500 else finds_the_needle(request))
    run_niah(server, tmp_path / "script")
    by_script = capsys.readouterr().out
    main(["run", saved_config(server, tmp_path)])
    assert ("Resume with use_cache" in by_script, "--" in by_script) == (True, False)
    assert "Resume with --use-cache" in capsys.readouterr().out
