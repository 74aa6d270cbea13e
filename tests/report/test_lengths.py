"""A length is written one way within a table, a verdict or an axis."""

import re

import pytest

from evalscope_niah.analysis.comparison import compare
from evalscope_niah.analysis.decision import Rules
from evalscope_niah.analysis.summary import summarise
from evalscope_niah.report import charts
from evalscope_niah.report.comparison import best_blocks, overview
from evalscope_niah.report.render.terminal import print_blocks
from evalscope_niah.report.verdict import for_terminal
from evalscope_niah.report.wording import length_labels
from tests.support.cells import make_rows, make_run


@pytest.mark.parametrize(
    ("lengths", "labels"),
    [
        ([1000, 1500, 128_000, 1_280_000], "1k 1.5k 128k 1,280k"),
        ([500, 1000, 1500], "500 1,000 1,500"),
        ([1536, 4096, 128_000], "1.5Ki 4Ki 125Ki"),
        ([1000, 1500, 3000, 4096], "1,000 1,500 3,000 4,096"),
        ([1000, 4444], "1,000 4,444"),
        ([0, 400, 800], "0 400 800"),
    ],
)
def test_a_unit_is_used_only_where_every_length_is_exact_in_it(lengths, labels):
    assert length_labels(lengths) == labels.split()


def units_in(blocks, capsys):
    print_blocks(blocks)
    return set(re.findall(r"\d(k|Ki|,)(?:\d{3})?\b", capsys.readouterr().out.partition("Tokens:")[0]))


@pytest.mark.parametrize(
    ("first", "second", "unit"),
    [([1000, 2000], [1000, 4000], "k"), ([1024, 2048], [1024, 4096], "Ki"), ([1000, 2000], [1024, 4096], ",")],
)
def test_tasks_and_runs_with_other_lengths_share_one_style(first, second, unit, capsys):
    one, other = (make_rows(lambda length, _: length < 3000, lengths) for lengths in (first, second))
    run = make_run(one, [row.with_(task="uuid") for row in other])
    assert units_in(for_terminal(run, summarise(run), []), capsys) == {unit}

    compared = compare([make_run(one), make_run(other)], ["a", "b"], Rules())
    assert units_in([*overview(compared), *best_blocks(compared)], capsys) == {unit}
    ticks = charts.by_length("", {entry.run: entry for entry in compared.table}).ticks
    assert all(unit in label for label in ticks.values())
