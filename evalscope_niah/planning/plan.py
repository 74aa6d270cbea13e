"""Checks a job, cheapest checks first, and gathers all that its run needs."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Literal

from evalscope_niah.core.cell import LANGUAGES, Cell, Language
from evalscope_niah.core.errors import InputError
from evalscope_niah.core.messages import Request
from evalscope_niah.core.notices import Notice, Notices
from evalscope_niah.core.rows import Needle, Row
from evalscope_niah.core.run import JUDGED
from evalscope_niah.core.sources import ResolvedSources
from evalscope_niah.core.spelling import setting
from evalscope_niah.core.states import State
from evalscope_niah.planning import checks
from evalscope_niah.planning.baseline import cells_of
from evalscope_niah.planning.cells import RecordFit, fit_records, is_added, list_cells, still_planned
from evalscope_niah.planning.haystack_choice import HaystackChoice
from evalscope_niah.planning.job import Job, create_tasks, read_prompt_options, read_subsets
from evalscope_niah.prompts.builder import PromptBuilder, PromptOptions
from evalscope_niah.prompts.haystacks import Haystack
from evalscope_niah.prompts.sharing import SharedHaystacks
from evalscope_niah.prompts.tokens.loading import FALLBACK, TokenizerChoice
from evalscope_niah.prompts.tokens.tokenizer import Tokenizer
from evalscope_niah.server.probes import probe
from evalscope_niah.server.window import ReplyBudgets
from evalscope_niah.settings import axes
from evalscope_niah.settings.model import Settings
from evalscope_niah.sources.corpus import HUB_CORPUS
from evalscope_niah.tasks.base import Problem, Task, check_problem, make_problem
from evalscope_niah.tasks.optional import ChoosesDepths, FixedNeedles

ScorerName = Literal["judge", "rule", "rule_then_judge", "semantic"]
Ladder = Callable[[Settings, int | None], list[int]]
"""Gives the lengths up to a window."""
_SHORT_ANSWER, _WORKED_ALOUD = 256, 1024
_LOOKED_UP = ("retrieval", "association", "in-context learning")


@dataclass(frozen=True)
class Plan:
    job: Job
    settings: Settings
    subsets: list[Language]
    tasks: dict[str, Task]
    cells: list[Cell]
    options: PromptOptions
    haystacks: dict[tuple[Language, str], Haystack]
    builder: PromptBuilder
    shared: SharedHaystacks
    scorer: ScorerName
    """Who grades free text. It is the rule where no task has any."""
    notices: Notices
    records: RecordFit
    budgets: ReplyBudgets
    sources: ResolvedSources
    fallback_tokenizer_notice: Notice | None
    """What to say if the lengths stay in the tokens of a tokenizer that is not the model's."""

    @property
    def sized_by_server(self) -> bool:
        if self.settings.calibrate is not None:
            return self.settings.calibrate
        return self.job.served and self.settings.tokenizer_path == "auto" and self.fallback_tokenizer_notice is not None

    def problem(self, cell: Cell) -> Problem:
        return self.shared.problem(cell)

    def row(self, cell: Cell, problem: Problem | None = None) -> Row:
        """The cell's row before it is sent. It shows the question and needles once it is given their `problem`."""
        task, haystack, added = self.tasks[cell.task], self.shared.of(cell), self.is_added(cell)
        row = Row(
            model=self.job.model_id,
            **asdict(cell),
            shared_text=haystack.number if haystack else None,
            sequential=self.settings.search == "settle" or (added and not cell.condition),
            confirmation=added and bool(cell.condition),
            skill=task.skill,
            uses_depth=task.uses_depth,
            state=State.PENDING,
            reason="The run stopped before it had a reply.",
        )
        if problem is None:
            return row
        return row.with_(
            question=problem.question,
            expected=list(problem.expected),
            chance=problem.chance,
            needles=[Needle(text=text) for text in problem.needles],
            details=dict(problem.details),
        )

    def unsent_row(self, cell: Cell, state: State, reason: str) -> Row:
        return self.row(cell, self.problem(cell)).unscored(state, reason)

    def first_of_its_haystack(self, cell: Cell) -> Cell:
        """The first of the cells that share this one's haystack, or else the cell itself."""
        haystack = self.shared.of(cell)
        return next(iter(haystack.problems)) if haystack else cell

    def is_added(self, cell: Cell) -> bool:
        """Whether the run's design added it beyond the grid."""
        return is_added(cell, self.settings.seeds)

    def counts_as_found(self) -> list[str]:
        return [
            f"Counts as found ({subset}): {line}."
            for subset in self.subsets
            for task in self.tasks.values()
            if isinstance(task, FixedNeedles) and self.scorer in ("rule", "rule_then_judge")
            for line in task.counts_as_found(subset)
        ]

    def target(self, cell: Cell) -> int:
        """The cell's tokens at most. 0 for a control, which has no length."""
        return max(0, cell.context_length - self.settings.reserve_tokens)

    def most_tokens(self, cell: Cell) -> int:
        """The most tokens of a cell or a control, found without building a haystack."""
        return self.target(cell) or self.builder.bare(cell, self.problem(cell)).tokens

    def sent_ahead(self, cell: Cell) -> int:
        """The tokens that go out before the cell's own request, to fill the cache."""
        return self.target(cell) // 2 if cell.condition == "partial" else 0

    def one_line(self) -> Request:
        """A probe with the run's own system prompt, which some servers refuse."""
        return probe(self.builder.bare(self.cells[0], self.problem(self.cells[0])).request.system)


