"""A reader that has gone never changes an exit code."""

import os
import subprocess
import sys

import pytest

from tests.support.cells import make_rows, make_run, save


@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("compare good worse --strict --json", 1),
        ("compare good worse --strict --markdown", 1),
        ("compare good good --strict", 0),
        ("check worse --min-score 0.9", 1),
        ("check good --min-score 0.9", 0),
        ("check nowhere", 2),
        ("--help", 0),
    ],
)
def test_with_both_streams_closed(line, code, unbuffered, tmp_path):
    save(make_run(make_rows(lambda *_: 1)), tmp_path / "good")
    save(make_run(make_rows(lambda *_: 0.5)), tmp_path / "worse")
    reader, writer = os.pipe()
    os.close(reader)
    arguments = [sys.executable, "-m", "evalscope_niah", *line.split()]
    environment = {**os.environ, "PYTHONUNBUFFERED": unbuffered}
    done = subprocess.run(arguments, stdout=writer, stderr=writer, cwd=tmp_path, env=environment, check=False)
    os.close(writer)
    assert done.returncode == code
