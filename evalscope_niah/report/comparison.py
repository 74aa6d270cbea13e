"""Runs side by side as blocks: one table, which is best, and each later run against the first."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from evalscope_niah import __version__
from evalscope_niah.analysis.accounting import providers
from evalscope_niah.analysis.comparison import SIDES, Comparison, Flip, SideBySide, SubsetChange, Timing
from evalscope_niah.analysis.decision import Change
from evalscope_niah.analysis.drift import ReplyChange
from evalscope_niah.analysis.standings import Entry, Rank, Ranking, Spot
from evalscope_niah.core.grouping import grouped
from evalscope_niah.core.models import Table
from evalscope_niah.core.run import Run
from evalscope_niah.report import decision, wording
from evalscope_niah.report.blocks import (
    Block,
    Chart,
    Charts,
    Command,
    Facts,
    Fold,
    Heading,
    Line,
    Picture,
    Quote,
    Score,
    lines,
    without_blanks,
)
from evalscope_niah.report.gate import judge_checks
from evalscope_niah.report.wording import LengthStyle
from evalscope_niah.store.cells_file import CELLS_NAME
from evalscope_niah.store.scores import count_statuses, on_grid

MOST_FLIPS, MOST_FLIPS_ON_A_PAGE, MOST_ROWS = 5, 500, 40
_MARKS = {"window": "window", "unknown": "-", "task": "-"}
_CACHE = {"uncached": "uncached", "cached": "cached", "unreported": "perhaps cached"}
_LACKS = {"window": "beyond its window", "unknown": "not measured", "task": "a task is beyond it"}


def in_brief(runs: SideBySide, with_details: bool) -> list[Block]:
    """The comparison for the terminal and Markdown. What was asked for comes last, so that it stays on the screen."""
    best_is_last = with_details and runs.ranking.at
    blocks = [*overview(runs), *([] if best_is_last else _best_if_ranked(runs)), Line("")]
    if len(runs.comparisons) == 1:
        for name, part in runs.comparisons[0].subsets.items():
            tables = _tables(name, part) if with_details else []
            blocks += [*(each for each in tables if len(each.rows) <= MOST_ROWS), *_first_flips(name, part.flipped)]
    return [*blocks, *_outcomes(runs), *(best_blocks(runs) if best_is_last else [])]


def for_page(runs: SideBySide, charts: Sequence[Chart], maps: Mapping[tuple[int, str], Path]) -> list[Block]:
    blocks = [*overview(runs), *_best_if_ranked(runs), *(_outcomes(runs) if len(runs.runs) == 2 else [])]
    blocks += [Heading("Curves", "curves"), Charts(charts)]
    if runs.comparisons:
        blocks.append(Heading(f"Against {runs.labels[0]}", "against"))
    for index, pair in enumerate(runs.comparisons, 1):
        inside = _outcome(runs, index) if len(runs.runs) > 2 else []
        for name, part in pair.subsets.items():
            if (index, name) in maps:
                inside.append(Picture(maps[index, name], f"The difference in score by length and depth, {name}"))
            inside += _tables(name, part)
            if part.flipped:
                inside.append(_all_flips(runs, index, name))
        blocks.append(Fold(runs.labels[index], _short_outcome(pair), inside, f"run-{index}", len(runs.runs) == 2))
    facts = [(label, _about(run)) for label, run in zip(runs.labels, runs.runs, strict=True)]
    return [*blocks, Heading("The runs", "runs"), Facts("", facts)]


def overview(runs: SideBySide) -> list[Block]:
    lengths, series = [spot.context_length for spot in runs.table[0].by_length], by_series(runs)
    has_base = any(entry.base for entry in runs.table)
    style = _style_of(runs)
    links = {label: f"run-{index}" if index else "runs" for index, label in enumerate(runs.labels)}
    rows: list[list[Any]] = []
    for name, entries in series.items():
        if len(series) > 1:
            rows.append([name])
        longest = max((entry.curve[-1].context_length for entry in entries if entry.curve), default=0)
        for entry in entries:
            base = [Score(entry.base.score if entry.base else None)] if has_base else []
            figures = [*map(_spot, entry.by_length), _holds_to(entry, style), _area(entry, longest, style)]
            rows.append([Quote(entry.run, links[entry.run]), *base, *figures])
    columns = ["run", *(["base"] if has_base else []), *map(style, lengths), "holds to (range)", "area"]
    means = zip(runs.labels, (wording.benchmark_mean(run.info) for run in runs.runs), strict=True)
    blocks: list[Block] = [Line(mean, label=label) for label, mean in means if mean]
    if blocks:
        blocks.append(Line(""))
    blocks += [Table("", columns, rows), Line(protocol(runs)), Line(_legend(runs.table))]
    for label, run in zip(runs.labels, runs.runs, strict=True):
        blocks += [Line(f"Its scores prove nothing: {each.reason}.", "warning", label) for each in judge_checks(run)]
        if mix := wording.provider_mix(providers(run.rows)):
            blocks.append(Line(mix, "warning", label))
        if any(row.is_lost for row in on_grid(run.rows)):
            blocks.append(Line(f"{wording.coverage(count_statuses(run.rows))}.", "warning", label))
    return blocks


def best_blocks(runs: SideBySide) -> list[Block]:
    return [Line(""), Line(best_line(runs.ranking, _style_of(runs)), "headline")]


def _best_if_ranked(runs: SideBySide) -> list[Block]:
    return best_blocks(runs) if runs.ranking.at or len(runs.runs) > 2 else []


def _style_of(runs: SideBySide) -> LengthStyle:
    """One style for the table's columns and its effective lengths, which may end at a length that has no column."""
    lengths = {spot.context_length for spot in runs.table[0].by_length}
    for entry in runs.table:
        found = entry.effective_length
        lengths |= {found.low, found.tokens or 0, found.high}
    return LengthStyle.of(lengths)


