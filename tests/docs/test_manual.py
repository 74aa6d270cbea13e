"""Runs the manual's commands and Python examples against a simulated model, and follows its links."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from evalscope_niah.cli.main import main
from tests.support import solvers
from tests.support.builds import Build
from tests.support.caching import Cached
from tests.support.other_benchmarks import number_of, run_benchmarks
from tests.support.runs import run_niah

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
ADDRESS = "http://localhost:8000/v1"
NOT_RUN = "# Not run by the tests"
# By command, the file that runs it and the words there that do so.
RUN_ELSEWHERE = {
    "make test": (".ci/run", "make test"),
    "make demo": ("tests/real_servers/test_demo.py", "make demo"),
    "pip install .": (".ci/installs", "pip install"),
}
_CODE = re.compile(r"^```(\w*)\n(.*?)^```|`((?:evalscope|evalscope-niah|make|pip|python|pytest) [^`]+)`", re.M | re.S)


def blocks(page, language):
    return [code for kind, code, _ in _CODE.findall(page.read_text("utf-8")) if kind == language]


def commands(page):
    """Those in shell blocks and within sentences, in the page's order. A Python block counts as one command."""
    for kind, code, inline in _CODE.findall(page.read_text("utf-8")):
        if kind == "python":
            yield shlex.join(["python", "-c", code])
        elif kind == "sh" and not code.startswith(NOT_RUN):
            lines = [line for line in code.replace("\\\n", "").splitlines() if NOT_RUN not in line]
            yield from filter(None, (line.partition("#")[0].strip() for line in lines))
        elif len(inline.split()) > 2:  # Two words only name a command.
            yield inline


def solver(request):
    try:
        return solvers.solve(request.user)
    except AssertionError:
        return "It is in Geneva."


@pytest.fixture
def server(serve):
    """It answers each command as a sound build would, and knows the synthetic tasks."""
    model = Cached(solver)
    window = {"data": [{"id": name, "max_model_len": 16_000} for name in ("my-model", "other-model")]}
    return serve(model, {"/v1/models": window}, keep=False)


def lay_out(page, server, serve):
    """Writes the files and runs that the page's commands name."""
    shutil.copytree(ROOT / "examples", "examples")
    Path("config.yaml").write_text(blocks(ROOT / "docs/settings.md", "yaml")[0].replace(ADDRESS, server.url))
    Path("questions.csv").write_text(blocks(ROOT / "docs/your-data.md", "csv")[0])
    for name in set(re.findall(r"\b(?:RUN|GOOD_RUN|MORE_SEEDS|smol-\d+m|granite-350m)\b", "\n".join(commands(page)))):
        test = {"task": "multi_key", "context_lengths": [2000, 4000], "document_depth_percents": None}
        run_niah(server, name, {**test, "seeds": [3] if name == "MORE_SEEDS" else [0, 1, 2]}, model="my-model")
    if page.name == "other-benchmarks.md":
        mrcr = serve(lambda request: f"xq poem {number_of(request)}")
        for name in ("BF16_RUN", "FP8_RUN"):
            run_benchmarks(mrcr, Path(name).resolve(), ["openai_mrcr"], samples=6)
        rows = [{"index": index, "token_count": 3000 * index, "score": 1} for index in range(1, 9)]
        Path("results.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


def exit_code(command):
    """Our own commands run in this process, which saves loading EvalScope for each."""
    words = shlex.split(command)
    if words[0] == "evalscope-niah" and not {"|", ">"} & set(words):
        return main(words[1:])
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    shell = ["bash", "-o", "pipefail", "-c", command]
    return subprocess.run(shell, env={**os.environ, "PATH": path}, timeout=400, check=False).returncode


@pytest.mark.parametrize("page", [page for page in PAGES if any(commands(page))], ids=lambda page: page.name)
def test_a_pages_commands_succeed(page, server, serve, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lay_out(page, server, serve)
    cached = server.model
    for command in commands(page):
        if command in RUN_ELSEWHERE:
            file, words = RUN_ELSEWHERE[command]
            assert words in (ROOT / file).read_text("utf-8")
        else:
            server.model = Build() if command.startswith("evalscope-niah audit") else cached
            assert exit_code(command.replace(ADDRESS, server.url)) == 0, command


def test_the_two_tutorials_give_the_same_commands():
    english, chinese = (list(commands(ROOT / f"docs/getting-started{end}.md")) for end in ("", "-zh"))
    assert english == [command.replace("--subsets chinese", "--subsets english") for command in chinese]


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