def make_plan(job: Job, settings: Settings | None = None, ladder: Ladder = axes.ladder) -> Plan:
    """Raises `InputError` for a job that cannot run. A design may give `settings` in place of the job's."""
    settings, sources = settings or job.settings, job.earlier.info.spec.sources
    chosen_subsets = read_subsets(job.dataset_args)
    options = read_prompt_options(job.dataset_args, settings)
    scorer = _scorer(job, settings)
    tasks = create_tasks(settings, sources)
    notices = Notices()
    checks.check_grid(settings, notices)
    if settings.lengths_from_window:
        lengths = _lengths_up_to_window(job, settings, ladder, notices)
        settings = settings.model_copy(update={"context_lengths": lengths})
    for note in job.notes:
        notices.warn("unsent_setting", note)
    if job.baseline and (lacking := {row.task for row in job.baseline.rows} - tasks.keys()):
        raise InputError(f"baseline: it also has {', '.join(sorted(lacking))}. Leave out the setting task to ask all.")
    languages = {task.language for task in tasks.values()}
    subsets = chosen_subsets or [name for name in LANGUAGES if name in languages or None in languages]
    for task in tasks.values():
        checks.check_task(task, scorer, subsets, notices)

    depths: dict[str, Sequence[float]] = dict.fromkeys(tasks, axes.depths(settings))
    for name, task in tasks.items():
        if isinstance(task, ChoosesDepths):
            depths[name] = task.depths(depths[name], settings.depths_chosen)
    seeds = list(dict.fromkeys(settings.seeds))
    # A limit is a promise of so many requests. A grid that began with no base stays the test that it was.
    began_without_bases = job.earlier.rows and not any(row.cell.is_base for row in job.earlier.rows)
    with_bases = job.limit is None and not (began_without_bases and settings.search == "grid")
    cells = list_cells(subsets, tasks, axes.lengths(settings), depths, seeds, job.limit, job.repeats, with_bases)
    sharing = checks.tasks_that_share(tasks, options, notices) if settings.shared_haystack else ()
    shared = SharedHaystacks(tasks, {name: depths[name] for name in sharing}, options, settings.reserve_tokens)
    sharing_cells = [cell for cell in cells if cell.task in sharing and not cell.variant]
    checks.check_shared_haystacks(shared, sharing_cells, notices)
    cells = cells_of(job, job.baseline) if job.baseline else cells + still_planned(job.earlier.rows, cells, seeds)

    choice = TokenizerChoice(
        settings.tokenizer_path,
        job.tokenizer_folder or job.model,
        settings.trust_remote_code,
        job.chat_template,
        job.template_variables,
    )
    tokenizer = choice.load_offline()
    early = PromptBuilder(tokenizer or Tokenizer(), tasks, {}, options)
    checks.check_lengths(settings, tasks, cells, early, rough=tokenizer is None)

    firsts = {(cell.subset, cell.task): cell for cell in reversed(cells) if cell.variant is None}
    problems = {series: make_problem(tasks[cell.task], cell) for series, cell in sorted(firsts.items())}
    for (_, name), problem in problems.items():
        check_problem(tasks[name], problem)
    local_path = job.dataset_args.get("local_path") or job.dataset_args.get("dataset_id")
    corpora = HaystackChoice(settings, None if local_path in (None, HUB_CORPUS) else str(local_path), notices, sources)
    local = {
        (subset, name): corpora.offline(subset, tasks[name].haystack)
        for (subset, name), problem in problems.items()
        if problem.filler is None
    }

    # Downloads start here, after every check that needs none.
    if tokenizer is None:
        tokenizer, failures = choice.load()
        checks.check_lengths(settings, tasks, cells, PromptBuilder(tokenizer, tasks, {}, options), rough=False)
        if failures and not (job.served and settings.calibrate is not False):
            notices.warn("tokenizer_not_found", f"tokenizer_path is auto, but {' '.join(failures)}")
    haystacks = {series: haystack or corpora.from_hub(series[0]) for series, haystack in local.items()}
    builder = PromptBuilder(tokenizer, tasks, haystacks, options)
    checks.check_haystacks(tasks, cells, haystacks, builder, notices)
    records = fit_records(tasks, cells, builder, settings.reserve_tokens, notices)

    scorer = _scorer_needed(scorer, tasks, cells, notices)
    max_tokens = {}
    for name, task in tasks.items():
        own = [problem for (_, of), problem in problems.items() if of == name]
        max_tokens[name] = job.max_tokens or job.thinking_budget + _default_max_tokens(task, own, tokenizer)
    fallback = _fallback_tokenizer_notice(tokenizer, choice)
    plan = Plan(
        job,
        settings,
        subsets,
        tasks,
        cells,
        options,
        haystacks,
        builder,
        shared,
        scorer,
        notices,
        records,
        ReplyBudgets(max_tokens, bool(job.max_tokens), settings.reserve_tokens),
        sources,
        fallback,
    )
    if fallback and not plan.sized_by_server:
        notices.add(fallback)
    return plan


