"""What `make demo` runs. It stands beside the real servers, since it needs every core too."""

from pathlib import Path

import pytest

from tests.support.runs import Result, command

pytestmark = [pytest.mark.real_model, pytest.mark.real_server]


def test_the_demo_shows_a_curve_that_falls_and_says_where(tmp_path):
    assert "/evalscope-niah demo\n" in (Path(__file__).parents[2] / "Makefile").read_text()
    done = command("demo", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    english = Result(tmp_path).summary["subsets"]["english"]
    found, scores = english["effective_length"], [length["score"] for length in english["by_length"]]
    assert scores[0] >= 0.8
    assert scores[-1] <= 0.3
    assert (found["limited_by"], found["low"] > 0) == ("score", True)
    assert f"english: holds to {found['tokens']} tokens" in done.stdout
