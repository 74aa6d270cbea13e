"""Changed replies, drift and speed, from runs against a simulated server."""

import json

import pytest

from evalscope_niah.cli.main import main
from tests.support.runs import run_niah
from tests.support.server import completion, error, finds_the_needle


def model(shift, ending=""):
    def reply(request):
        words = (finds_the_needle(request) + ending).split()
        cached = {"prompt_tokens_details": {"cached_tokens": request.tokens // 2500 * 2000}}
        raw = completion(" ".join(words), request.tokens, usage=cached)
        if request.body.get("logprobs"):
            # What follows the place where two replies part is far off, and must not count.
            values = [{"token": word, "logprob": -1 - (9 if word == "Really." else shift)} for word in words]
            raw.body["choices"][0]["logprobs"] = {"content": values}
        return raw

    return reply


@pytest.fixture
def ran(serve, tmp_path):
    def run(name, reply, **config):
        extra = {"logprobs": True, "context_lengths": [1000, 3000]}
        return run_niah(serve(reply), tmp_path / name, extra, **config)

    return run


def test_drift_is_shown_beside_its_noise_floor_and_gates_only_when_asked(ran, tmp_path, capsys):
    base = str(ran("base", model(0, " Yes."), repeats=2).folder)
    other = str(ran("other", model(0.04, " Really.")).folder)
    capsys.readouterr()
    assert main(["compare", base, other, "--json", "--output", str(tmp_path / "seen")]) == 0
    [pair] = json.loads(capsys.readouterr().out)["comparisons"]
    assert (pair["replies"]["changed"], pair["noise_floor"]["changed"], pair["outcome"]) == (6, 0, "inconclusive")
    short, long = pair["subsets"]["english"]["by_length"]
    assert (short["replies"]["drift"]["mean"], short["noise_floor"]["drift"]["mean"]) == (pytest.approx(0.04), 0)
    assert [at["speed"]["candidate"]["cached"] is None for at in (short, long)] == [True, False]
    limits = ([], ["--max-drift", "0.05"], ["--max-drift", "0.03"])
    assert [main(["check", other, "--baseline", base, "--no-strict", *limit]) for limit in limits] == [0, 0, 1]


@pytest.mark.parametrize("refuses", [True, False])
def test_a_server_without_log_probabilities_gets_a_notice(refuses, ran, capsys):
    def reply(request):
        asked = refuses and "logprobs" in request.body
        return error(400, "logprobs is not supported") if asked else finds_the_needle(request)

    result = ran("plain", reply)
    assert result.statuses == {"ok": 6}
    assert "no_logprobs" in [notice["code"] for notice in result.summary["notices"]]
    assert main(["check", str(result.folder), "--baseline", str(result.folder), "--max-drift", "0.01"]) == 1
    assert "INCONCLUSIVE baseline drift" in capsys.readouterr().out


def test_requests_are_not_called_uncached_where_the_server_does_not_say(ran, tmp_path, capsys):
    folder = str(ran("silent", finds_the_needle).folder)
    capsys.readouterr()
    assert main(["compare", folder, folder, "--output", str(tmp_path / "seen")]) == 0
    printed = capsys.readouterr().out
    assert ("uncached" in printed, "1k, perhaps cached" in printed) == (False, True)
