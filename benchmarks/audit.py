"""How often an audit has a finding, on simulated builds: python benchmarks/audit.py [TRIALS]."""

import sys
from collections.abc import Callable
from functools import cache
from statistics import fmean

from evalscope_niah.audit.design import AuditDesign
from evalscope_niah.audit.findings import suspicions
from evalscope_niah.core.cell import Cell
from evalscope_niah.core.profile import ServerProfile
from evalscope_niah.core.randomness import Rng
from evalscope_niah.core.rows import Row
from evalscope_niah.core.states import State
from evalscope_niah.planning.job import Job
from evalscope_niah.planning.plan import Plan

# The chance of a right answer, and whether a text decides it once for all conditions.
MODELS = {"perfect": (1.0, False), "weak": (0.5, True), "noisy at 90%": (0.9, False), "noisy at 70%": (0.7, False)}
BUGS = [
    ("cold", "garbage"),
    ("cached", "miss"),
    ("cached", "near_miss"),
    ("partial", "miss"),
    ("follow_up", "decoy"),
    ("concurrent", "leak"),
    ("concurrent", "garbage"),
]
Bug = tuple[str, str]


@cache
def plan_of(window: int) -> Plan:
    extra = {"audit": True, "haystack": "generated", "tokenizer_path": "estimate", "calibrate": False}
    server = ServerProfile(window=window)
    job = Job("simulated", "simulated", {"extra_params": extra}, served=True, describe_server=lambda: server)
    return AuditDesign().plan(job)


def build(model: str, trial: int, bug: Bug | None, beyond: int) -> Callable[[Cell], str | None]:
    """Gives a cell's failure. The bug spoils half of the replies in its condition."""
    chance, by_text = MODELS[model]

    def failure(cell: Cell) -> str | None:
        place = (trial, cell.context_length, cell.depth_percent, cell.seed)
        if bug and cell.condition == bug[0] and cell.context_length > beyond and Rng("bug", *place).below(2):
            return bug[1]
        return None if Rng(*place, by_text or cell.condition).random() < chance else "miss"

    return failure


def audited(
    model: str, trial: int, bug: Bug | None = None, beyond: int = 0, window: int = 131_072
) -> tuple[set, float]:
    """Its findings, and its tokens over those that it planned."""
    plan, failure = plan_of(window), build(model, trial, bug, beyond)
    schedule, rows = AuditDesign().schedule(plan, plan.cells, {}, ServerProfile()), list[Row]()
    while cell := schedule.peek():
        schedule.started(cell)
        kind = failure(cell)
        answer = {"state": State.OK, "score": float(not kind), "failure": kind, "response": "A reply."}
        rows.append(plan.row(cell).with_(**answer))
        schedule.finished(cell, rows[-1])
    cost = sum(row.context_length for row in rows) / sum(cell.context_length for cell in plan.cells)
    return {(found.condition, found.kind) for found in suspicions(rows) if found.is_confirmed}, cost


def main(trials: int) -> None:
    for model in MODELS:
        found, costs = zip(*(audited(model, trial) for trial in range(trials)), strict=True)
        print(f"{model}: a finding on {fmean(map(bool, found)):.1%} of sound builds, at {fmean(costs):.2f}x the plan")
        for where, beyond in {"at all lengths": 0, "at the longest alone": 100_000}.items():
            named = fmean(bug in audited(model, n, bug, beyond)[0] for n in range(8) for bug in BUGS)
            print(f"  a bug {where} is named in {named:.0%}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100)
