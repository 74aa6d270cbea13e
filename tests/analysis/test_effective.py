import math
import random

import pytest

from evalscope_niah.analysis.effective import effective_length
from evalscope_niah.analysis.lengths import Threshold
from evalscope_niah.core.errors import InputError
from evalscope_niah.stats.haystacks import Tally
from evalscope_niah.stats.intervals import Sample, estimate, paired_difference, unpaired_difference
from tests.support.cells import LENGTHS, make_row, make_rows, noisy

PASS, FAIL, SKIP = [1] * 10, [0] * 10, ["search"] * 10


def columns(*outcomes, **fields):
    """One list of outcomes per length: 1,000 tokens, 2,000 and so on."""
    return [
        make_row(1000 * number, depth, outcome, **fields)
        for number, column in enumerate(outcomes, 1)
        for depth, outcome in enumerate(column)
    ]


@pytest.mark.parametrize(
    ("scores", "expected"),
    [([96.6, 96.3, 95.2, 93.2, 87.0, 81.2], 64_000), ([95.5, 93.8, 91.6, 87.4, 84.7, 77.0], 32_000)],
    ids=["GPT-4-1106", "Llama3.1-8B"],
)
def test_published_ruler_rows(scores, expected):
    rows = [make_row(4000 << step, 50, score / 100) for step, score in enumerate(scores)]
    assert effective_length(rows, Threshold(0.856)).tokens == expected


@pytest.mark.parametrize(
    ("scores", "expected"),
    [([99.3, 98.1, 98.0, 95.7, 89.2, 81.6, 69.7], 8000), ([87.6, 85.4, 84.0, 77.6, 61.7, 45.7, 29.8], 4000)],
    ids=["GPT-4o", "Claude 3.5 Sonnet"],
)
def test_published_nolima_rows(scores, expected):
    rows = [make_row(500 << step, 50, score / 100) for step, score in enumerate(scores)]
    assert effective_length(rows, Threshold(0.85, "relative")).tokens == expected


@pytest.mark.parametrize(
    ("outcomes", "tokens", "limited_by"),
    [
        ([PASS, PASS], 2000, "grid"),
        ([PASS, FAIL, PASS], 1000, "dip"),
        ([FAIL, PASS], None, "dip"),
        ([PASS, [1] * 8 + [0] * 2, PASS], 1000, "score"),
        ([PASS, [0.85] * 7], 2000, "grid"),
        ([PASS, ["too_long"] * 10], 1000, "window"),
        ([PASS, [1] * 9 + ["truncated"]], 1000, "window"),
        ([PASS, ["window"] * 10], 1000, "window"),
        ([["too_long"] * 10], None, "window"),
        ([PASS, ["error"] * 10, PASS], 1000, "missing"),
        ([PASS, ["budget"] * 10], 1000, "missing"),
        ([PASS, [1, 1] + ["pending"] * 8], 1000, "missing"),
        ([PASS, [0, 0] + ["error"] * 8], 1000, "score"),
        ([PASS, [1] * 8 + ["error", "cut_off"]], 2000, "grid"),
        ([["error"] * 10], None, "missing"),
        ([["size"] * 10, PASS, FAIL], 2000, "score"),
        ([["size"] * 10], None, "missing"),
        ([SKIP, [1, *SKIP[1:]], [1] * 9 + ["search"], [0, 0, *SKIP[2:]], SKIP], 3000, "score"),
        ([SKIP, PASS, [0, *SKIP[1:]], FAIL], 2000, "missing"),
        ([["skipped"] * 10, PASS, FAIL], 2000, "score"),
        ([PASS, ["skipped"] * 10], 1000, "missing"),
    ],
)
def test_what_ends_the_effective_length(outcomes, tokens, limited_by):
    found = effective_length(columns(*outcomes), Threshold())
    assert (found.tokens, found.limited_by) == (tokens, limited_by)
    assert found.low <= (tokens or 0) <= found.high


def test_a_new_threshold_can_leave_a_search_unsettled():
    rows = columns(SKIP, PASS, [0, 0, *SKIP[2:]])
    assert effective_length(rows, Threshold(0.85)).limited_by == "score"
    assert effective_length(rows, Threshold(0.5)).limited_by == "missing"
    assert effective_length(rows, Threshold(0.85)).assumed == [1000]


