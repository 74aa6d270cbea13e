"""The runs of a comparison with their labels, and the lines and tables that every view of it shares."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from evalscope_niah.analysis.comparison import SIDES, Comparison, Flip, SubsetChange, Timing
from evalscope_niah.analysis.decision import Change, DecisionOutcome
from evalscope_niah.analysis.drift import ReplyChange
from evalscope_niah.core.errors import InputError
from evalscope_niah.core.models import Table
from evalscope_niah.core.rows import SCHEMA_VERSION
from evalscope_niah.core.run import Run
from evalscope_niah.report import wording
from evalscope_niah.report.decision import headline
from evalscope_niah.report.wording import model_label
from evalscope_niah.store.cells_file import CELLS_NAME
from evalscope_niah.store.scores import count_statuses

_IDENTITY = ("kind", "build", "model_file", "quantisation", "window", "digest")


@dataclass(frozen=True)
class View:
    runs: Sequence[Run]
    labels: Sequence[str]
    comparisons: Sequence[Comparison]

    @property
    def outcome(self) -> DecisionOutcome:
        """The worst."""
        return max((pair.outcome for pair in self.comparisons), key=get_args(DecisionOutcome).index)

    @property
    def candidates(self) -> Iterator[tuple[int, str, Comparison]]:
        return ((index, self.labels[index], pair) for index, pair in enumerate(self.comparisons, 1))

    def describe(self, index: int) -> str:
        run = self.runs[index]
        facts = [_coverage(run), run.model, wording.server_identity(run.info.server), *run.info.fallbacks]
        return f"{self.labels[index]}: {'; '.join(fact for fact in facts if fact not in self.labels[index])}"

    def notes(self, index: int) -> list[str]:
        pair, asked = (
            self.comparisons[index - 1],
            (self.runs[number].info.settings.get("logprobs") for number in (0, index)),
        )
        no_drift = "Drift is not shown: it needs the same prompts, and log-probabilities from both servers."
        if any(asked) and not (pair.replies and pair.replies.drift):
            return [*pair.notes, no_drift]
        return pair.notes

    def as_json(self) -> dict[str, Any]:
        return {
            "schema_version": SCHEMA_VERSION,
            "outcome": self.outcome,
            "runs": [
                {"label": label, "model": run.model, "path": run.path and str(run.path), "coverage": _coverage(run)}
                | {
                    "simulated": run.info.simulated,
                    "fallbacks": run.info.fallbacks,
                    "server": run.info.server.for_reports(),
                }
                for label, run in zip(self.labels, self.runs, strict=True)
            ],
            "comparisons": [
                {"baseline": self.labels[0], "candidate": label, "headline": headline(pair), **pair.model_dump()}
                | {"notes": self.notes(index)}
                for index, label, pair in self.candidates
            ],
        }


def difference_line(part: Change) -> str:
    if part.low is None:
        return "nothing was scored by both runs"
    return f"{part.difference:+.3f} (95% interval {wording.span(part, '+')}) on {wording.plural(part.cells, 'cell')}"


def replies_line(pair: Comparison) -> str | None:
    def said(change: ReplyChange) -> str:
        return f"{changed(change)} replies changed" + (f", with a drift of {drift(change)}" if change.drift else "")

    if pair.replies is None:
        return None
    floor = f" In a repeat of the baseline, {said(pair.noise_floor)}." if pair.noise_floor else ""
    return f"{said(pair.replies)}.{floor}"


def flip_place(flip: Flip) -> str:
    record = "" if flip.item is None else f", {flip.record or f'query {flip.item + 1}'}"
    task = f"{flip.task}, {flip.condition}" if flip.condition else flip.task
    return f"{task}, {flip.context_length:,} tokens, depth {flip.depth_percent:g}%, seed {flip.seed}{record}"


def changed(change: ReplyChange | None) -> str | None:
    return f"{change.changed:,} of {change.compared:,}" if change else None


def drift(change: ReplyChange | None) -> str | None:
    found = change.drift if change else None
    if found is None:
        return None
    interval = "" if found.low is None else f" ({found.low:.4f} to {found.high:.4f})"
    # Replies that part at their first token have no drift.
    some = f" on {wording.plural(found.cells, 'cell')}" if change and found.cells < change.compared else ""
    return f"{found.mean:.4f}{interval}{some}"


def tables(part: SubsetChange) -> list[Table]:
    """Those that have something to show."""
    lengths, scores = part.by_length, ["baseline", "candidate", "difference", "95% interval", "cells"]
    speeds = [
        [length.context_length, kind, *(_timing(getattr(length.speed[side], kind)) for side in SIDES)]
        for length in lengths
        for kind in ("uncached", "cached")
    ]
    candidates = [
        Table("Scores", ["length", *scores], [[length.context_length, *_scores(length)] for length in lengths]),
        Table(
            "Scores by task",
            ["task", *scores],
            [[task.task, *_scores(task)] for task in part.by_task if len(part.by_task) > 1],
        ),
        Table(
            "Replies",
            ["length", "changed", "drift (95% interval)", "changed in a repeat", "drift in a repeat"],
            [
                [
                    length.context_length,
                    *(f(replies) for replies in (length.replies, length.noise_floor) for f in (changed, drift)),
                ]
                for length in lengths
            ],
        ),
        Table(
            "Failures",
            ["length", "baseline's failures", "candidate's failures"],
            [[length.context_length, *map(wording.failure_counts, length.failures.values())] for length in lengths],
        ),
        Table("Median seconds a request", ["length", "requests", *SIDES], [row for row in speeds if any(row[2:])]),
    ]
    return [shown for table in candidates if (shown := _without_blanks(table)).rows]


def _without_blanks(table: Table) -> Table:
    rows = [row for row in table.rows if any(value is not None for value in row[1:])]
    kept = [index for index in range(len(table.columns)) if any(row[index] is not None for row in rows)]
    return Table(
        table.title, [table.columns[index] for index in kept], [[row[index] for index in kept] for row in rows]
    )


def _scores(at: Change) -> list[Any]:
    return [at.baseline, at.candidate, at.difference, wording.span(at, "+"), at.cells]


def _timing(timing: Timing | None) -> str | None:
    if timing is None:
        return None
    return f"{timing.seconds:.2f}" + ("" if timing.ttft_seconds is None else f", first token {timing.ttft_seconds:.2f}")


def _coverage(run: Run) -> str:
    return wording.coverage(count_statuses(run.rows))


def labels_of(runs: Sequence[Run], given: Sequence[str] = ()) -> list[str]:
    """The given ones, else each run's own label, else what differs in the model and server, else its folder."""
    if given and len(given) != len(runs):
        raise InputError(f"--label: give it once for each of the {len(runs)} runs, in their order.")
    facts = [[run.model, *(_fact(run, name) for name in _IDENTITY)] for run in runs]
    telling: list[int] = []
    for index in range(len(_IDENTITY) + 1):
        if _kinds(facts, [*telling, index]) > _kinds(facts, telling):
            telling.append(index)
    derived = [", ".join(filter(None, (run_facts[index] for index in telling))) for run_facts in facts]
    names = list(given) or [
        str(run.info.settings.get("label") or name) for run, name in zip(runs, derived, strict=True)
    ]
    for fallback in (_folder, lambda run: str(run.path or "")):
        more = [" ".join(filter(None, (name, fallback(run)))) for name, run in zip(names, runs, strict=True)]
        if len(set(more)) > len(set(names)) or not all(names):
            names = [
                name if name and names.count(name) == 1 else other for name, other in zip(names, more, strict=True)
            ]
    # Only a run that is given twice is still not told apart.
    names = [
        name if name and names.count(name) == 1 else f"{name or 'run'} ({number})"
        for number, name in enumerate(names, 1)
    ]
    return [model_label(name, run.info.simulated) for name, run in zip(names, runs, strict=True)]


def _fact(run: Run, name: str) -> str:
    value = getattr(run.info.server, name, None)
    return (
        "" if not value else f"window {value:,}" if name == "window" else str(value)[: 12 if name == "digest" else None]
    )


def _kinds(facts: list[list[str]], indices: list[int]) -> int:
    return len({tuple(run_facts[index] for index in indices) for run_facts in facts})


def _folder(run: Run) -> str:
    """A run's outputs folder is three levels above its cells file."""
    path = (run.path or Path()).resolve()
    if run.path is None or path.name != CELLS_NAME:
        return path.stem if run.path else ""
    return (path.parents[2] if path.parent.parent.name == "reports" else path.parent).name
