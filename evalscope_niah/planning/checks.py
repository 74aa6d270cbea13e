"""Checks that the cells fit their lengths, and that the test means something."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from evalscope_niah.core.cell import Cell, Language
from evalscope_niah.core.errors import InputError
from evalscope_niah.core.grouping import grouped
from evalscope_niah.core.notices import Notice, Notices
from evalscope_niah.core.run import JUDGED
from evalscope_niah.core.spelling import setting
from evalscope_niah.prompts.builder import PromptBuilder, PromptOptions
from evalscope_niah.prompts.haystacks import Haystack
from evalscope_niah.prompts.sharing import SharedHaystacks
from evalscope_niah.prompts.sizing import SLACK
from evalscope_niah.settings import axes
from evalscope_niah.settings.model import Settings
from evalscope_niah.tasks.base import Task, make_problem
from evalscope_niah.tasks.optional import ChecksScorer, FixedNeedles
from evalscope_niah.text import templates
from evalscope_niah.text.normalise import count_han

_CELLS_TRIED = 20
_CHARACTERS_PER_TOKEN = {"english": 5, "chinese": 2}
_SEARCHED_CHARACTERS = 8_000_000


def check_grid(settings: Settings, notices: Notices) -> None:
    depths = axes.depths(settings)
    if len(depths) > 1 and depths[-1] <= 1:
        notices.warn(
            "depths_as_fractions",
            "Every depth is within the first 1% of the haystack. Depths are percents: the end is 100, not 1.",
        )
    prefixes = {"context_lengths": "context_lengths_", "document_depth_percents": "document_depth_percent_"}
    for listed, prefix in prefixes.items():
        unused = sorted(name for name in settings.model_fields_set if name.startswith(prefix))
        if getattr(settings, listed) and unused:
            notices.warn("unused_setting", f"{listed} is given, so {', '.join(unused)} has no effect.")


def check_task(task: Task, scorer: str, subsets: Sequence[Language], notices: Notices) -> None:
    is_judged = scorer in JUDGED
    if isinstance(task, ChecksScorer):
        task.check_scorer("judge" if is_judged else scorer)
    for note in task.notes:
        notice = Notice(code="task_data", text=note) if isinstance(note, str) else note
        if notice.subset not in (None, *subsets):
            continue
        if notice.code == "rival_values":
            # Under rule_then_judge, the judge never sees what the rule has credited.
            if scorer != "judge":
                raise InputError(notice.text)
        elif not (notice.code == "several_candidates" and is_judged):
            notices.add(notice)


def tasks_that_share(tasks: Mapping[str, Task], options: PromptOptions, notices: Notices) -> list[str]:
    if others := [name for name, task in tasks.items() if not task.shares_haystack]:
        text = f"{', '.join(others)} cannot share a haystack, so each cell there has one of its own."
        notices.warn("cannot_share", text)
    if any(templates.fields(template)[0] == "question" for template in options.template.values()):
        text = (
            "prompt_template has the question before the haystack, so no cache can serve it, and sharing saves nothing."
        )
        notices.warn("question_first", text)
    return [name for name in tasks if name not in others]


def check_shared_haystacks(shared: SharedHaystacks, cells: Sequence[Cell], notices: Notices) -> None:
    split: dict[str, int] = {}
    for cell in cells:
        if cell.seed == cells[0].seed and cell.context_length > split.get(cell.task, 0) and shared.is_split(cell):
            split[cell.task] = cell.context_length
    if split:
        where = ", ".join(f"{task} up to {length:,} tokens" for task, length in split.items())
        text = f"Needles that would crowd each other, or repeat a question, are spread over several haystacks: {where}."
        notices.warn("texts_split", text)


def check_lengths(
    settings: Settings, tasks: Mapping[str, Task], cells: Sequence[Cell], builder: PromptBuilder, rough: bool
) -> None:
    """Refuses a length that cannot hold the question and needles. `rough`: the tokenizer only stands in."""
    grid = [cell for cell in cells if cell.variant is None]
    shortest = min(cell.context_length for cell in grid)

    def bare_tokens(cell: Cell) -> int:
        problem = make_problem(tasks[cell.task], replace(cell, context_length=max(1, shortest)))
        if tasks[cell.task].items:  # Records that are too long are skipped one by one, so only the frame must fit.
            problem = replace(problem, needles=[], decoys=[], depths=None)
        return builder.bare(cell, problem).tokens

    by_series = grouped((cell for cell in grid if cell.context_length == shortest), lambda cell: cell.series)
    needs = {series: max(map(bare_tokens, own[:_CELLS_TRIED])) for series, own in by_series.items()}
    (subset, task), tokens = max(needs.items(), key=lambda pair: pair[1])
    least = tokens + SLACK + settings.reserve_tokens
    if shortest < (settings.reserve_tokens + tokens * 0.7 if rough else least):
        name = "context_lengths" if settings.context_lengths else "context_lengths_min"
        reserve = f" and reserve_tokens ({settings.reserve_tokens})" if settings.reserve_tokens else ""
        raise InputError(
            f"{name}: {shortest} is too short for the {subset} {task} task's template, question and needles{reserve}. "
            f"The least that fits is {'about ' if rough else ''}{least} tokens."
        )


def check_haystacks(
    tasks: Mapping[str, Task],
    cells: Sequence[Cell],
    haystacks: Mapping[tuple[Language, str], Haystack],
    builder: PromptBuilder,
    notices: Notices,
) -> None:
    longest = {cell.series: cell for cell in sorted(cells, key=lambda cell: cell.context_length)}
    seeded = any(cell.seed for cell in cells)
    for (subset, name), haystack in haystacks.items():
        cell = longest[subset, name]
        problem = make_problem(tasks[name], cell)
        text = haystack.corpus.text if haystack.corpus else None
        if text:
            sample = "".join(text[start : start + 400] for start in range(0, len(text), max(400, len(text) // 40)))
            tokens = round(builder.tokenizer.count(sample) * len(text) / len(sample))
            if (count_han(sample) > len(sample) / 5) != (subset == "chinese"):
                notices.warn(
                    "haystack_language",
                    f"The {subset} subset's haystack does not look {subset.title()}, so a needle stands out in it. "
                    f"Choose with {setting('subset_list')}, or give each subset a haystack of its own.",
                    subset,
                )
            if tokens < cell.context_length - builder.bare(cell, problem).tokens:
                notices.warn(
                    "haystack_repeats",
                    f"The {subset} corpus is short, about {tokens:,} tokens, so it repeats in longer prompts. "
                    "A needle stands out in repeated text, which makes the test easier.",
                    subset,
                )
        task = tasks[name]
        if not isinstance(task, FixedNeedles):
            continue
        if text is None:
            text = builder.haystack_text(cell, problem, 0, min(cell.context_length, 4000))
        elif not seeded:
            text = text[: cell.context_length * _CHARACTERS_PER_TOKEN[subset] * 2]
        for notice in task.check_haystack(problem, subset, text[:_SEARCHED_CHARACTERS]):
            notices.add(notice)
