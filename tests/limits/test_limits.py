"""Input that is small on disk or on the wire and vast once read. Each run is capped in memory and processor time."""

import json
import resource
import subprocess
import sys
import zipfile
from itertools import repeat
from pathlib import Path

import openpyxl
import pytest

from evalscope_niah import InputError
from evalscope_niah.cli.main import main
from tests.support.runs import Result, run_niah, saved_config
from tests.support.server import Raw, events, finds_the_needle

DATA = Path(__file__).parent / "data"
ALIASES = (DATA / "aliases.yaml").read_text()
MERGES = "a0: &a0 {x: 1}\n" + "".join(f"a{n + 1}: &a{n + 1} {{<<: [{f'*a{n}, ' * 10}]}}\n" for n in range(10))
CHAIN = "a0: &a0 []\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(300))


def capped(*arguments, megabytes=500):
    """The command line, in a process that dies beyond its caps."""

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (megabytes * 2**20,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (90, 90))

    line = [sys.executable, *map(str, arguments)]
    done = subprocess.run(line, capture_output=True, text=True, preexec_fn=cap, timeout=400, check=False)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def questions_in(path):
    """How many were read, or the refusal."""
    script = """
import sys
from evalscope_niah import InputError
from evalscope_niah.tasks.registry import create_task
try:
    print(create_task("cases", {"path": sys.argv[1]}).items)
except InputError as error:
    print(error)
"""
    return capped("-c", script, path).stdout.strip()


def test_a_workbook_with_one_stray_format_is_read():
    assert questions_in(DATA / "stray_format.xlsx") == "1"


def workbook(path, old=b"", new=b""):
    """One question, with a change to its sheet's XML."""
    book = openpyxl.Workbook()
    for row in (["question", "context", "answer"], ["Where?", "In Bath.", "Bath"]):
        book.active.append(row)
    book.save(path.with_suffix(".zip"))
    with (
        zipfile.ZipFile(path.with_suffix(".zip")) as plain,
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as changed,
    ):
        for name in plain.namelist():
            changed.writestr(name, plain.read(name).replace(old, new))
    return path


@pytest.mark.parametrize(
    ("old", "new", "outcome"),
    [
        (b'ref="A1:C2"', b'ref="A1:A1"', "1"),
        (b"</sheetData>", b'</sheetData><mergeCells><mergeCell ref="E1:XFD1048576"/></mergeCells>', "1"),
        (b"</sheetData>", b'</sheetData><mergeCells><mergeCell ref="C2:XFD1048576"/></mergeCells>', "5,000,000 cells"),
    ],
    ids=["a stated size that is too small", "a vast empty merge", "a vast merged value"],
)
def test_workbooks_of_odd_sizes(old, new, outcome, tmp_path):
    found = questions_in(workbook(tmp_path / "q.xlsx", old, new))
    assert found == outcome or (len(outcome) > 1 and outcome in found)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("aliases.yaml", ALIASES, "aliases repeat too much"),
        ("merges.yaml", MERGES, "aliases repeat too much"),
        ("itself.yaml", "a: &a [*a]", "never ends"),
        ("chain.yaml", CHAIN, "nested too deeply"),
        ("deep.yaml", "a: " + "[" * 5000 + "]" * 5000, "nested too deeply"),
        ("deep.json", '{"a": ' + "[" * 5000 + "]" * 5000 + "}", "nested too deeply"),
        ("fairly_deep.json", '{"a": [' * 300 + '{"question": "Q?"}' + "]}" * 300, "nested too deeply"),
    ],
    ids=lambda value: value if value.endswith(("yaml", "json")) else "",
)
def test_as_questions_and_as_a_config(name, text, cause, tmp_path):
    (tmp_path / name).write_text(text)
    assert cause in questions_in(tmp_path / name)
    done = capped("-m", "evalscope_niah", "plan", tmp_path / name)
    assert (done.returncode, cause in done.stderr, len(done.stderr.splitlines())) == (2, True, 1)


def test_evalscope_reads_our_config_within_the_same_limits(tmp_path):
    from evalscope import run_task

    (tmp_path / "config.yaml").write_text("datasets: [needle_haystack]\nmodel_args: " + "[" * 5000 + "]" * 5000)
    with pytest.raises(InputError, match="nested too deeply"):
        run_task(str(tmp_path / "config.yaml"))


def test_aliases_as_people_use_them_are_read(tmp_path):
    first = f"- &first {{question: Where, answer: Bath, context: &text {'The mill stands in Bath. ' * 400}}}\n"
    (tmp_path / "q.yaml").write_text(first + "".join(f"- {{<<: *first, question: Q{n}}}\n" for n in range(2000)))
    assert questions_in(tmp_path / "q.yaml") == "2001"


ENDLESS = {
    1: lambda: Raw(repeat(b"x" * 65536)),
    2: lambda: Raw(repeat(events(*[{"choices": [{"delta": {"content": "and on "}}]}] * 500).body)),
    3: lambda: Raw(repeat(b"x" * 65536), 500),
    4: lambda: "The mill stands by the river. " * 300_000,
}


def test_a_reply_that_never_ends_or_is_far_over_its_budget_is_an_error(serve, tmp_path):
    server = serve(lambda request: ENDLESS.get(round(request.tokens / 1000), lambda: finds_the_needle(request))())
    extra = {"context_lengths": [400, 1000, 2000, 3000, 4000], "document_depth_percents": [50]}
    config = saved_config(server, tmp_path, extra, generation_config={"max_tokens": 256, "retries": 1})
    assert capped("-m", "evalscope_niah", "run", config, megabytes=2000).returncode == 0
    rows = Result(tmp_path / "out").rows
    assert [row["status"] for row in rows] == ["ok", "error", "error", "error", "error"]
    assert all("limit" in row["reason"] and not row["response"] for row in rows[1:])


def test_a_record_that_fits_no_length_is_not_sent_as_a_control(serve, tmp_path, capsys):
    contexts = ["The mill stands in Bath.", "The mill stands in Bath. " + "It has a wheel. " * 5000]
    records = [{"question": "Where is the mill?", "context": context, "answer": "Bath"} for context in contexts]
    server, extra = serve(lambda _: "Bath"), {"task": "cases", "task_args": {"records": records}}
    assert main(["plan", saved_config(server, tmp_path, extra), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["input_tokens"] < 10_000
    rows = run_niah(server, tmp_path, extra).rows
    assert max(request.tokens for request in server.requests) <= 2000
    assert {row["skipped_by"] for row in rows if row["item"] == 1} == {"size"}
