"""`report`, `compare` and `check` on EvalScope's runs of other benchmarks, and on tables of results."""

import json
from pathlib import Path

import pandas as pd
import pytest

from evalscope_niah.cli.main import main
from tests.support.other_benchmarks import number_of, run_benchmarks
from tests.support.server import completion, error


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*words):
        """Its exit code, and its JSON or else what it printed."""
        capsys.readouterr()
        code = main(list(map(str, words)))
        printed = capsys.readouterr()
        return code, json.loads(printed.out) if "--json" in words and code < 2 else printed.out + printed.err

    return run


def model(holds_to=10**9, counts=1.0, trouble=()):
    def reply(request):
        number = number_of(request)
        if number in trouble:
            return trouble[number]
        right = f"xq poem {number}" if "prefix" in request.messages[-1]["content"] else "ANSWER: B"
        tokens = (5000, 10_000, 20_000)[number % 3]
        return completion(right if tokens <= holds_to else "ANSWER: C", int(tokens * counts))

    return reply


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def hosts_mean(folder, name):
    return json.loads((folder / "reports" / "m" / f"{name}.json").read_text("utf-8"))["metrics"][0]["score"]


def test_a_run_of_two_benchmarks(command, serve, tmp_path):
    trouble = {3: completion("xq", 5000, "length"), 4: error(400, "maximum context length is 9"), 6: error(400, "Boom")}
    server = serve(model(holds_to=10_000, trouble=trouble))
    folder = run_benchmarks(server, tmp_path / "run", ["openai_mrcr", "longbench_v2"], ignore_errors=True)
    before = files_in(folder)
    code, said = command("report", folder)
    assert (code, "longbench_v2, openai_mrcr" in said) == (2, True)

    for name, tasks in {"openai_mrcr": {"2_needles", "4_needles"}, "longbench_v2": {"short", "medium", "long"}}.items():
        summary = command("report", folder, "--benchmark", name, "--json")[1]
        mean, own = summary["benchmark"], summary["subsets"][name]
        assert mean["score"] == pytest.approx(hosts_mean(folder, name), abs=1e-4) == own["score"]
        assert (mean["samples"], mean["cut_off"], mean["failed"]) == (35, 1, 2)
        assert mean["score_without_them"] == pytest.approx(21 / 33)
        assert [at["context_length"] for at in own["by_length"]] == [8192, 16_384, 32_768]
        assert set(own["tasks"]) == tasks
    said = command("report", folder / "reports" / "m", "--benchmark", "openai_mrcr")[1]
    assert said.index("Without the 1 cut off and the 2 failed, the mean is 0.6364") < said.index("4_needles")
    assert "seed" not in said
    assert files_in(folder) == before


def test_runs_pair_by_id_though_their_tokenizers_put_a_sample_into_other_bins(command, serve, tmp_path):
    good = run_benchmarks(serve(model()), tmp_path / "good", ["longbench_v2"])
    bad = run_benchmarks(serve(model(holds_to=10_000, counts=0.8)), tmp_path / "bad", ["longbench_v2"])
    [compared] = command("compare", good, bad, "--json")[1]["comparisons"]
    assert (compared["outcome"], compared["overall"]["cells"], compared["findings"][0]["shortest"]) == (
        "worse",
        36,
        32_768,
    )
    assert command("check", bad, "--baseline", good)[0] == 1
    assert [command("check", run, "--min-score", 0.9)[0] for run in (good, bad)] == [0, 1]


def results(right_to=16_384, scale=1):
    lengths = (3000, 7000, 13_000, 30_000)
    rows = [(number, lengths[number % 4] + number) for number in range(120)]
    return pd.DataFrame({"index": number, "token_count": n, "score": scale * (n <= right_to)} for number, n in rows)