def by_series(runs: SideBySide) -> dict[str, list[Entry]]:
    return grouped(runs.table, lambda entry: f"{entry.subset}, {entry.task}")


def _spot(spot: Spot) -> Score:
    return Score(spot.score, f"({spot.score:.2f})" if spot.basis == "between" else _MARKS.get(spot.basis, ""))


def _area(entry: Entry, longest: int, style: LengthStyle) -> str | None:
    if entry.area is None:
        return None
    own = entry.curve[-1].context_length
    return f"{entry.area.score:.2f}" + (f" to {style(own)}" if own < longest else "")


def protocol(runs: SideBySide) -> str:
    """One line, from which a reader of a model card knows what was measured."""

    def each(values: Any) -> str:
        return " or ".join(dict.fromkeys(filter(None, values)))

    tasks, subsets = (dict.fromkeys(getattr(entry, name) for entry in runs.table) for name in ("task", "subset"))
    notices = [notice for run in runs.runs for notice in run.info.notices]
    replies = sorted(sum(row.is_scored for row in run.rows) for run in runs.runs)
    facts = [
        f"evalscope-niah {each(run.info.plugin_version for run in runs.runs) or __version__}",
        f"{', '.join(tasks)} in {' and '.join(subsets)}",
        (haystacks := each(name for run in runs.runs for name in run.info.haystacks.values()))
        and f"haystack {haystacks}",
        f"{' to '.join(dict.fromkeys(f'{n:,}' for n in (replies[0], replies[-1])))} replies a run",
        (scorers := each(row.scorer for run in runs.runs for row in run.rows)) and f"scored by {scorers}",
        wording.threshold_label(runs.rules.threshold, any(entry.base for entry in runs.table)),
        *dict.fromkeys(notice.fallback for notice in notices if notice.code != "room_for_the_answer"),
    ]
    return f"Protocol: {'; '.join(filter(None, facts))}."


def _legend(table: Sequence[Entry]) -> str:
    bases = {spot.basis for entry in table for spot in entry.by_length}
    notes = {
        "base is the score with no haystack": any(entry.base for entry in table),
        "area is the curve's mean over log length": True,
        "window is beyond the server's window": "window" in bases,
        "a score in brackets lies between two that were asked": "between" in bases,
        "a dash was not measured": bool(bases & {"unknown", "task"}),
    }
    return f"The scores are those of each run's fitted curve; {'; '.join(note for note in notes if notes[note])}."


