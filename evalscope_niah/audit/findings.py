"""An audit's suspicions. Each is weighed by a likelihood ratio, which stays valid while cells are added to test it."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean, mode
from typing import Literal, NamedTuple

from evalscope_niah.core.cell import CONDITIONS, Condition
from evalscope_niah.core.rows import FailureKind, Row
from evalscope_niah.core.states import State
from evalscope_niah.grading.garbage import ending_run
from evalscope_niah.store.scores import RIGHT, PromptKey, haystack_of
from evalscope_niah.tasks.scoring import SentValues

Test = Literal["garbage", "leak", "crash", "truncated", "drop"]
Kind = FailureKind | Literal["crash", "truncated"]
PROOF, DOUBT = math.log(200), math.log(10)
MOST_CELLS = 48
"""Of one condition at one length."""
COVERED_BY = {
    "cold": (),
    "cached": ("cold",),
    "partial": ("cold", "cached"),
    "follow_up": ("cold", "cached"),
    "concurrent": ("cold",),
}
"""A fault when cold shows everywhere, and one of the cache wherever that is used."""
_CRASHED = (State.SERVER_FAILED, State.SERVER_DIED)
# The rates on a sound server and on a faulty one. A small model loops now and then by itself, and connections drop.
_RARE, _OCCASIONAL = (0.001, 0.1), (0.03, 0.3)
# Of the cells on which two conditions differ, the share that a fault would win. On a sound server it is half.
_LOST_SHARES = (0.98, 0.8)
_NEAR_THE_WINDOW = 0.95


class Trial(NamedTuple):
    number: int
    row: Row
    result: Literal["bad", "fine", "gained"]
    """`gained`: right, where the cold request was wrong."""


@dataclass(frozen=True)
class Suspicion:
    condition: Condition
    test: Test
    trials: list[Trial]

    @cached_property
    def strongest(self) -> list[Trial]:
        """The one length, or all from some length on, that speaks most against the server."""
        starts = sorted({trial.row.context_length for trial in self.trials if trial.result == "bad"}, reverse=True)
        spans = [(start, end) for start in starts for end in (math.inf, start)]
        own = ([trial for trial in self.trials if start <= trial.row.context_length <= end] for start, end in spans)
        return max(own, key=self.evidence, default=[])

    @property
    def bad(self) -> list[Trial]:
        return [trial for trial in self.strongest if trial.result == "bad"]

    @property
    def kind(self) -> Kind:
        return mode(trial.row.failure or "miss" for trial in self.bad) if self.test == "drop" else self.test

    @property
    def is_confirmed(self) -> bool:
        """Whether it is a finding. A request that failed alone was asked again by its retries, and a cut by a probe."""
        bad = self.bad
        if self.test == "truncated" or any(trial.row.state is State.SERVER_DIED for trial in bad):
            return True
        if self.test == "crash" and self.condition != "concurrent":
            return len(bad) > 1
        is_repeated = len(bad) > 1 and any(trial.row.confirmation for trial in bad)
        return is_repeated and self.evidence(self.strongest) >= PROOF

    def evidence(self, trials: Sequence[Trial]) -> float:
        """The logarithm of how much likelier these trials are on a faulty server than on a sound one."""
        bad, fine, gained = (sum(trial.result == result for trial in trials) for result in ("bad", "fine", "gained"))
        if any(trial.row.state is State.SERVER_DIED for trial in trials if trial.result == "bad"):
            return math.inf
        if self.test == "truncated":
            return bad * PROOF
        if self.test == "drop":
            ratios = ((2 * share) ** min(bad, 900) * (2 - 2 * share) ** gained for share in _LOST_SHARES)
            return math.log(fmean(ratios) + 1e-300)
        is_rare = self.test == "leak" or (self.test == "crash" and self.condition != "concurrent")
        sound, faulty = _RARE if is_rare else _OCCASIONAL
        return bad * math.log(faulty / sound) + fine * math.log((1 - faulty) / (1 - sound))

    def is_open_at(self, length: int) -> bool:
        """Whether more cells there may well confirm it: they look as if a third or more of them go wrong."""
        own = [trial.result for trial in self.trials if trial.row.context_length == length]
        net = own.count("bad") - own.count("gained")
        if self.is_confirmed or net <= 0:
            return False
        return net >= 0.3 * (len(own) - own.count("gained")) - 2 or self.evidence(self.strongest) >= PROOF


def cold_twins(rows: Sequence[Row]) -> dict[tuple[PromptKey, int], Row]:
    return {twin_key(row): row for row in rows if row.condition == "cold"}


def twin_key(row: Row) -> tuple[PromptKey, int]:
    return haystack_of(row), row.repeat


def suspicions(rows: Sequence[Row], window: int | None = None) -> list[Suspicion]:
    """All that no confirmed suspicion of another condition explains. `window` is the server's published one."""
    sent, twins = SentValues(rows), cold_twins(rows)
    found: list[Suspicion] = []
    for condition in CONDITIONS:
        own = [(number, row) for number, row in enumerate(rows) if row.condition == condition]
        causes = [earlier for earlier in found if earlier.is_confirmed and earlier.condition in COVERED_BY[condition]]
        for test, trials in _trials(own, twins, sent, window):
            start = min((cause.bad[0].row.context_length for cause in causes if cause.test == test), default=math.inf)
            suspicion = Suspicion(condition, test, [trial for trial in trials if trial.row.context_length < start])
            if suspicion.bad:
                found.append(suspicion)
    return found


