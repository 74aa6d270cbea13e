"""Several runs of one model as one run."""

from collections import Counter
from collections.abc import Sequence
from functools import reduce
from itertools import combinations, count

from evalscope_niah.core.errors import InputError
from evalscope_niah.core.grouping import grouped
from evalscope_niah.core.notices import Notice
from evalscope_niah.core.rows import Row
from evalscope_niah.core.run import Run, RunInfo
from evalscope_niah.core.spec import SpecChange, common_spec, diff, list_changes
from evalscope_niah.core.spending import Account, Spent, Usage
from evalscope_niah.store.pairing import changed_questions, grading_notes

_MAY_DIFFER = ("setup", "sizing", "grid", "grading")
_MOST_PLACES = 12
_VIEW_SETTINGS = ("threshold", "threshold_mode", "show_score")


def merge(runs: Sequence[Run]) -> Run:
    """A cell that several runs hold counts once, and a score beats a status. Scores that disagree become repeats."""
    notes = []
    for first, second in combinations(runs, 2):
        changes = diff(first.info.spec, second.info.spec)
        if first.model != second.model:
            changes.insert(0, SpecChange("model", "model", first.model, second.model))
        refused = [change for change in changes if change.kind not in _MAY_DIFFER]
        if refused := refused or changed_questions(first, second):
            raise InputError(
                f"{first.path} and {second.path} cannot be merged, as they differ in: {list_changes(refused)}. "
                "Use `evalscope-niah compare --unpaired` to set them side by side."
            )
        if models := first.info.server.other_model(second.info.server):
            raise InputError(f"{first.path} and {second.path} are from different models: {models}. Use `compare`.")
        notes += grading_notes(first, second)
    rows, disputed, shared = [], [], 0
    every = [row.with_(model=runs[0].model) for run in runs for row in run.rows]
    for repeats in grouped(every, lambda row: row.key[:-1]).values():
        kept, extra = [], []
        for twins in grouped(repeats, lambda row: row.repeat).values():
            best, *others = sorted(twins, key=_worth, reverse=True)
            scored = [row for row in others if row.is_scored]
            shared += bool(scored)
            kept.append(best)
            if any(row.score != best.score for row in scored):
                disputed.append(best)
                extra += scored
        free = count(max(row.repeat for row in kept) + 1)
        rows += [*kept, *(row.with_(repeat=next(free)) for row in extra)]
    if doubled := len(every) - len(rows):
        notes.append(f"Merging left out {doubled:,} of the rows, whose cells another run holds too.")
    info = _merged_info([run.info for run in runs], notes, rows, left_out=_spent_on(every).less(_spent_on(rows)))
    if disputed:
        info.notices.append(_disagreement(disputed, shared))
    return Run(runs[0].model, rows, info)


def _spent_on(rows: Sequence[Row]) -> Spent:
    model, judge = [row.usage for row in rows], [row.judge.usage for row in rows if row.judge]
    return Spent(model=Account(reported=Usage.total(model)), judge=Account(reported=Usage.total(judge)))


def _disagreement(disputed: list[Row], shared: int) -> Notice:
    places = sorted(Counter((row.subset, row.task, row.context_length) for row in disputed).items())
    named = [f"{cells:,} at {length:,} tokens in {subset}, {task}" for (subset, task, length), cells in places]
    where = "; ".join(named[:_MOST_PLACES])
    if len(named) > _MOST_PLACES:
        where += f"; and at {len(named) - _MOST_PLACES:,} more"
    text = (
        f"The merged runs disagree on {len(disputed):,} of the {shared:,} cells that they share, and each of these "
        f"counts as its mean: {where}. If the builds differ, use `evalscope-niah compare`."
    )
    return Notice(code="runs_disagree", text=text, fallback="means of runs that disagree")


def _worth(row: Row) -> tuple[bool, bool, float, str]:
    """Ranks the rows of one cell. The score and the reply only make the choice independent of the runs' order."""
    return row.is_scored, row.was_sent, row.score or 0, f"{row.state.name} {row.response}"


def _merged_info(infos: Sequence[RunInfo], notes: list[str], rows: Sequence[Row], left_out: Spent) -> RunInfo:
    first = infos[0]
    settings = {
        name: value
        for name, value in first.settings.items()
        if name in _VIEW_SETTINGS or all(info.settings.get(name) == value for info in infos)
    }
    notices = {notice.text: notice for info in infos for notice in info.notices}
    if not any(row.counts_as == "unfinished" for row in rows):
        notices = {text: each for text, each in notices.items() if each.code not in ("cap_reached", "server_down")}
    for text in notes:
        notices.setdefault(text, Notice(code="merged", text=text))
    changes = {
        "merged_runs": len(infos),
        "settings": settings,
        "spec": common_spec([info.spec for info in infos]),
        "notices": list(notices.values()),
        "spent": reduce(Spent.plus, (info.spent for info in infos)).less(left_out),
    }
    return first.model_copy(update=changes)
