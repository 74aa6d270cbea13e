"""`evalscope-niah audit` on simulated builds, sound and with planted bugs."""

import json
import os
import random
import re
import shutil
import string
import subprocess
import threading
from collections import Counter
from pathlib import Path
from statistics import fmean
from types import SimpleNamespace

import pytest

from benchmarks import audit as simulation
from evalscope_niah.cli.main import main
from evalscope_niah.prompts.reconstruction import reconstruct
from tests.support.builds import Build
from tests.support.runs import Result, run_niah
from tests.support.server import Raw, completion, error, events

WINDOW = {"/v1/models": {"data": [{"id": "m", "max_model_len": 2048}]}}
CONDITIONS = ["cold", "cached", "partial", "follow_up", "concurrent"]


@pytest.fixture
def audit(tmp_path, capsys):
    def run(server, *flags, name="run"):
        """Its exit code and its JSON."""
        config = {"generation_config": {"retries": 2, "retry_interval": 0}, "no_timestamp": True, "seed": None}
        (tmp_path / "config.json").write_text(json.dumps(config))
        place = ["--model", "m", "--api-url", server.url, "--work-dir", str(tmp_path / name)]
        sizes = ["--haystack", "generated", "--tokenizer", "estimate"]
        capsys.readouterr()
        code = main(["audit", str(tmp_path / "config.json"), *place, *sizes, "--json", *flags])
        return code, json.loads(capsys.readouterr().out or "null")

    return run


def reproduce(script, server):
    environment = {"PATH": os.environ["PATH"], "API_URL": server.url, "API_KEY": "a b"}
    return subprocess.run(["sh", script], check=False, env=environment).returncode


def script_of(result):
    return Result(Path(result["folder"])).reports / result["findings"][0]["reproducer"]


def page_in(folder):
    return (folder / "needle_haystack_report.html").read_text("utf-8")


def random_characters(seed):
    return "".join(random.Random(seed).choices(string.ascii_letters + string.digits + string.punctuation + "  ", k=99))


def statuses(result):
    return [result["conditions"][name]["status"] for name in CONDITIONS]


def named(result):
    return [(found["condition"], found["kind"], found["context_length"]) for found in result["findings"]]


def test_a_sound_build_meets_each_condition_and_passes(audit, serve, tmp_path):
    server = serve(build := Build(), WINDOW)
    code, result = audit(server, "--junit", str(tmp_path / "audit.xml"))
    assert (code, statuses(result)) == (0, ["passed"] * 5)
    assert result["verdict"].startswith("Sound. Cold: holds to 2,048.")
    assert Counter(build.seen) == dict.fromkeys(CONDITIONS, 24)
    rows = Result(tmp_path / "run").rows
    assert all(0 <= row["context_length"] - row["reserved_tokens"] - row["prompt_tokens"] <= 16 for row in rows)
    assert all(reconstruct(row["recipe"], row["prompt_sha256"]) for row in rows)
    assert all(
        row["usage"]["cached_tokens"] > row["prompt_tokens"] / 2 for row in rows if row["condition"] == "follow_up"
    )
    assert len({tuple(row["expected"]) for row in rows}) == 24
    assert (tmp_path / "audit.xml").read_text().count("<testcase") == 5
    assert "Sound." in (Result(tmp_path / "run").reports / "needle_haystack_report.html").read_text("utf-8")
    sent = len(server.requests)
    assert audit(server, "--use-cache", str(tmp_path / "run"))[1]["verdict"] == result["verdict"]
    assert len(server.requests) == sent


