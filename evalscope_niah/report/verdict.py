"""A run's verdict as blocks: the part that every view shows, and the evidence that only the page has room for."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

from rapidfuzz.distance import Prefix

from evalscope_niah.analysis.effective import MOST_SEEDS
from evalscope_niah.analysis.figures import LengthScore, ScoreSummary
from evalscope_niah.analysis.questions import Question
from evalscope_niah.analysis.summary import SubsetSummary, Summary, TaskSummary
from evalscope_niah.core.grouping import grouped
from evalscope_niah.core.models import Table
from evalscope_niah.core.notices import Notice
from evalscope_niah.core.run import Run
from evalscope_niah.core.spelling import setting
from evalscope_niah.core.states import State
from evalscope_niah.report import charts, notices, sentences, wording
from evalscope_niah.report.blocks import (
    Block,
    Charts,
    Facts,
    Fold,
    Heading,
    Heatmap,
    Line,
    Quote,
    Records,
    Score,
    lines,
    without_blanks,
)
from evalscope_niah.report.score_grid import ScoreGrid
from evalscope_niah.report.summary_file import settings_that_counted
from evalscope_niah.report.wording import LengthStyle
from evalscope_niah.tasks.cases.task import without_instruction
from evalscope_niah.tasks.registry import NOT_RULERS_SCORES, SUITES

MOST_LENGTHS, MOST_QUESTIONS, MOST_RECORDS = 12, 3, 2000
_LENGTH_COLUMNS = ["tokens", "score", "scored", "failures", "first token"]
_CURVES = (
    "The line is the fitted score with its 95% band, and a ring is the plain mean of the cells. The upright line is "
    "the effective length, and the bar on the axis its range."
)


def for_terminal(run: Run, summary: Summary, paths: Sequence[Path], said: Collection[Notice] = ()) -> list[Block]:
    blocks: list[Block] = [Heading(f"{model_of(summary)}, {_threshold(summary)}"), *_leading(summary)]
    # A run that stopped as surely worse has too few cells at any length for a verdict of its own.
    if State.SURELY_WORSE not in summary.unscored:
        blocks += [*_verdicts(summary), Line("")]
    if not any(row.sequential for row in run.rows):  # After `settle`, the means of a few cells only mislead.
        blocks += _all_lengths(summary)
    return [*blocks, *warnings_and_files(run, summary, paths, said)]


def warnings_and_files(run: Run, summary: Summary, paths: Sequence[Path], said: Collection[Notice]) -> list[Block]:
    blocks = [*urgent_warnings(summary, said), *lines(notices.others(run, summary, said), "warning")]
    has_usage = summary.spending.usage.input_tokens or not summary.info.benchmark
    return blocks + lines([wording.spending(summary.spending) if has_usage else None, *map(str, paths)])


def for_page(run: Run, summary: Summary) -> list[Block]:
    name = summary.info.benchmark.name if summary.info.benchmark else "Needle in a haystack"
    about = f"{name} · {_threshold(summary)} · {wording.coverage(summary.statuses)}"
    blocks = [Line(about, "remark"), *_leading(summary), *urgent_warnings(summary), *_verdicts(summary)]
    blocks += lines(notices.others(run, summary), "warning")
    style = wording.style_of(summary)
    for name, rows in grouped(run.rows, lambda row: row.subset).items():
        subset, by_task = summary.subsets[name], grouped(rows, lambda row: row.report_label)
        blocks += [Heading(name, name), *_curves(subset), *_task_map(name, subset, style)]
        if not subset.part.lengths_differ:
            pooled = ScoreGrid.of([row for row in rows if row.report_label in subset.part.pooled_tasks])
            blocks += _evidence(name, "", subset.part, pooled, summary)
        for task, own in subset.tasks.items():
            details = [*_records(name, task, own), *(own.insights.tables() if own.insights else ())]
            if subset.skills:
                evidence = _evidence(name, task, own.part, ScoreGrid.of(by_task[task]), summary)
                inside = [*lines(_remarks(own.part, style, True), "remark"), *evidence, *details]
                is_open = subset.part.lengths_differ and task == subset.part.effective_length.weakest_task
                details = [Fold(task, sentences.verdict(own.part, style), inside, f"{name}-{task}", is_open)]
            blocks += details
        if any(row.context_length == 0 for row in rows):
            blocks.append(Records(name))
    return [*blocks, *cost_and_settings(run, summary)]


def cost_and_settings(run: Run, summary: Summary) -> list[Block]:
    no_price = f"Give {setting('price_input')} and {setting('price_output')} to see the cost in dollars."
    blocks: list[Block] = [Heading("Cost", "cost"), Line(wording.spending(summary.spending))]
    if summary.spending.cost_usd is None:
        blocks.append(Line(no_price, "remark"))
    return [*blocks, Heading("Settings", "settings"), Facts("", list(settings_that_counted(summary, run).items()))]


def model_of(summary: Summary) -> str:
    return wording.model_label(summary.model, summary.info.simulated)


def _leading(summary: Summary) -> list[Block]:
    mean = wording.benchmark_mean(summary.info)
    return [Line(mean, "headline")] if mean else []


def _threshold(summary: Summary) -> str:
    return wording.threshold_label(summary.threshold, summary.has_bases)


def urgent_warnings(summary: Summary, said: Collection[Notice] = ()) -> list[Block]:
    """What points at the server, or says that the run is not whole."""
    return lines([sentences.interruption(summary), *notices.urgent(summary, said)], "warning")


def _verdicts(summary: Summary) -> Iterator[Block]:
    style = wording.style_of(summary)
    if any(task in SUITES["ruler"] for subset in summary.subsets.values() for task in subset.tasks):
        yield Line(NOT_RULERS_SCORES, "remark")
    for name, subset in summary.subsets.items():
        yield Line(sentences.verdict(subset.part, style), "headline", name)
        own = {
            task: sentences.task_line(each.part, style, subset.has_several_lengths)
            for task, each in subset.tasks.items()
            if subset.skills or each.part.base or each.part.sampled
        }
        for line, tasks in grouped(own, own.__getitem__).items():
            yield Line(line, "item", ", ".join(tasks), f"{name}-{tasks[0]}" if subset.skills else "")
        if 1 < len(subset.skills) < len(subset.tasks) and (by_skill := sentences.skills_verdict(subset.skills, style)):
            yield Line(f"It {by_skill}.", "remark")
        yield from lines(_remarks(subset.part, style, subset.part.effective_length.settled is None), "remark")
        for task, each in subset.tasks.items():
            if each.insights and not each.insights.points_at_the_server:
                yield from (Line(line, "remark", task) for line in each.insights.lines())
            failed = [pair for pair in _asked(each.questions) if pair[0].kind in ("lost", "missed", "never_could")]
            for question, text in failed[:MOST_QUESTIONS]:
                line = f"{question.score:.2f}, {_kind(question)}: {wording.clipped(text, 90)}"
                yield Line(line, "remark", question.record or task)


def _remarks(part: ScoreSummary, style: LengthStyle, with_score: bool) -> list[str | None]:
    of_cells = [sentences.score_line(part), sentences.reading_line(part)] if with_score else []
    return [*of_cells, *sentences.caveats(part, style), *sentences.remarks(part, style)]


def _all_lengths(summary: Summary) -> list[Block]:
    """The terminal's table. Tasks that were asked at other lengths stand apart, if each was asked at several."""
    parts: dict[str, ScoreSummary] = {}
    for name, subset in summary.subsets.items():
        tasks = {f"{name} {task}": subset.tasks[task].part for task in subset.part.pooled_tasks}
        apart = {label: part for label, part in tasks.items() if len(part.curve) > 1}
        parts |= apart if subset.part.lengths_differ else {name: subset.part}
    rows, style = [], wording.style_of(summary)
    for label, part in parts.items():
        asked = [at for at in part.by_length if _was_asked(at)]
        left = [at for at in part.by_length if not _was_asked(at) and at.outcome != "unsettled"]
        # Neighbouring lengths share a row where there are many, and so do all that were not asked.
        for number, group in enumerate([*_bins(asked, MOST_LENGTHS), *_bins(left, 1)]):
            rows.append(["" if number else label, *_of_lengths(group, style)])
    return without_blanks(Table("", ["subset", *_LENGTH_COLUMNS], rows))