@pytest.mark.parametrize(
    "save",
    [
        lambda table, path: table.to_json(path, orient="records", lines=True),
        lambda table, path: table.assign(score=table.score * 100).to_csv(path, index=False, sep=";"),
        lambda table, path: table.assign(score=[f"{each:.0%}" for each in table.score]).to_csv(path, index=False),
        lambda table, path: table.assign(score=table.score > 0).to_parquet(path),
        lambda table, path: pd.concat([table[:3].assign(score=None), table, table[5:9]]).to_csv(path, index=False),
    ],
    ids=["JSON Lines", "in percent", "with a % sign", "true and false", "retried and repeated rows"],
)
def test_a_table(save, command):
    save(results(), "results.data")
    code, summary = command("report", "results.data", "--columns", "id=index,length=token_count,score=score", "--json")
    own = summary["subsets"]["results"]
    assert (code, summary["benchmark"]["score"], summary["statuses"]) == (0, 0.75, {"ok": 120})
    assert own["effective_length"]["tokens"] == 16_384


def test_a_gate_passes_no_length_that_only_a_bin_is_named_by(command):
    pd.DataFrame({"id": n, "length": (8210, 70_001)[n % 2], "score": 1} for n in range(90)).to_csv("a.csv", index=False)
    assert [
        at["context_length"] for at in command("report", "a.csv", "--json")[1]["subsets"]["results"]["by_length"]
    ] == [8192, 131_072]
    assert [command("check", "a.csv", "--min-effective-length", length)[0] for length in ("64k", "128k")] == [0, 1]


def test_rows_with_an_error_are_counted_and_fail_a_gate(command):
    table = results(right_to=10**9).assign(error=None, finish_reason="stop")
    table.loc[:11, ["score", "error"]] = None, "Timed out"
    table.loc[12:20, ["score", "finish_reason"]] = 0, "length"
    table.to_csv("a.csv", index=False)
    mean = command("report", "a.csv", "--json")[1]["benchmark"]
    assert mean == {**mean, "score": 99 / 108, "failed": 12, "cut_off": 9, "score_without_them": 1}
    assert command("check", "a.csv", "--min-score", 0.5)[0] == 1
    table.loc[:11, "token_count"] = None
    table.to_csv("a.csv", index=False)
    assert [command("check", "a.csv", "--max-unscored", share)[0] for share in (0.05, 0.2)] == [1, 0]


def test_a_column_gives_the_tasks_and_round_lengths_are_the_benchmarks_own_bins(command):
    rows = [(number, length, needles) for number in range(9) for length in ("8k", "24,000") for needles in (2, 8)]
    table = pd.DataFrame({"id": n, "length": length, "needles": k, "score": k == 2} for n, length, k in rows)
    table.to_excel("a.xlsx", index=False)
    own = command("report", "a.xlsx", "--columns", "task=needles", "-o", "out", "--json")[1]["subsets"]["results"]
    assert {name: task["score"] for name, task in own["tasks"].items()} == {"2": 1, "8": 0}
    assert [at["context_length"] for at in own["by_length"]] == [8000, 24_000]
    assert command("check", "out", "--task", "2", "--min-score", 1)[0] == 0


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        ("id,length,score\n1,5000,1\n1,5100,0\n", [], "'1' has two scores, in row 2 and row 3"),
        ("id,length,score\n1,5000,7\n", [], "scale is not clear"),
        ("id,length,score\n1,5000,1\nTotal,5000,57\n", [], "row 3: the score is 57"),
        ("id,length,score\n1,5000,good\n", [], "row 2, column 'score'"),
        ("id,length,score\n1,long,1\n", [], "'long' is no length"),
        ("id,length,score\n1,5000,\n", [], "no sample with both"),
        ("id,size,score\n1,5000,1\n", [], "no column for the length"),
        ("id,length,score\n1,5000,1\n", ["--columns", "lenght=length"], "'lenght' is no role"),
        ("id,length,score\n1,5000,1\n", ["--csv", "a.csv"], "would overwrite"),
    ],
)
def test_a_fault_in_a_table_is_named(content, flags, message, command):
    Path("a.csv").write_text(content)
    code, said = command("report", "a.csv", *flags)
    assert (code, message in said, Path("a.csv").read_text()) == (2, True, content), said


def test_the_ruler_suite_says_that_its_scores_are_not_rulers(command, serve):
    flags = ["--api-url", serve().url, "--haystack", "generated", "--tokenizer", "estimate", "--lengths", "600"]
    ran = command("run", "--model", "m", *flags, "--task", "ruler_single_1", "--limit", "1")[1]
    assert all("not RULER's" in said and "--benchmark" in said for said in (ran, command("tasks")[1]))