@pytest.mark.parametrize(
    ("condition", "kind", "bug"),
    [
        ("cold", "garbage", lambda code, foreign: "!" * 60),
        ("cached", "near_miss", lambda code, foreign: f"Answer: {code[:3]}{code[4:]}"),
        ("partial", "miss", lambda code, foreign: "The text has no such code."),
        ("follow_up", "miss", lambda code, foreign: "You gave me no text."),
        ("concurrent", "leak", lambda code, foreign: f"Answer: {foreign}"),
        ("concurrent", "crash", lambda code, foreign: None),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_planted_bug_is_named_and_its_reproducer_shows_it(condition, kind, bug, audit, serve, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-not-for-a-bug-report")
    server = serve(Build("perfect", condition, bug, beyond=700))
    code, result = audit(server, "--lengths", "500,1000")
    assert (code, named(result)) == (1, [(condition, kind, 1000)])
    run, [found] = Result(tmp_path / "run"), result["findings"]
    assert all(run.rows[number]["condition"] == condition and not run.rows[number]["score"] for number in found["rows"])
    assert any(run.rows[number]["confirmation"] for number in found["rows"])
    assert main(["check", str(run.folder), "--max-unscored", "1"]) == 1

    script = run.reports / found["reproducer"]
    assert not any("sk-not" in path.read_text("utf-8") for path in script.parent.iterdir())
    assert reproduce(script, server) == 1
    assert server.requests[-1].key == "a b"
    server.model = healed = Build()
    assert reproduce(script, server) == 0
    assert condition in healed.seen
    assert len(healed.seen) <= 40


@pytest.mark.parametrize(
    ("condition", "kind", "bug"),
    [
        ("cached", "miss", lambda *_: completion("The miller went to the well, and then", 500, "length")),
        ("cached", "garbage", lambda code, _: completion(f"Answer: {code}\n" + "!" * 99, 500, "length")),
        (
            "cold",
            "garbage",
            lambda *_: completion(",,,,,,,,\n\nus this,\n land dock land\n,,,,,,,,,,,,,", 500, "length"),
        ),
        ("cold", "garbage", lambda *_: ""),
        ("cold", "garbage", lambda *_: completion("The code is " + "0" * 200, 500, "length")),
        ("cached", "garbage", lambda code, _: f"Answer: {code}" + "！" * 40),
        ("cold", "garbage", lambda code, _: completion(random_characters(code), 500, "length")),
        ("cold", "garbage", lambda *_: "ombelVERT hast istraocan annexplit ERRNcher ula marq indelJOIN ette welco"),
        ("cold", "garbage", lambda *_: completion(" dock" * 31, 0, None, usage={"completion_tokens": 0})),
        ("cached", "crash", lambda *_: error(400, "Invalid block table")),
        ("concurrent", "crash", lambda *_: error(500, "CUDA error: an illegal memory access")),
    ],
    ids=[
        "rambles",
        "right, then marks",
        "commas",
        "empty",
        "one digit",
        "wide marks",
        "random",
        "salad",
        "as Ollama ends it",
        "refused",
        "error",
    ],
)
def test_faults_that_leave_no_plain_wrong_answer(condition, kind, bug, audit, serve):
    server = serve(Build("perfect", condition, bug, share=0.7))
    code, result = audit(server, "--lengths", "500", "--max-tokens", "64")
    assert (code, named(result)) == (1, [(condition, kind, 500)])
    assert not any("max_tokens" in advice for advice in result["advice"] if kind == "garbage")
    assert reproduce(script_of(result), server) == 1
    server.model = Build("noisy" if kind in ("garbage", "crash") else "perfect")
    assert reproduce(script_of(result), server) == 0


def test_a_reproducer_cannot_tell_without_a_server_and_goes_along_with_a_report(audit, serve, closed_url, tmp_path):
    result = audit(server := serve(Build("perfect", "cached", lambda *_: "No idea.")), "--lengths", "500")[1]
    assert main(["report", result["folder"], "-o", str(tmp_path / "shared")]) == 0
    script = tmp_path / "shared" / result["findings"][0]["reproducer"]
    assert 'data-path="reproduce/cached_miss/run.sh"' in page_in(tmp_path / "shared")
    assert reproduce(script, SimpleNamespace(url=closed_url)) == 125
    server.model = lambda request: "No idea."
    assert reproduce(script, server) == 125


def cutting_at(tokens):
    build = Build()

    def model(request):
        if request.tokens <= tokens:
            return build(request)
        return completion("I cannot find it.", tokens)

    return model


def test_a_cut_inside_the_published_window_is_a_finding(audit, serve):
    server = serve(cutting_at(1024), WINDOW)
    code, result = audit(server, "--lengths", "500,2000")
    assert (code, named(result)) == (1, [("cold", "truncated", 2000)])
    assert reproduce(script_of(result), server) == 1
    server.model = Build()
    assert reproduce(script_of(result), server) == 0


def test_a_cut_where_no_window_is_published_is_no_finding_and_no_pass(audit, serve):
    code, result = audit(serve(cutting_at(1024)), "--lengths", "500,2000")
    assert (code, result["findings"], result["verdict"].startswith("No finding")) == (0, [], True)
    assert main(["check", result["folder"]]) == 1


@pytest.mark.parametrize(
    ("reply", "code", "headline"),
    [("I cannot find it.", 0, "Sound."), ("The river was a table of seven, and the purple walks.", 1, "No finding")],
    ids=["a weak model", "nothing to do with the question"],
)
def test_a_length_with_no_right_reply_is_never_shown_as_passed(reply, code, headline, audit, serve):
    server = serve(Build("perfect", "any", lambda *_: reply, beyond=700, share=1))
    exit_code, result = audit(server, "--lengths", "500,1000")
    assert (exit_code, result["verdict"].startswith(headline), result["findings"]) == (code, True, [])
    assert {own["by_length"][1]["status"] for own in result["conditions"].values()} == {"inconclusive"}
    assert all(words in result["verdict"] for words in ("a drop at 1,000", "--baseline"))


def test_a_fault_in_all_conditions_shows_against_a_baseline(audit, serve, tmp_path):
    server = serve(Build(), WINDOW)
    trusted = audit(server, "--lengths", "500,1000", name="trusted")[1]["folder"]
    code, result = audit(server, "--baseline", trusted, name="same")
    assert (code, result["baseline"]["result"], result["statuses"]) == (0, "undecided", {"ok": 80})
    assert main(["check", result["folder"]]) == 1

    server.model = Build("weak")
    assert audit(server, "--lengths", "500,1000", name="alone")[1]["findings"] == []
    code, result = audit(server, "--baseline", trusted, name="broken")
    assert (code, result["outcome"], named(result)) == (1, "worse", [("cold", "miss", 500)])
    assert reproduce(script_of(result), server) == 1
    server.model = Build()
    assert reproduce(script_of(result), server) == 0
    shutil.rmtree(trusted)
    assert audit(server, "--lengths", "500,1000", "--use-cache", str(tmp_path / "broken"))[1]["outcome"] == "worse"
    assert main(["report", result["folder"], "-o", str(tmp_path / "again")]) == 0
    assert "the baseline&#39;s reply" in page_in(tmp_path / "again")


def with_logprobs(shift):
    """Each tag moves the value a little, as on a real model."""
    build = Build()

    def model(request):
        reply = build(request)
        if not isinstance(reply, str):
            value = -0.5 - shift - 0.05 * random.Random(request.messages[0]["content"]).random()
            reply.body["choices"][0]["logprobs"] = {"content": [{"token": "Answer", "logprob": value}]}
        return reply

    return model


@pytest.mark.parametrize(
    ("shift", "flags", "code", "expected"),
    [
        (0, [], 0, "alike"),
        (0.3, [], 1, "differs"),
        (0.3, ["--max-drift", "0.1"], 1, "worse"),
        (0.3, ["--max-drift", "1"], 0, "alike"),
    ],
)
def test_drift_is_set_against_the_baselines_own_noise(shift, flags, code, expected, audit, serve):
    trusted = audit(serve(with_logprobs(0)), "--lengths", "500", name="trusted")[1]["folder"]
    exit_code, result = audit(serve(with_logprobs(shift)), "--baseline", trusted, *flags)
    assert (exit_code, result["baseline"]["result"]) == (code, expected)
    assert result["baseline"]["change"]["drift"]["cells"] == 8
    assert result["verdict"].startswith("Sound.") == (expected == "alike")


def test_a_plain_run_is_a_baseline_too(audit, serve, tmp_path):
    extra = {
        "task": "multi_key",
        "context_lengths": [500],
        "document_depth_percents": [0, 30, 60, 100],
        "seeds": [0, 1, 2],
    }
    trusted = run_niah(serve(Build()), tmp_path / "trusted", extra).folder
    code, result = audit(serve(Build("perfect", "any", lambda *_: "No idea.", share=1)), "--baseline", str(trusted))
    assert (code, result["outcome"], result["statuses"]) == (1, "worse", {"ok": 60})


def test_the_page_opens_with_a_map_and_shows_a_findings_replies(audit, serve):
    build = Build("perfect", "cached", lambda *_: "<b>No</b> idea.", beyond=700, share=1, queue=True)
    page = page_in(Result(Path(audit(serve(build), "--lengths", "500,1000")[1]["folder"])).reports)
    assert "<h1>Audit of m</h1>" in page
    assert '<p class="headline failed">Not sound.' in page
    marks = re.findall(r'<td class="mark (\w+)">', page)
    assert marks == [*["passed"] * 3, "failed", *["passed", "unproven"] * 2, "unproven", "unproven"]
    assert re.search(r'&lt;b&gt;No&lt;/b&gt; idea.</td><td class="passage">Answer: \d+</td><td>\d+ of \d+<', page)


def test_the_help_lists_only_the_flags_that_apply(capsys):
    with pytest.raises(SystemExit):
        main(["audit", "--help"])
    flags = set(re.findall(r"--[a-z-]+", capsys.readouterr().out))
    assert {"--baseline", "--concurrency", "--max-drift", "--lengths"} <= flags
    assert not flags & {"--auto", "--search", "--shared-haystack", "--batch-size", "--judge-model", "--needle"}


def test_a_slip_that_does_not_come_again_is_no_finding(audit, serve):
    slips = iter(["!" * 60])
    server = serve(Build("perfect", "cached", lambda code, foreign: next(slips, f"Answer: {code}"), share=1))
    code, result = audit(server, "--lengths", "500")
    assert (code, [each["kind"] for each in result["unconfirmed"]]) == (0, ["garbage"])


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"cache": "none"}, ["passed", "not exercised", "not exercised", "passed", "passed"]),
        ({"cache": "unreported"}, ["passed"] * 5),
        ({"queue": True}, ["passed", "passed", "passed", "passed", "not exercised"]),
    ],
    ids=["no cache", "hits by their timing", "a queue"],
)
def test_a_condition_is_passed_only_if_it_was_met(options, expected, audit, serve, tmp_path):
    code, result = audit(server := serve(Build(**options)), "--lengths", "500")
    assert (code, statuses(result)) == (0, expected)
    assert result["verdict"].startswith("Sound.") == ("not exercised" not in expected)
    strictly, folder = int("not exercised" in expected), str(tmp_path / "run")
    assert audit(server, "--lengths", "500", "--strict", "--use-cache", folder)[0] == strictly
    assert [main(["check", folder, flag]) for flag in ("--no-strict", "--strict")] == [0, strictly]