def _trials(
    own: list[tuple[int, Row]], twins: dict[tuple[PromptKey, int], Row], sent: SentValues, window: int | None
) -> Iterator[tuple[Test, list[Trial]]]:
    own = sorted(own, key=lambda pair: pair[1].context_length)
    replies = [(number, row) for number, row in own if has_replied(row)]
    asked = [(number, row) for number, row in own if row.response is not None or row.state in _CRASHED]
    garbage = {number for number, row in replies if _is_garbage(row)}
    # A reply may give the right value, and a foreign one beside it.
    leaks = {number for number, row in replies if row.failure == "leak" or (not row.failure and sent.foreign_to(row))}
    yield "crash", [Trial(number, row, "bad" if row.is_servers_fault else "fine") for number, row in asked]
    yield "truncated", [Trial(number, row, "bad" if _is_cut_inside(window, row) else "fine") for number, row in asked]
    yield "garbage", [Trial(number, row, "bad" if number in garbage else "fine") for number, row in replies]
    yield "leak", [Trial(number, row, "bad" if number in leaks else "fine") for number, row in replies]
    pairs = []
    for number, row in replies:
        cold = twins.get(twin_key(row))
        if cold and cold is not row and has_replied(cold) and number not in leaks and number not in garbage:
            change = (row.score or 0) - (cold.score or 0)
            if change >= RIGHT:
                pairs.append(Trial(number, row, "gained"))
            elif (cold.score or 0) >= RIGHT:
                pairs.append(Trial(number, row, "bad" if change <= -RIGHT else "fine"))
    yield "drop", pairs


def has_replied(row: Row) -> bool:
    """Whether it was scored or cut off. A cut reply had as much room as its cold twin, and so counts as wrong."""
    return row.is_scored or row.status == "cut_off"


def _is_garbage(row: Row) -> bool:
    """Whether the server seems to have spoilt the reply. One that gives a code and then loops is a weak model's."""
    inserts = "".join(text for _, text in (row.recipe or {}).get("inserts", ()))
    has_read = any(len(str(value)) > 4 and str(value) in inserts for value in row.details.get("stated", ()))
    is_empty = row.is_scored and row.response == "" and row.failure is not None
    # Such as a right answer and then `!!!!`. A small model may repeat a word by itself, and any model rules a line.
    ends_in_marks = re.fullmatch(r"\s*[^\w\s=|-][\W_]*", ending_run(row.response or "") or "")
    return (row.failure == "garbage" and not has_read) or is_empty or bool(ends_in_marks)


def _is_cut_inside(window: int | None, row: Row) -> bool:
    """Whether the prompt was cut well inside the window. Near its end, the server may only count more tokens."""
    if row.state is not State.TRUNCATED or not window:
        return False
    return (row.usage.input_tokens or 0) + (row.max_tokens or 0) < _NEAR_THE_WINDOW * window
