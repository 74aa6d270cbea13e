import io
import json
import re

import numpy as np
import pytest
from PIL import Image
from rich.console import Console

from evalscope_niah.analysis.summary import summarise
from evalscope_niah.core.models import Table
from evalscope_niah.report.files import write_reports, write_run_page
from evalscope_niah.report.render import canvas
from evalscope_niah.report.render.terminal import print_blocks
from evalscope_niah.report.verdict import for_terminal
from tests.support.cells import make_row, make_rows, make_run, summary_of

BEST, WORST, UNSCORED = (253, 231, 37), (68, 1, 84), (242, 242, 242)
# A glyph that no font has is only a warning.
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def report(run, folder):
    return write_reports(run, summarise(run), folder)


def share(path, colour):
    with Image.open(path) as image:
        return (np.abs(np.asarray(image.convert("RGB"), int) - colour).max(axis=2) <= 1).mean()


def caption(path):
    with Image.open(path) as image:
        return f"{image.text['Title']} {image.text['Description']}"


def test_the_scale_is_fixed_and_unscored_cells_look_like_no_score(tmp_path):
    causes = iter(["too_long", "truncated", "cut_off", "filtered", "error", "search", "window", "budget", "size"] * 6)
    _, mixed, _ = report(make_run(make_rows(lambda length, _: 1 if length <= 5000 else next(causes))), tmp_path)
    assert share(mixed, BEST) > 0.15
    assert share(mixed, UNSCORED) > 0.05
    assert share(mixed, WORST) < 0.001
    _, middling, _ = report(make_run(make_rows(lambda length, _: 0.4 + length / 50_000)), tmp_path)
    assert max(share(middling, BEST), share(middling, WORST)) < 0.001


def test_the_picture_names_what_it_shows_and_what_stood_in(tmp_path):
    rows = make_rows(lambda length, _: 1 if length == 3000 else "search")
    run = make_run(rows, model=r"m $\frac{$", simulated=True, substitutions=["token counts are estimated"])
    text = caption(report(run, tmp_path)[1])
    for fact in (r"m $\frac{$ (simulated model)", "english", "scorer: rule", "score 1.000", "10 of 100 scored"):
        assert fact in text
    for caveat in ("token counts are estimated", "sampled cells", "Assumed to pass"):
        assert caveat in text


@pytest.mark.parametrize("has_font", [True, False])
def test_a_chinese_name_is_legible_with_or_without_a_font(tmp_path, monkeypatch, has_font):
    if not has_font:
        monkeypatch.setattr(canvas, "cjk_font", lambda: None)
    elif not canvas.cjk_font():
        pytest.skip("no CJK font is installed")
    run = make_run([make_row(1000, 50, 1)], model="通义千问-7B\x07", settings={"show_score": True})
    assert caption(report(run, tmp_path)[1]).startswith("通义千问-7B" if has_font else "TongYiQianWen-7B")


def test_each_task_gets_a_picture_and_one_without_depth_a_curve(tmp_path):
    run = make_run(make_rows(lambda *_: 1), make_rows(lambda *_: 1, task="my/tasks:Sum", uses_depth=False))
    summary, whole, needle, curve, page = report(run, tmp_path)
    assert [path.name for path in (whole, needle, curve, page)] == [
        "needle_haystack_heatmap_english.png",
        "needle_haystack_heatmap_english_needle.png",
        "needle_haystack_heatmap_english_my_tasks_Sum.png",
        "needle_haystack_report.html",
    ]
    assert share(curve, BEST) == 0 < share(needle, BEST)
    assert json.loads(summary.read_text("utf-8")) == summary_of(run)


@pytest.mark.parametrize("row", [make_row(1000, 0, "error"), make_row(0, 0, 1, variant="control")])
def test_a_run_without_a_score_still_gets_its_reports(tmp_path, row):
    run, out = make_run([row]), io.StringIO()
    paths = report(run, tmp_path)
    print_blocks(for_terminal(run, summarise(run), paths), Console(file=out))
    assert "no score" in caption(paths[1])
    assert "english: not measured" in out.getvalue()


@pytest.mark.parametrize("encoding", ["utf-8", "ascii"])
def test_the_terminal_is_short_prints_text_as_text_and_ends_with_the_paths(tmp_path, encoding):
    rows = make_rows(lambda length, _: "too_long" if length > 38_000 else 1, range(1000, 41_000, 1000), range(35))
    run = make_run(rows, model="[red]模型[/]\x1b[2J", notes=["[/nothing] :smile:"])
    out, path = io.TextIOWrapper(io.BytesIO(), encoding), tmp_path / ("long" * 30)
    print_blocks(for_terminal(run, summarise(run), [path]), Console(file=out, width=80))
    out.seek(0)
    text = out.read()
    assert "\x1b" not in text
    for expected in ("[red]", "[/nothing] :smile:", "english: holds to 38k tokens", "70 too_long", "1k-3k"):
        assert expected in text
    assert text.splitlines()[-1] == str(path)