def _lengths_up_to_window(job: Job, settings: Settings, ladder: Ladder, notices: Notices) -> list[int]:
    """The lengths of `auto`. A resume keeps its own even if the window has changed, unless it is given an end."""
    has_end, earlier = "context_lengths_max" in settings.model_fields_set, job.earlier.info.spec.context_lengths or []
    if earlier and not has_end:
        return earlier
    window = job.describe_server().window
    if window is None and not has_end:
        notices.warn(
            "window_unknown",
            f"The window is not known, so the lengths go up to {axes.UNKNOWN_WINDOW:,} tokens, or to the first that is "
            f"refused. Give another end with {setting('context_lengths_max')}.",
        )
    return sorted({*earlier, *ladder(settings, window)})


def _default_max_tokens(task: Task, problems: Sequence[Problem], tokenizer: Tokenizer) -> int:
    """Enough to say the expected answer three times over."""
    longest = max((tokenizer.count(" ".join(problem.expected)) for problem in problems), default=0)
    least = _SHORT_ANSWER if task.skill in _LOOKED_UP else _WORKED_ALOUD
    return max(least, -(-3 * longest // _SHORT_ANSWER) * _SHORT_ANSWER)


def _scorer(job: Job, settings: Settings) -> ScorerName:
    if settings.scorer == "auto":
        return "judge" if job.judges else "rule"
    if settings.scorer in JUDGED and not job.judges:
        raise InputError(
            f"scorer: {settings.scorer!r} needs a judge in the config's judge.models. Else choose auto or rule."
        )
    return settings.scorer


def _scorer_needed(chosen: ScorerName, tasks: dict[str, Task], cells: list[Cell], notices: Notices) -> ScorerName:
    # Records may mix free text with multiple choice, so the first one does not speak for all.
    asked = {(cell.task, cell.item): cell for cell in cells if cell.variant is None}
    if not any(make_problem(tasks[cell.task], cell).free_text for cell in asked.values()):
        return "rule"
    if chosen == "rule":
        text = "With no judge, a free-text score is a lower bound: the rule misses right answers in other words."
        notices.warn("lower_bound", text)
    return chosen


def _fallback_tokenizer_notice(tokenizer: Tokenizer, choice: TokenizerChoice) -> Notice | None:
    advice = f"For exact lengths, give {setting('tokenizer_path')} or {setting('calibrate', 'true')}."
    if tokenizer.name == "estimate":
        phrase, text = "token counts are estimated", "Token counts come from the built-in estimate."
    elif choice.path == "auto" and tokenizer.name == FALLBACK != choice.model:
        phrase, text = f"tokens counted with {FALLBACK}", f"Tokens are counted with {FALLBACK}."
    else:
        return None
    return Notice(code="tokenizer_substituted", text=f"{text} {advice}", fallback=phrase)