def _was_asked(length: LengthScore) -> bool:
    return set(length.statuses) != {"skipped"}


def _length_table(part: ScoreSummary, style: LengthStyle) -> Table:
    fitted = {point.context_length: f"{point.score:.3f} ({wording.span(point)})" for point in part.curve}
    rows = [
        [
            *_of_lengths([at], style),
            wording.span(at),
            fitted.get(at.context_length),
            "assumed to pass" if at.context_length in part.effective_length.assumed else at.outcome,
            f"over {MOST_SEEDS}" if at.more_seeds is None and at.outcome in ("pass", "fail") else at.more_seeds,
        ]
        for at in part.by_length
    ]
    return Table("", [*_LENGTH_COLUMNS, "95% interval", "curve (95% band)", "outcome", "more seeds to be sure"], rows)


def _of_lengths(group: Sequence[LengthScore], style: LengthStyle) -> list[Any]:
    scored = [at for at in group if at.score is not None]
    score = sum((at.score or 0) * at.cells for at in scored) / sum(at.cells for at in scored) if scored else None
    failures, gaps = (sum((Counter(getattr(at, name)) for at in group), Counter()) for name in ("failures", "gaps"))
    causes = [f"{count:,} {state.meaning.label.partition(' (')[0]}" for state, count in gaps.items()]
    cells, wait = sum(at.cells for at in group), group[len(group) // 2].ttft_seconds
    return [
        "-".join(dict.fromkeys(style(at.context_length) for at in (group[0], group[-1]))),
        score,
        f"{cells}/{cells + gaps.total()}",
        ", ".join(filter(None, [wording.failure_counts(failures), *causes])),
        None if wait is None else f"{wait:.2f} s",
    ]


def _bins(values: list[LengthScore], most: int) -> list[list[LengthScore]]:
    count = min(len(values), most)
    return [values[index * len(values) // count : (index + 1) * len(values) // count] for index in range(count)]


def _curves(subset: SubsetSummary) -> list[Block]:
    able = {task: own.part for task, own in subset.tasks.items() if own.part.effective_length.limited_by != "task"}
    drawn = [charts.of_task(task, "", part) for task, part in able.items() if part.curve]
    return [Charts(drawn), Line(_CURVES, "remark")] if drawn else []


def _task_map(name: str, subset: SubsetSummary, style: LengthStyle) -> list[Block]:
    lengths = [at.context_length for at in subset.part.by_length]
    rows: list[list[Any]] = []
    for skill in subset.skills:
        rows.append([sentences.skill_name(skill)])
        for task in subset.tasks_of(skill):
            part = subset.tasks[task].part
            scores = {at.context_length: at.score for at in part.by_length}
            holds = wording.holds_to(part.effective_length, style)
            rows.append([Quote(task, f"{name}-{task}"), holds, *(Score(scores.get(length)) for length in lengths)])
    table = Table("Mean score by task and length", ["task", "holds to (range)", *map(style, lengths)], rows)
    return [table, Line("A dash means no score. The task's own heatmap says why.", "remark")] if rows else []


def _evidence(subset: str, task: str, part: ScoreSummary, grid: ScoreGrid, summary: Summary) -> Iterator[Block]:
    style = wording.style_of(summary)
    if grid.at:
        yield Heatmap(subset, task, grid, part.effective_length.tokens, summary.show_score)
    yield from lines([sentences.failures_line(part, style)], "remark")
    if part.by_depth:
        yield Charts([charts.by_depth(part)])
    if part.by_depth and part.sampled:
        yield Line("A search does not ask all depths at the same lengths, so their scores may mislead.", "remark")
    needles = []
    for each in part.by_needle:
        if each.text or len(part.by_needle) > 1:
            name = f"{each.needle}. {wording.clipped(each.text.strip(), 300)}" if each.text else ""
            needles.append(
                [Quote(name or f"Needle {each.needle} of each cell"), each.score, wording.span(each), each.cells]
            )
    yield from without_blanks(Table("Recall by needle", ["needle", "found", "95% interval", "cells"], needles))
    yield Fold("", "Figures by length", without_blanks(_length_table(part, style)), is_open=bool(part.failures))


def _records(subset: str, task: str, own: TaskSummary) -> Iterator[Block]:
    lengths = [at.context_length for at in own.part.by_length]

    def records(what: str, columns: list[str], found: Sequence[Any], rows: list[list[Any]], items: Any) -> Records:
        for row, each in zip(rows, found, strict=True):
            row += [Score(each.score), *(Score(each.by_length.get(length)) for length in lengths)]
        some = f": {MOST_RECORDS:,} of {len(rows):,}" if len(rows) > MOST_RECORDS else ""
        columns = [what, *columns, "score", *wording.length_labels(lengths)]
        return Records(subset, task, Table(f"Each {what}, worst first{some}", columns, rows[:MOST_RECORDS]), items)

    if questions := own.questions:
        has_controls = any((each.context_only, each.no_context) != (None, None) for each in questions)
        rows: list[list[Any]] = [
            [wording.clipped(text, 140), each.record, wording.clipped(", ".join(each.expected), 40), _kind(each)]
            + ([Score(each.context_only), Score(each.no_context)] if has_controls else [])
            for each, text in _asked(questions)
        ]
        columns = ["record", "expected", "kind", *(["context alone", "no context"] if has_controls else [])]
        yield records("question", columns, questions, rows, [[each.item] for each in questions])
    if labels := own.labels:
        rows = [[wording.clipped(each.label, 140), len(each.items)] for each in labels]
        yield records("label", ["queries"], labels, rows, [each.items for each in labels])


def _asked(questions: Sequence[Question]) -> list[tuple[Question, str]]:
    """Each question with the words that tell it from the others: no instruction, and no opening that all have."""
    texts = [without_instruction(each.question) for each in questions]
    shared = Prefix.similarity(min(texts), max(texts)) if len(set(texts)) > 1 else 0
    start = max(texts[0].rfind("\n", 0, shared) + 1, shared - 30) if shared > 60 else 0
    return [(each, f"...{text[start:]}" if start else text) for each, text in zip(questions, texts, strict=True)]


def _kind(question: Question) -> str:
    kind = sentences.KINDS[question.kind] if question.kind else "not scored"
    return f"set aside ({kind})" if question.set_aside else kind
