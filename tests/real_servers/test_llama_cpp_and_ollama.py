"""The command, with no tokenizer named, on real servers. `make test` runs these alone, as they need every core."""

import json

import pytest

from evalscope_niah.cli.main import main
from tests.support import real_servers
from tests.support.real_servers import WINDOW
from tests.support.runs import Result

pytestmark = [pytest.mark.real_model, pytest.mark.real_server]


@pytest.fixture(scope="module", params=["llama.cpp", "Ollama"])
def server(request, tmp_path_factory):
    is_ollama = request.param == "Ollama"
    real_servers.require("ollama", *["llama-server"] * (not is_ollama))
    folder = tmp_path_factory.getbasetemp() / "real_servers"
    folder.mkdir(exist_ok=True)
    with (real_servers.ollama if is_ollama else real_servers.llama_cpp)(folder) as url:
        yield request.param, ["--model", "smol", "--api-url", url, "--haystack", "generated"]


def run(options, *more):
    assert main(["run", *map(str, [*options, *more])]) == 0


def test_a_true_verdict_up_to_the_window(server, tmp_path, capsys):
    """Under load, at a length equal to the window, and with no max_tokens."""
    kind, options = server
    grid = ["--lengths", f"300,600,{WINDOW},2000", "--depths", "0,100", "--subsets", "english"]
    run(options, *grid, "--work-dir", tmp_path)
    result = Result(tmp_path)
    assert [row["skipped_by"] or row["status"] for row in result.rows] == ["ok"] * 6 + ["window"] * 2
    assert all(row["max_tokens"] <= 256 for row in result.rows[:6])
    assert all(row["reserved_tokens"] >= 64 for row in result.rows[4:6])
    assert result.summary["subsets"]["english"]["score"] >= 0.8
    known = result.summary["server"]
    assert (known["kind"], known["window"], bool(known["build"])) == (kind, WINDOW, True)
    assert ("OLLAMA_CONTEXT_LENGTH" in capsys.readouterr().out) == (kind == "Ollama")
    assert ("concurrency_lowered" in [notice["code"] for notice in result.summary["notices"]]) == (kind == "llama.cpp")

    assert main(["plan", *options, "--lengths", "500,64k", "--json"]) == 0
    forecast = json.loads(capsys.readouterr().out)
    assert (forecast["server"]["window"], forecast["cells_over_the_window"]) == (WINDOW, 20)


def test_lengths_are_the_servers_in_both_languages_and_a_larger_budget_asks_again(server, tmp_path):
    kind, options = server
    options = [*options, "--lengths", "700", "--depths", "50,", "--batch-size", "1"]
    assert main(["run", *options, "--max-tokens", "2", "--work-dir", str(tmp_path)]) == 1
    rows = Result(tmp_path).rows
    assert [(row["subset"], row["status"]) for row in rows] == [("english", "cut_off"), ("chinese", "cut_off")]
    for row in rows:
        assert abs(700 - row["usage"]["input_tokens"]) <= (16 if kind == "llama.cpp" else 700 * 0.05)
    run(options, "--max-tokens", 40, "--use-cache", next(tmp_path.iterdir()))
    rows = Result(tmp_path).rows
    assert [row["max_tokens"] for row in rows] == [40, 40]
    assert rows[0]["score"] == 1


def test_a_shared_text_is_served_by_the_cache(server, tmp_path):
    kind, options = server
    grid = ["--task", "multi_key", "--lengths", "600", "--depths", "4", "--subsets", "english", "--max-tokens", 24]
    grid += ["--limit", 4]  # Which spares the base's 20 questions.
    code = main(["run", *map(str, [*options, *grid, "--shared-haystack", "--work-dir", tmp_path])])
    # So small a model may list other keys until it is cut off.
    assert code == (0 if "ok" in Result(tmp_path).statuses else 1)
    if kind == "llama.cpp":
        assert Result(tmp_path).summary["sharing"] == {"texts": 1, "later_questions": 3, "cache_hits": 3}
        return
    # Ollama reports no hits, and now and then reads a text anew, so there its timings decide. The deepest goes first.
    *later, first = sorted(Result(tmp_path).rows, key=lambda row: row["depth_percent"])
    assert first["usage"]["cached_tokens"] is None
    for row in later:
        share = (row["duration_seconds"] + 0.03) / first["duration_seconds"]
        assert share < 0.61 if row["usage"].get("cached_by_timing") else share > 0.24


def test_an_audit_of_a_sound_build_has_no_finding(server, tmp_path):
    kind, options = server
    small = ["--lengths", "400", "--depths", "0,100", "--seeds", "0", "--concurrency", "2", "--max-tokens", 24]
    code, summary = main(["audit", *map(str, [*options, *small, "--work-dir", tmp_path])]), Result(tmp_path).summary
    assert summary["findings"] == []
    conditions = summary["conditions"]
    assert conditions["cold"]["by_length"][0]["prefill_tokens_per_second"] > 0
    # Ollama reports no hits, and now and then reads a repeated prompt anew, so there its timings decide.
    rows = Result(tmp_path).rows
    cold, warm = ([row["ttft_seconds"] for row in rows if row["condition"] == name] for name in ("cold", "cached"))
    served = kind == "llama.cpp" or all(again < first / 2 for first, again in zip(cold, warm, strict=True))
    assert conditions["cached"]["by_length"][0]["exercised"] == served
    # Two questions are too few to prove anything.
    assert (code, conditions["cached"]["status"], conditions["cached"]["doubt"]) == (1, "inconclusive", "weak_model")