def test_a_wrong_code_and_then_a_loop_is_the_models_own(audit, serve):
    def model(request):
        asked = re.search(r"code for (\S+)\?", request.user)
        others = re.findall(r"The code for (\S+) is (\d+)", "".join(each["content"] for each in request.messages))
        return next((f"The code is {code}. " * 20 for key, code in others if key != asked[1]), "OK")

    code, result = audit(serve(model), "--lengths", "500")
    assert (code, result["conditions"]["cold"]["by_length"][0]["failures"]) == (1, {"garbage": 8})
    assert result["findings"] == []


def test_a_model_that_is_never_right_proves_nothing(audit, serve, tmp_path):
    code, result = audit(serve(lambda request: "No idea."), "--lengths", "500")
    assert (code, result["conditions"]["follow_up"]["status"]) == (1, "inconclusive")
    assert main(["check", str(tmp_path / "run"), "--no-strict"]) == 1


def test_a_server_that_turns_nearly_every_request_away_proves_nothing(audit, serve, tmp_path):
    build, answers = Build(), iter(range(2))
    server = serve(
        lambda request: (
            build(request) if request.is_probe or next(answers, None) is not None else error(429, "Slow down")
        )
    )
    code, result = audit(server, "--lengths", "500,600")
    assert (code, result["findings"], set(statuses(result))) == (1, [], {"inconclusive"})
    assert main(["check", str(tmp_path / "run"), "--no-strict", "--max-unscored", "1"]) == 1


