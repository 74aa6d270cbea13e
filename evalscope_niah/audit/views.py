"""An audit's reports: a map of condition by length, the verdict, and the replies behind each finding."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

from evalscope_niah.analysis.summary import Summary
from evalscope_niah.audit import sentences
from evalscope_niah.audit.findings import cold_twins, has_replied, twin_key
from evalscope_niah.audit.reproducers import copy_reproducers, write_reproducers
from evalscope_niah.audit.verdict import Audit, AuditFinding, ConditionLength
from evalscope_niah.core.cell import Condition
from evalscope_niah.core.grouping import grouped
from evalscope_niah.core.models import Table
from evalscope_niah.core.notices import Notice
from evalscope_niah.core.rows import Row
from evalscope_niah.core.run import Run
from evalscope_niah.report import notices, verdict, wording
from evalscope_niah.report.blocks import (
    Block,
    Command,
    Fold,
    Heading,
    Heatmap,
    Line,
    Mark,
    Quote,
    lines,
    without_blanks,
)
from evalscope_niah.report.files import PAGE_NAME, SUMMARY_NAME, picture_path
from evalscope_niah.report.output import write_json
from evalscope_niah.report.render.html import write_page
from evalscope_niah.report.score_grid import ScoreGrid
from evalscope_niah.report.summary_file import summary_json

_LONGEST_REPLY, _MOST_LINES = 300, 8
_DOUBTS = {"covered": "not judged", "off_topic": "off topic", "weak_model": "too few right", "incomplete": "incomplete"}


def write_reports(run: Run, summary: Summary, audit: Audit, folder: Path, has_just_run: bool) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    if has_just_run:
        write_reproducers(run, audit, folder)
    elif run.path:
        copy_reproducers(run.path.parent, folder)
    paths = [write_json(summary_json(summary), folder / SUMMARY_NAME), *_pictures(run, summary, audit, folder)]
    return [*paths, write_page(folder / PAGE_NAME, _title(summary), _for_page(run, summary, audit, folder), run)]


def for_terminal(
    run: Run, summary: Summary, audit: Audit, paths: Sequence[Path], said: Collection[Notice]
) -> list[Block]:
    """The verdict comes last, so that it stays on the screen."""
    folder = next((path.parent for path in paths if path.name == PAGE_NAME), Path())
    blocks = [Heading(_title(summary)), *verdict.warnings_and_files(run, summary, paths, said), Line("")]
    blocks += [*_speeds(audit), _map(audit), *lines(sentences.remarks(audit)), *_verdict(audit)]
    return blocks + [command for found in audit.findings for command in _reproducer(found, folder)]


def _for_page(run: Run, summary: Summary, audit: Audit, folder: Path) -> list[Block]:
    about = [wording.server_identity(run.info.server), wording.coverage(summary.statuses)]
    headline, *results = _verdict(audit)
    blocks = [Line(" · ".join(filter(None, about)), "remark"), headline, _map(audit), *results]
    blocks += [*lines(sentences.remarks(audit), "remark"), *verdict.urgent_warnings(summary)]
    blocks += lines(notices.others(run, summary), "warning")
    for found in audit.findings:
        blocks += [
            Heading(f"{sentences.name_of(audit, found.condition)}: {sentences.describe(audit, found)}", _anchor(found))
        ]
        blocks += [*_reproducer(found, folder), _replies(run, found, sentences.style_of(audit))]
    blocks.append(Heading("Each condition by depth", "conditions"))
    for name, rows in _by_condition(run):
        heatmap = Heatmap(rows[0].subset, rows[0].report_label, ScoreGrid.of(rows), None, summary.show_score)
        label = f"{sentences.name_of(audit, name)} ({rows[0].subset}, {rows[0].task})"
        is_first = (rows[0].subset, rows[0].task) == (run.rows[0].subset, run.rows[0].task)
        blocks.append(Fold(label, f"{sentences.result_of(audit, name)}.", [heatmap], name if is_first else ""))
    return [*blocks, *_speeds(audit), *verdict.cost_and_settings(run, summary)]


def _pictures(run: Run, summary: Summary, audit: Audit, folder: Path) -> Iterator[Path]:
    from evalscope_niah.report.render.canvas import Caption
    from evalscope_niah.report.render.heatmap import draw_heatmap, draw_marks

    table, results = _map(audit), [f"{label}: {text}" for label, text in sentences.results(audit).items()]
    notes = [f"{table.title}.", *sentences.not_covered(audit)]
    if fallbacks := run.info.fallbacks:
        notes.append(f"Fallbacks: {'; '.join(fallbacks)}.")
    for subset in summary.subsets:
        path = picture_path(folder, subset)
        draw_marks(path, table, Caption(f"{_title(summary)}: {sentences.headline(audit)[0]}", results, notes))
        yield path
    for name, rows in _by_condition(run):
        path = picture_path(folder, rows[0].subset, rows[0].report_label)
        result = f"{sentences.name_of(audit, name)}: {sentences.result_of(audit, name)}."
        said = [f"{rows[0].subset} · {rows[0].task}", result]
        draw_heatmap(path, ScoreGrid.of(rows), Caption(_title(summary), said), summary.show_score)
        yield path


def _by_condition(run: Run) -> list[tuple[Condition, list[Row]]]:
    """The rows of each subset, task and condition, with that condition."""
    groups = grouped(run.rows, lambda row: (row.subset, row.report_label)).values()
    return [(rows[0].condition, rows) for rows in groups if rows[0].condition]


def _title(summary: Summary) -> str:
    return f"Audit of {verdict.model_of(summary)}"


def _verdict(audit: Audit) -> list[Block]:
    headline, outcome = sentences.headline(audit)
    anchors = {sentences.name_of(audit, found.condition): _anchor(found) for found in reversed(audit.findings)}
    results = [Line(text, label=name, link=anchors.get(name, "")) for name, text in sentences.results(audit).items()]
    return [Line(headline, "headline", outcome=outcome), *results, *lines(sentences.not_covered(audit))]


def _map(audit: Audit) -> Table:
    lengths = sorted({at.context_length for own in audit.conditions.values() for at in own.by_length})
    rows: list[list[Any]] = []
    for name, own in audit.conditions.items():
        marks = {at.context_length: _mark(audit, name, at) for at in own.by_length}
        rows.append([name, *(marks.get(length, Mark("not asked", "unproven")) for length in lengths)])
    title = "Right replies out of those given, by condition and length in tokens"
    return Table(title, ["condition", *wording.length_labels(lengths)], rows)


def _mark(audit: Audit, name: Condition, at: ConditionLength) -> Mark:
    replies = at.cells + at.statuses.get("cut_off", 0)
    counts = [f"{at.right}/{replies}"] if replies else []
    if at.status == "failed":
        own = [each for each in audit.findings if each.condition == name and each.context_length <= at.context_length]
        return Mark(", ".join([*counts, *(found.kind.replace("_", " ") for found in own)]), "failed", _anchor(own[-1]))
    if at.shed:
        counts.append(f"{at.shed} shed")
    if at.status == "passed":
        return Mark(", ".join(counts), "passed", name)
    why = _DOUBTS[at.doubt] if at.doubt else "not exercised"
    if not counts and (at.unsent or set(at.statuses) == {"skipped"}):
        why = "not sent"
    elif not (counts or at.doubt):
        why = "truncated" if "truncated" in at.statuses else "refused"
    return Mark(", ".join([*counts, why]), "unproven", name)


def _speeds(audit: Audit) -> list[Block]:
    cold = audit.conditions["cold"].by_length
    figures: dict[str, list[Any]] = {
        "seconds to the first token": [at.ttft_seconds and f"{at.ttft_seconds:.2f}" for at in cold],
        "prompt tokens a second": [at.prefill_tokens_per_second and round(at.prefill_tokens_per_second) for at in cold],
        "reply tokens a second": [at.decode_tokens_per_second and round(at.decode_tokens_per_second) for at in cold],
    }
    columns = ["tokens", *wording.length_labels([at.context_length for at in cold])]
    rows = [[name, *row] for name, row in figures.items()]
    return without_blanks(Table("Median speed of the cold requests", columns, rows))


def _anchor(found: AuditFinding) -> str:
    return f"{found.condition}_{found.kind}"


def _reproducer(found: AuditFinding, folder: Path) -> list[Block]:
    script = folder / found.reproducer
    purpose = f"Reproduce {found.condition}, {found.kind}, with API_URL set"
    return [Command(purpose, ["sh", script])] if script.is_file() else []


def _replies(run: Run, found: AuditFinding, style: wording.LengthStyle) -> Table:
    """A finding's replies, each beside the one that it is set against: the cold one, or else the baseline's."""
    is_cold = found.condition == "cold"
    twins = cold_twins(run.info.baseline_rows or []) if is_cold else cold_twins(run.rows)
    rows = []
    for number in found.rows:
        row = run.rows[number]
        twin, cached, counted = twins.get(twin_key(row)), row.usage.cached_tokens, row.usage.input_tokens
        tokens = "not reported" if cached is None or not counted else f"{cached:,} of {counted:,}"
        place = f"{style(row.context_length)}, {wording.depth_label(row.depth_percent)}%"
        expected = wording.clipped(", ".join(row.expected), 40)
        rows.append([place, expected, _passage(row), *([twin and _passage(twin)] if twins else []), tokens, number])
    beside = ["the baseline's reply" if is_cold else "the cold reply"] if twins else []
    columns = ["length, depth", "expected", "the reply", *beside, "cached tokens", "row"]
    return Table("The spoilt replies, with their rows in the cells file", columns, rows)


def _passage(row: Row) -> Quote:
    if not has_replied(row):
        return Quote(f"({row.status}) {wording.clipped(row.reason or '', _LONGEST_REPLY)}", keeps_lines=True)
    text = wording.clipped(row.response or "(empty)", _LONGEST_REPLY)
    return Quote(text if text.count("\n") < _MOST_LINES else text.replace("\n", "↵"), keeps_lines=True)
