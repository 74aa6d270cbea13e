"""The verdict, the page, EvalScope's report, the search and the gate give one effective length."""

import re

import pytest

from evalscope_niah.cli.main import main
from tests.support.runs import run_niah
from tests.support.server import finds_the_needle

LENGTHS = [1000, 2000, 4000]


def figures(result):
    """The summary's, the page's, EvalScope's, and the longest length that the gate passes."""
    page = (result.reports / "needle_haystack_report.html").read_text("utf-8")
    passing = [n for n in LENGTHS if not main(["check", str(result.folder), "--min-effective-length", str(n)])]
    return {
        "summary": result.summary["subsets"]["english"]["effective_length"]["tokens"] or 0,
        "page": 1000 * int(found[1]) if (found := re.search(r"holds to (\d+)k tokens", page)) else 0,
        "EvalScope": result.host_metrics["effective_length"],
        "gate": max(passing, default=0),
    }


@pytest.mark.pictures
@pytest.mark.oldest_host
def test_after_report_has_changed_the_threshold(serve, tmp_path):
    def model(request):
        is_first = request.user.find("The best thing") < 100
        return "No idea." if request.tokens > 1500 and is_first else finds_the_needle(request)

    result = run_niah(
        serve(model), tmp_path, {"context_lengths": LENGTHS, "document_depth_percents": [*range(0, 100, 10)]}
    )
    rows, host_page = result.rows, (tmp_path / "reports/report.html").read_bytes()
    assert main(["report", str(tmp_path), "--threshold", "0.95", "--output", str(tmp_path / "elsewhere")]) == 0
    assert (set(figures(result).values()), result.rows) == ({4000}, rows)
    assert main(["report", str(tmp_path), "--threshold", "0.95"]) == 0
    assert set(figures(result).values()) == {1000}
    assert (tmp_path / "reports/report.html").read_bytes() != host_page
    rows[0]["run"]["settings"]["threshold"] = 0.95
    assert result.rows == rows


@pytest.mark.parametrize("search", ["grid", "bisect", "settle"])
@pytest.mark.parametrize(("unanswerable", "tokens"), [(1, 4000), (3, 0)], ids=["one of four", "most"])
def test_with_questions_that_fail_even_with_no_haystack(unanswerable, tokens, search, serve, tmp_path):
    records = [
        {
            "question": f"Which code has door {n}?",
            "context": f"Door {n} has {code}.",
            "answer": code * (1 + (n < unanswerable)),
        }
        for n, code in enumerate(["4821", "7305", "9164", "2657"])
    ]

    def model(request):
        asked = re.search(r"has door (\d)", request.user)
        found = asked and re.search(rf"Door {asked[1]} has (\d+)", request.user)
        return found[1] if found else "No idea."

    extra = {"task": "cases", "task_args": {"records": records}, "context_lengths": LENGTHS, "search": search}
    result = run_niah(serve(model), tmp_path, extra)
    assert figures(result) == dict.fromkeys(("summary", "page", "EvalScope", "gate"), tokens)