def printed(run):
    out = io.StringIO()
    print_blocks(for_terminal(run, summarise(run), []), Console(file=out))
    return out.getvalue()


def test_a_failing_task_without_depth_shows_in_the_subsets_picture(tmp_path):
    strong = make_rows(lambda *_: 1, depths=range(0, 100, 1))
    run = make_run(strong, make_rows(lambda length, _: length <= 1000, task="sum", uses_depth=False))
    whole = report(run, tmp_path)[1]
    assert share(whole, WORST) > 0.005
    assert "the weakest task is sum" in caption(whole)
    assert "the weakest task is sum" in printed(run)


def test_the_terminal_has_one_line_a_length():
    rows = [
        make_row(1000, 0, 1, ttft_seconds=0.5),
        make_row(2000, 0, 0, failure="garbage"),
        make_row(2000, 50, "error"),
        make_row(0, 0, 1, variant="control"),
    ]
    text = printed(make_run(rows))
    lines = [" ".join(line.split()) for line in text.splitlines()]
    assert "english 1k 1.000 1/1 0.50 s" in lines
    assert "2k 0.000 1/2 1 garbage, 1 error -" in lines
    assert "2 of 3 scored" in text


def test_each_substitution_is_said_once(tmp_path):
    explained = {
        "token counts are estimated": "Token counts come from the built-in estimate. Set tokenizer_path.",
        "generated haystack in place of the hub corpus": "The hub corpus is missing, so the haystack is generated.",
        "rule scores where the judge scorer failed": "The judge scorer failed on some replies. They have rule scores.",
    }
    rows = [make_row(1000, 0, 1, judge={"error": "down"})]
    run = make_run(rows, substitutions=[*explained, "another stand-in"], notes=list(explained.values()))
    _, picture, _ = report(run, tmp_path)
    page = write_run_page(run, summarise(run), tmp_path / "page.html").read_text("utf-8")
    for text in (printed(run), page[page.index("<main>") : page.index("<h2")], caption(picture)):
        assert [text.count(word) for word in ("estimate", "corpus", "judge", "another stand-in")] == [1, 1, 1, 1]
    assert sum(bool(notice["fallback"]) for notice in summary_of(run)["notices"]) == 4


def test_our_own_count_stands_in_where_the_server_reports_no_usage():
    silent = [make_row(1000, 0, 1, usage={}), make_row(4000, 0, "error", prompt_tokens=4000)]
    assert "Tokens: 1,000 in by our own count, out unknown." in printed(make_run(silent))
    mixed = printed(make_run(silent, [make_row(2000, 0, 1)]))
    assert "Tokens: 2,000 in, 10 out, and 1,000 in by our own count" in mixed


def test_tasks_that_were_searched_apart_are_not_pooled_in_a_picture(tmp_path):
    hard = make_rows(lambda length, _: 0 if length == 1000 else "search", [1000, 2000], task="hard")
    run = make_run(make_rows(lambda *_: 1, [1000, 2000], task="easy"), hard)
    _, pooled, easy, *_, page = report(run, tmp_path)
    assert share(pooled, BEST) == 0 < share(easy, BEST)
    assert share(pooled, (0x00, 0x72, 0xB2))
    assert share(pooled, (0xE6, 0x9F, 0x00))
    assert re.findall(r'<table class="heatmap[^>]*data-task="(\w*)"', page.read_text()) == ["easy", "hard"]


@pytest.mark.parametrize("is_terminal", [True, False])
def test_a_wide_table_never_breaks_a_word(is_terminal):
    table, out = Table("", ["run", *(f"column{n}" for n in range(20))], [["a_long_name", *range(20)]]), io.StringIO()
    print_blocks([table], Console(file=out, width=60, force_terminal=is_terminal))
    lines = out.getvalue().strip().splitlines()
    assert {*table.columns, "a_long_name"} <= set(out.getvalue().split())
    assert max(map(len, lines)) <= 60 if is_terminal else len(lines) == 2


def test_a_few_cells_of_many_tasks_print_few_lines():
    rows = [make_row(1000 * (n + 1), 0, 1, task=f"task{n}") for n in range(11)]
    rows += [make_row(1000 * n, 50, "budget", task=f"task{task}") for n in range(1, 12) for task in range(11)]
    assert len(printed(make_run(rows)).splitlines()) < 25