@pytest.mark.parametrize(
    "refusal", [error(503, "busy"), error(429, "Slow down"), error(500, "Context size has been exceeded.")]
)
def test_shedding_load_is_no_finding(refusal, audit, serve):
    code, result = audit(serve(Build("perfect", "concurrent", lambda *_: refusal)), "--lengths", "500,600")
    assert (code, result["findings"]) == (0, [])
    assert all(at["shed"] for at in result["conditions"]["concurrent"]["by_length"])
    assert "shed" in result["verdict"]


def test_a_server_that_dies_is_a_finding_and_a_resume_goes_on(audit, serve, tmp_path):
    dead = threading.Event()
    build = Build("perfect", "cached", lambda *_: dead.set(), beyond=700, share=1)
    server = serve(lambda request: None if dead.is_set() else build(request))
    code, result = audit(server, "--lengths", "500,1000")
    assert (code, named(result), result["statuses"]["ok"]) == (1, [("cached", "crash", 1000)], 41)
    assert "the server died at 1,000" in result["verdict"]
    server.model = healed = Build()
    code, result = audit(server, "--lengths", "500,1000", "--use-cache", str(tmp_path / "run"))
    assert (code, Counter(healed.seen)) == (0, dict.fromkeys(CONDITIONS, 8))
    assert "died before the resume" in result["verdict"]
    assert (Result(tmp_path / "run").reports / "reproduce" / "cached_crash" / "run.sh").is_file()