def _holds_to(entry: Entry, style: LengthStyle) -> str:
    """The effective length, with the plain mean that decided it where the curve seems to say otherwise."""
    found, text = entry.effective_length, wording.holds_to(entry.effective_length, style)
    if found.settled is not None:
        return text
    for at in entry.by_length:
        if at.mean is None or at.context_length not in (found.tokens, found.next_length):
            continue
        if (at.mean >= found.pass_mark) != ((at.score or 0) >= found.pass_mark):
            return f"{text}, as the cells at {style(at.context_length)} gave {at.mean:.2f}"
    return text


def best_line(ranking: Ranking, style: LengthStyle | None = None) -> str:
    """Which run is best. Under a table, it takes the table's `style`."""
    style = style or LengthStyle.of(ranking.lengths)
    where = f"{'at' if len(ranking.lengths) == 1 else 'over'} {style.from_to(ranking.lengths) or 'any length'}"
    if ranking.best is None:
        return f"No run has a score {where}{'' if ranking.series else ' in a task that all have'}."
    best, *others = ranking.runs
    mean = f", on the mean of {len(ranking.series)} curves" if len(ranking.series) > 1 else ""
    line = f"Best {where}{mean}: {best.run}, with {best.score:.2f} ({best.low:.2f} to {best.high:.2f})."
    if not others:
        return line
    close = [each for each in others if each.run in ranking.close]
    named = [f"{each.run} ({_shown(each)})" for each in close or others[:1]]
    if close:
        return f"{line} The lead is not clear, as these may be as good: {', '.join(named)}."
    return f"{line} The lead is clear, and next is {named[0]}."


def _shown(rank: Rank) -> str:
    lacks = ", ".join(_LACKS[basis] for basis in rank.lacks)
    if not lacks:
        return f"{rank.score:.2f}"
    return f"{rank.score:.2f}, in part {lacks}" if rank.score else lacks


def _about(run: Run) -> str:
    facts = [run.model, wording.coverage(count_statuses(run.rows)), wording.server_identity(run.info.server)]
    return "; ".join(filter(None, [*facts, *run.info.fallbacks]))


def _outcomes(runs: SideBySide) -> list[Block]:
    if len(runs.comparisons) == 1:
        return _outcome(runs, 1)
    pairs = zip(runs.labels[1:], runs.comparisons, strict=True)
    items = [Line(_short_outcome(pair), "item", label) for label, pair in pairs]
    return [Line(f"Against {runs.labels[0]}:"), *items] if items else []


def _short_outcome(pair: Comparison) -> str:
    why = decision.reasons(pair)[:1] if pair.findings else decision.described(pair.doubts)[:1]
    why = why or (["the runs share too few cells"] if pair.outcome == "inconclusive" else [])
    return " ".join(filter(None, (f"{': '.join([decision.WORDS[pair.outcome], *why])}.", decision.kept_line(pair))))


def _outcome(runs: SideBySide, index: int) -> list[Block]:
    pair, label = runs.comparisons[index - 1], f"{runs.labels[index]} against {runs.labels[0]}"
    notes = lines([_replies_line(pair), *pair.notes], "remark")
    notes += [
        Line(f"{_flipped(part.flipped)} in {name}.", "remark", link=f"flips-{index}-{name}")
        for name, part in pair.subsets.items()
        if part.flipped
    ]
    return decision.outcome_blocks(pair, runs.runs[0], runs.runs[index], label, notes)


def _tables(subset: str, part: SubsetChange) -> list[Any]:
    """A subset's tables by length and by task, without those that have nothing to show."""
    lengths, scores = part.by_length, ["baseline", "candidate", "difference", "95% interval", "cells"]
    style = LengthStyle.of([at.context_length for at in lengths])
    by_task = [[each.task, *_scores(each)] for each in part.by_task if len(part.by_task) > 1]
    replies = [
        [style(at.context_length), *(f(change) for change in (at.replies, at.noise_floor) for f in (_changed, _drift))]
        for at in lengths
    ]
    failures = [[style(at.context_length), *map(wording.failure_counts, at.failures.values())] for at in lengths]
    speeds: list[list[Any]] = [
        [f"{style(at.context_length)}, {_CACHE[kind]}", *(_timing(getattr(at.speed[side], kind)) for side in SIDES)]
        for at in lengths
        for kind in _CACHE
    ]
    tables = [
        Table(
            "Means of the shared cells",
            ["length", *scores],
            [[style(at.context_length), *_scores(at)] for at in lengths],
        ),
        Table("The same by task", ["task", *scores], by_task),
        Table("Replies", ["length", "changed", "drift (95% interval)", "changed in a repeat", "its drift"], replies),
        Table("Failures in all cells", ["length", *SIDES], failures),
        Table("Median seconds a request", ["length", *SIDES], speeds),
    ]
    return [shown for each in tables for shown in without_blanks(each._replace(title=f"{each.title}, {subset}"))]


