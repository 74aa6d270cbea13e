"""Shared haystacks, on simulated models whose errors are independent, fail a whole haystack, or both."""

import random
from statistics import fmean

import pytest

from evalscope_niah.analysis.decision import Rules, decide
from evalscope_niah.analysis.effective import effective_length
from evalscope_niah.analysis.lengths import Threshold
from evalscope_niah.store.scores import mean_score
from tests.support.cells import DEPTHS, LENGTHS, make_row, make_run

every_model = pytest.mark.parametrize("whole", [0, 0.5, 1], ids=["independent", "both", "whole haystacks"])
TRIALS = 100


def rows_of(rng, chance, whole, lengths=LENGTHS, seeds=2):
    """A share `whole` of the haystacks has one draw for all its questions."""
    rows = []
    for length in lengths:
        for seed in range(seeds):
            together = rng.random() if rng.random() < whole else None
            scores = [(rng.random() if together is None else together) < chance(length) for _ in DEPTHS]
            rows += [
                make_row(length, at, score, seed=seed, shared_text=0) for at, score in zip(DEPTHS, scores, strict=True)
            ]
    return rows


@every_model
@pytest.mark.parametrize(("truth", "seeds"), [(0.85, 1), (0.85, 8), (0.5, 3)])
def test_an_interval_covers_the_mean(whole, truth, seeds):
    rng = random.Random(0)
    found = [mean_score(rows_of(rng, lambda _: truth, whole, [1000], seeds)) for _ in range(TRIALS)]
    assert fmean(each.low <= truth <= each.high for each in found) >= 0.95


def test_many_clean_texts_do_prove_a_pass():
    assert mean_score(rows_of(random.Random(0), lambda _: 1, 0, [1000], 28)).low > 0.85


@every_model
@pytest.mark.parametrize("chance", [lambda n: 1 - n / 25_000, lambda n: 0.9 - n / 110_000], ids=["linear", "flat"])
def test_the_range_covers_the_truth(whole, chance):
    rng, truth = random.Random(0), max(length for length in LENGTHS if chance(length) >= 0.85)
    found = [effective_length(rows_of(rng, chance, whole), Threshold()) for _ in range(TRIALS)]
    assert fmean(each.low <= truth <= each.high for each in found) >= 0.92
    assert fmean(each.low > truth for each in found) <= 0.05


def outcomes(whole, before, after, seeds=2, trials=TRIALS):
    rng = random.Random(0)
    pairs = ([make_run(rows_of(rng, chance, whole, seeds=seeds)) for chance in (before, after)] for _ in range(trials))
    return [decide(*pair, Rules()) for pair in pairs]


@every_model
def test_equal_builds_are_rarely_worse(whole):
    assert fmean(each.outcome == "worse" for each in outcomes(whole, lambda _: 0.8, lambda _: 0.8)) <= 0.06


@every_model
def test_a_drop_beyond_the_margin_is_rarely_no_worse(whole):
    found = outcomes(whole, lambda _: 1, lambda _: 0.94, seeds=6, trials=40)
    assert fmean(each.outcome == "no_worse" for each in found) <= 0.05


def test_a_real_drop_is_still_found_and_counted_in_cells():
    found = outcomes(0, lambda _: 0.95, lambda n: 0.95 if n < 8000 else 0.6, seeds=4, trials=20)
    assert fmean(each.outcome == "worse" for each in found) >= 0.85
    assert all(each.findings[0].cells % 40 == 0 for each in found if each.findings)