@pytest.mark.parametrize("last", [1, "search"])
def test_several_tasks_have_the_length_and_range_of_the_weakest(last):
    hard = columns(PASS * 3, [1] * 7 + [0, 0, last], task="hard")
    others = columns(PASS, PASS, task="easy") + columns(["budget"], task="unsent") + columns(["too_long"], task="long")
    own = effective_length(hard, Threshold())
    assert own.tokens == 1000
    assert effective_length(others + hard, Threshold()) == own.model_copy(update={"weakest_task": "hard"})


@pytest.mark.parametrize("length", [1000, 8000])
@pytest.mark.parametrize("base", [0, 20])
def test_twelve_of_twelve_prove_no_length(length, base):
    rows = [make_row(length, depth, 1) for depth in range(12)]
    rows += [make_row(0, depth, 1, variant="context_only") for depth in range(base)]
    found = effective_length(rows, Threshold())
    assert (found.tokens, found.low) == (length, 0)


def test_a_flat_score_just_under_the_threshold_is_rarely_proven_to_pass():
    rng = random.Random(0)
    found = [effective_length(make_rows(noisy(rng, lambda _: 0.84)), Threshold()) for _ in range(100)]
    assert sum(bool(each.low) for each in found) <= 5


def test_a_relative_threshold_needs_a_base_above_zero():
    assert effective_length(columns(FAIL, FAIL), Threshold(0.85, "relative")).tokens is None


def test_the_range_narrows_with_data_and_stops_at_the_window():
    def span(rows):
        found = effective_length(rows, Threshold())
        return found.low, found.high

    assert span(columns(PASS, PASS, PASS, FAIL)) == (2000, 3000)
    assert span(columns(PASS * 3, PASS * 3, PASS * 3, FAIL * 3)) == (3000, 3000)
    assert span(columns(PASS * 3, FAIL, *[PASS * 3] * 8)) == (1000, 1000)
    assert span(columns(PASS * 3, [1] * 8 + [0] * 2, ["too_long"], ["error"])) == (1000, 2000)
    assert span(columns(PASS * 3, ["error"], ["error"])) == (1000, 3000)


@pytest.mark.parametrize("mode", ["absolute", "relative"])
@pytest.mark.parametrize(
    "chance",
    [
        lambda length: 0.97 if length <= 6000 else 0.2,
        lambda length: 1 - length / 25_000,
        lambda length: 1 / (1 + math.exp((length - 8000) / 1500)),
        lambda length: 0.9 - length / 110_000,
        lambda length: 0.8,
    ],
    ids=["sharp", "linear", "logistic", "near the threshold", "just under it everywhere"],
)
def test_the_range_covers_the_truth(chance, mode):
    mark = 0.85 * (chance(LENGTHS[0]) if mode == "relative" else 1)
    truth = max((length for length in LENGTHS if chance(length) >= mark), default=0)
    rng = random.Random(0)
    ranges = [effective_length(make_rows(noisy(rng, chance)), Threshold(0.85, mode)) for _ in range(200)]
    covered = sum(found.low <= truth <= found.high for found in ranges) / len(ranges)
    print(f"The range of the {mode} threshold covers the true {truth:,} tokens in {covered:.1%} of trials.")
    assert covered >= 0.93


def test_ten_of_ten_is_not_certainty():
    assert dict(estimate([Tally(1)] * 10)) == {"score": 1, "low": pytest.approx(0.025**0.1), "high": 1}


@pytest.mark.parametrize("levels", [(0, 1), (0, 0.5, 1, 1, 1), (0.7, 0.9, 1), (1,) * 19 + (0,)])
def test_intervals_cover_partial_scores(levels):
    rng, truth = random.Random(0), sum(levels) / len(levels)
    found = [estimate(list(map(Tally, rng.choices(levels, k=10)))) for _ in range(1000)]
    assert sum(entry.low <= truth <= entry.high for entry in found) >= 950


@pytest.mark.parametrize(("before", "after"), [(0.95, 0.95), (0.95, 0.6), (0.5, 0.7)])
def test_intervals_cover_a_difference(before, after):
    rng, paired, unpaired = random.Random(0), 0, 0
    for _ in range(1000):
        old, new = ([float(rng.random() < chance) for _ in range(10)] for chance in (before, after))
        found = paired_difference([Sample(b - a) for a, b in zip(old, new, strict=True)])
        paired += found.low <= after - before <= found.high
        found = unpaired_difference(list(map(Sample, old)), list(map(Sample, new)))
        unpaired += found.low <= after - before <= found.high
    assert min(paired, unpaired) >= 950


@pytest.mark.parametrize("value", [85, 0, -0.1, math.nan])
def test_a_threshold_out_of_range_is_refused(value):
    with pytest.raises(InputError, match=r"threshold is .* at most 1"):
        Threshold(value)