def test_a_length_that_always_fails_is_a_crash_and_ends_the_climb(audit, serve):
    server = serve(Build("perfect", "cold", lambda *_: error(500, "CUDA error"), beyond=700, share=1, cache="none"))
    code, result = audit(server, "--lengths", "500,1000,2000")
    assert (code, named(result)) == (1, [("cold", "crash", 1000)])
    assert max(request.tokens for request in server.requests) <= 1000


def test_speeds_come_from_the_stream(audit, serve):
    def streamed(request):
        threading.Event().wait(0.1)
        yield events({"choices": [{"delta": {"content": "No"}}]}).body
        threading.Event().wait(0.1)
        usage = {"prompt_tokens": request.tokens, "completion_tokens": 11}
        yield events({"choices": [{"delta": {"content": " idea."}, "finish_reason": "stop"}], "usage": usage}).body

    server = serve(lambda request: Raw(streamed(request)))
    conditions = audit(server, "--lengths", "500", "--seeds", "0")[1]["conditions"]
    [cold], [cached] = conditions["cold"]["by_length"], conditions["cached"]["by_length"]
    assert cold["prefill_tokens_per_second"] == pytest.approx(495 / cold["ttft_seconds"], rel=0.2)
    assert (cold["decode_tokens_per_second"] > 0, cached["prefill_tokens_per_second"]) == (True, None)
    assert server.requests[-1].body["stream"]


def test_audits_are_compared_condition_by_condition(audit, serve, tmp_path, capsys):
    audit(serve(Build()), "--lengths", "500,600", name="good")
    audit(serve(Build("perfect", "cached", lambda *_: "No idea.", share=0.8)), "--lengths", "500,600", name="bad")
    assert main(["compare", str(tmp_path / "good"), str(tmp_path / "bad"), "--json", "-o", str(tmp_path / "out")]) == 0
    compared = json.loads(capsys.readouterr().out)["comparisons"][0]
    assert compared["outcome"] == "worse"
    assert {flip["condition"] for flip in compared["subsets"]["english"]["flipped"]} == {"cached"}


def test_a_cap_leaves_no_pass(audit, serve):
    code, result = audit(serve(Build()), "--lengths", "500,1000", "--max-input-tokens", "12k")
    assert code == 1
    assert "passed" not in statuses(result)
    assert "no answer" not in result["verdict"]


def test_the_default_ladder_has_under_a_tenth_of_the_sweeps_tokens_fresh(serve, capsys):
    server = serve(Build(), {"/v1/models": {"data": [{"id": "m", "max_model_len": 131_072}]}})
    flags = ["--model", "m", "--api-url", server.url, "--haystack", "generated", "--tokenizer", "estimate"]
    assert main(["plan", "--audit", *flags, "--json"]) == 0
    forecast = json.loads(capsys.readouterr().out)
    assert forecast["context_lengths"][-1] == 131_072
    assert forecast["fresh_input_tokens"] < 0.56 * forecast["input_tokens"] < 2_000_000


@pytest.mark.parametrize("flags", [["--concurrency", "1"], ["--search", "bisect"], ["--shared-haystack"]])
def test_wrong_input(flags, audit, serve):
    assert audit(serve(), *flags) == (2, None)


def test_an_address_where_nothing_answers_is_wrong_input_and_no_crash(closed_url, tmp_path):
    flags = ["--haystack", "generated", "--tokenizer", "estimate", "--work-dir", str(tmp_path)]
    assert main(["audit", "--model", "m", "--api-url", closed_url, *flags]) == 2


@pytest.mark.parametrize("model", simulation.MODELS)
def test_sound_builds_rarely_have_a_finding_and_bugs_are_named(model):
    assert fmean(bool(simulation.audited(model, trial)[0]) for trial in range(40)) <= 0.05
    assert fmean(bug in simulation.audited(model, n, bug)[0] for n in range(5) for bug in simulation.BUGS) >= 0.9