def _scores(at: Change) -> list[Any]:
    return [at.baseline, at.candidate, at.difference, decision.interval(at), at.cells or None]


def _timing(timing: Timing | None) -> str | None:
    if timing is None:
        return None
    return f"{timing.seconds:.2f}" + ("" if timing.ttft_seconds is None else f", first token {timing.ttft_seconds:.2f}")


def _replies_line(pair: Comparison) -> str | None:
    def said(change: ReplyChange) -> str:
        return f"{_changed(change)} replies changed" + (f", with a drift of {_drift(change)}" if change.drift else "")

    floor = f" In a repeat of the baseline, {said(pair.noise_floor)}." if pair.noise_floor else ""
    return f"{said(pair.replies)}.{floor}" if pair.replies else None


def _changed(change: ReplyChange | None) -> str | None:
    return f"{change.changed:,} of {change.compared:,}" if change else None


def _drift(change: ReplyChange | None) -> str | None:
    if change is None or (found := change.drift) is None:
        return None
    interval = "" if found.low is None else f" ({found.low:.4f} to {found.high:.4f})"
    # Replies that part at their first token have no drift.
    some = f" on {wording.plural(found.cells, 'cell')}" if found.cells < change.compared else ""
    return f"{found.mean:.4f}{interval}{some}"


def _flipped(flips: Sequence[Flip]) -> str:
    return f"{wording.plural(len(flips), 'cell')} flipped"


def _place(flip: Flip, style: LengthStyle) -> str:
    record = "" if flip.item is None else f", {flip.record or f'query {flip.item + 1}'}"
    task = f"{flip.task}, {flip.condition}" if flip.condition else flip.task
    return f"{task}, {style(flip.context_length)} tokens, depth {flip.depth_percent:g}%, seed {flip.seed}{record}"


def _sides(flip: Flip) -> Iterator[tuple[str, str]]:
    for result, reply in ((flip.baseline, flip.baseline_response), (flip.candidate, flip.candidate_response)):
        yield wording.table_value(result), reply or ""


def _first_flips(subset: str, flips: Sequence[Flip]) -> list[Block]:
    style = LengthStyle.of([flip.context_length for flip in flips])
    rows = [
        [
            _place(flip, style),
            str(flip.candidate_row),
            *(Quote(f"{a} {wording.clipped(b, 60)}") for a, b in _sides(flip)),
        ]
        for flip in flips[:MOST_FLIPS]
    ]
    title = f"Flipped cells, {subset}: {len(rows)} of {len(flips):,}"
    return without_blanks(Table(title, ["cell", "row", *SIDES], rows))


def _all_flips(runs: SideBySide, index: int, subset: str) -> Fold:
    """For the page: each flipped cell with both replies, and the command that rebuilds its prompt."""
    flips, labels = runs.comparisons[index - 1].subsets[subset].flipped, (runs.labels[0], runs.labels[index])
    style, shown = LengthStyle.of([flip.context_length for flip in flips]), []
    for flip in flips[:MOST_FLIPS_ON_A_PAGE]:
        facts = [("Question", flip.question), ("Expected", "\n".join(flip.expected))]
        facts += [(f"{label}: {result}", reply) for label, (result, reply) in zip(labels, _sides(flip), strict=True)]
        side, row = (0, flip.baseline_row) if flip.candidate == "skipped" else (index, flip.candidate_row)
        words: list[str | Path] = [
            "evalscope-niah",
            "reconstruct",
            runs.runs[side].path or CELLS_NAME,
            "--row",
            str(row),
        ]
        shown.append(Facts(_place(flip, style), facts, Command("The prompt", words)))
    rest = f" The JSON has those after the first {len(shown)}." if len(shown) < len(flips) else ""
    return Fold(subset, f"{_flipped(flips)}, losses first.{rest}", shown, f"flips-{index}-{subset}")
