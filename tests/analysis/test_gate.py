import pytest

from evalscope_niah.analysis.decision import Rules, decide
from evalscope_niah.analysis.lengths import Threshold
from evalscope_niah.core.errors import InputError
from evalscope_niah.report.gate import Gate, baseline_checks
from tests.support.cells import make_rows, make_run

GATE = Gate(Threshold())


def failures(checks):
    return {check.name: check.reason for check in checks if not check.passed}


def against(baseline, candidate, unpaired=False):
    rules = Rules(paired=not unpaired)
    return failures(baseline_checks(decide(make_run(baseline), make_run(candidate), rules), rules, strict=False))


@pytest.mark.parametrize(
    ("minimums", "failed"),
    [
        ({"min_score": 0.8}, []),
        ({"min_score": 0.81}, ["english score"]),
        ({"min_score": 0.8, "low_end": True}, ["english score"]),
        ({"min_effective_length": 8000}, []),
        ({"min_effective_length": 8001}, ["english effective length"]),
        ({"min_effective_length": 8000, "low_end": True}, ["english effective length"]),
        ({"min_effective_length": 7000, "min_score": 0.7, "low_end": True}, []),
    ],
)
def test_minimums(minimums, failed):
    run = make_run(make_rows(lambda length, _: length <= 8000))
    assert list(failures(Gate(Threshold(), **minimums).check(run))) == failed


def test_a_strong_subset_does_not_carry_a_weak_one():
    run = make_run(make_rows(lambda *_: 1), make_rows(lambda *_: 0.7, subset="chinese"))
    assert list(failures(Gate(Threshold(), min_score=0.8).check(run))) == ["chinese score"]


@pytest.mark.parametrize(
    ("cause", "count", "passes"),
    [
        *((cause, 6, False) for cause in ("error", "cut_off", "filtered", "budget", "pending")),
        *((cause, 50, True) for cause in ("search", "size", "too_long")),
        ("error", 2, True),
        ("error", 3, False),
        ("too_long", 100, False),
    ],
)
def test_errors_may_leave_only_a_few_cells_unscored(cause, count, passes):
    outcomes = iter([1] * (100 - count) + [cause] * count)
    assert GATE.check(make_run(make_rows(lambda *_: next(outcomes))))[0].passed == passes


def test_a_drop_is_located_and_a_gain_elsewhere_does_not_hide_it():
    before = make_rows(lambda *_: 1, task="uuid") + make_rows(lambda *_: 0)
    after = make_rows(lambda length, _: length < 9000, task="uuid") + make_rows(lambda *_: 1)
    assert "from 1.000 to 0.000 at 9,000 to 10,000 tokens in english, uuid" in against(before, after)["baseline scores"]


def test_a_better_or_identical_run_passes():
    half = make_rows(lambda length, _: length <= 5000)
    assert against(half, half) == against(half, make_rows(lambda *_: 1)) == {}


@pytest.mark.parametrize("status", ["too_long", "truncated", "window"])
def test_a_smaller_window_fails_though_every_answer_is_right(status):
    smaller = make_rows(lambda length, _: 1 if length <= 8000 else status)
    assert "20 cells from 9,000 tokens" in against(make_rows(lambda *_: 1), smaller)["baseline window"]
    assert against(smaller, smaller) == {}


def test_searches_that_share_no_failing_cell_are_still_told_apart():
    def searched(reach):
        def outcome(length, depth):
            return 1 if length == reach else 0 if length == reach + 1000 and 30 < depth < 70 else "search"

        return make_rows(outcome)

    assert "from 9,000 to 3,000 tokens" in against(searched(9000), searched(3000))["baseline effective length"]
    assert against(searched(9000), searched(9000)) == {}


def test_wrong_limits_are_refused():
    with pytest.raises(InputError, match=r"--min-score is 85\. Allowed: 0 to 1"):
        Gate(Threshold(), min_score=85)


@pytest.mark.parametrize("unsent", [1, "search"])
def test_the_minimum_length_holds_for_every_task_on_a_grid_as_after_a_search(unsent):
    strong = [make_rows(lambda n, _: 1 if n == 10_000 else unsent, task=f"easy{number}") for number in range(9)]
    run = make_run(*strong, make_rows(lambda length, _: length <= 1000, task="sum"))
    reason = failures(Gate(Threshold(), min_effective_length=4000).check(run))["english effective length"]
    assert reason.startswith("the weakest task, sum: too few cells")
    assert "holds to 1,000 tokens" in reason
    assert failures(Gate(Threshold(), min_effective_length=1000).check(run)) == {}


@pytest.mark.parametrize("unpaired", [False, True])
def test_a_run_must_have_all_that_the_baseline_scored(unpaired):
    def right(**fields):
        return make_rows(lambda *_: 1, **{"lengths": [1000, 2000, 4000], **fields})

    baseline = right() + right(task="uuid") + right(subset="chinese")
    assert against(baseline, right(lengths=[1000]), unpaired) == {
        "baseline coverage": "the run lacks what the baseline scored: the subset chinese; "
        "english, needle at 2,000 to 4,000 tokens; the task uuid in english"
    }
    assert against(right(lengths=[1000]), baseline, unpaired) == {}
    for cause, failed in (("search", []), ("error", ["baseline coverage"])):
        candidate = make_rows(lambda n, _, cause=cause: 1 if n == 4000 else cause, [1000, 2000, 4000])
        assert list(against(right(), candidate, unpaired)) == failed


def test_a_stored_run_whose_judge_failed_its_try_out_fails():
    run = make_run(make_rows(lambda *_: 1), notices=[{"code": "weak_judge", "text": "The judge cannot tell."}])
    assert [check.name for check in Gate(Threshold()).check(run) if not check.passed] == ["judge"]
