"""Checks a job, cheapest checks first, and gathers all that its run needs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from evalscope_niah.core.cell import LANGUAGES, Cell, Language
from evalscope_niah.core.errors import InputError
from evalscope_niah.core.notices import Notice, Notices
from evalscope_niah.planning import checks
from evalscope_niah.planning.answer_room import announce_window, default_max_tokens, room_in
from evalscope_niah.planning.arguments import create_tasks, read_prompt_options, read_subsets
from evalscope_niah.planning.audit_cells import under_conditions
from evalscope_niah.planning.cells import list_cells, still_planned
from evalscope_niah.planning.derived_settings import in_force
from evalscope_niah.planning.haystack_choice import HaystackChoice
from evalscope_niah.planning.job import Job
from evalscope_niah.planning.records import RecordFit, fit_records
from evalscope_niah.prompts.builder import PromptBuilder, PromptOptions
from evalscope_niah.prompts.haystacks import Haystack
from evalscope_niah.prompts.sharing import SharedTexts
from evalscope_niah.prompts.tokens.loading import FALLBACK, TokenizerChoice
from evalscope_niah.prompts.tokens.tokenizer import Tokenizer
from evalscope_niah.settings import axes
from evalscope_niah.settings.model import MAX_TOKENS, Settings
from evalscope_niah.settings.validation import read_settings
from evalscope_niah.sources.corpus import HUB_CORPUS
from evalscope_niah.tasks.base import Problem, Task, make_problem

ScorerName = Literal["judge", "rule", "rule_then_judge", "semantic"]
JUDGED = ("judge", "rule_then_judge")
_PROMPTS_TO_SETTLE = 100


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
    texts: SharedTexts
    scorer: ScorerName
    """Who grades free text. It is the rule where no task has any."""
    notices: Notices
    records: RecordFit
    max_tokens: dict[str, int]
    """By task: the user's, or its default."""
    stand_in: Notice | None
    """What to say if the lengths stay in the tokens of a tokenizer that is not the model's."""

    @property
    def sized_by_server(self) -> bool:
        by_default = self.job.served and self.settings.tokenizer_path == "auto" and self.stand_in is not None
        return by_default if self.settings.calibrate is None else self.settings.calibrate

    def problem(self, cell: Cell) -> Problem:
        return self.texts.problem(cell)

    def first_of_its_text(self, cell: Cell) -> Cell:
        """The cell itself, unless it shares a text."""
        text = self.texts.of(cell)
        return next(iter(text.problems)) if text else cell

    def is_added(self, cell: Cell) -> bool:
        """Beyond the grid: by `search: settle`, or to confirm an audit's suspicion."""
        return cell.seed not in self.settings.seeds

    def default_token_cap(self, window: int | None) -> int | None:
        """On the fresh input tokens. It holds from the first added seed on."""
        settings = self.settings
        if settings.search != "settle" or settings.max_input_tokens or settings.max_cost_usd is not None:
            return None
        longest = min(max(axes.lengths(settings)), window or MAX_TOKENS)
        return _PROMPTS_TO_SETTLE * longest * len(self.subsets) * len(self.tasks)

    def counts_as_found(self) -> list[str]:
        return [
            f"Counts as found ({subset}): {line}."
            for subset in self.subsets
            for task in self.tasks.values()
            for line in task.counts_as_found(subset)
            if self.scorer in ("rule", "rule_then_judge")
        ]

    def target(self, cell: Cell) -> int:
        """The cell's tokens at most. 0 for a control, which has no length."""
        return max(0, cell.context_length - self.settings.reserve_tokens)

    def target_within(self, cell: Cell, window: int | None, needed: int = 0, margin: int = 0) -> int:
        """With room for the answer, which has `needed` tokens if known. `margin` is for a server that counts more."""
        target = self.target(cell)
        if window is None or target > window:
            return target
        max_tokens = max(self.max_tokens[cell.task], needed)
        room = room_in(window, max_tokens, bool(self.job.max_tokens or needed))
        if self.settings.reserve_tokens and target < window:
            room = min(room, window - target)
        return min(target, window - room - margin)

    def announce_window(self, window: int | None, target: Callable[[Cell], int]) -> None:
        if window:
            cells = {(cell.task, cell.context_length): cell for cell in self.cells}.values()
            over = {cell.context_length for cell in cells if self.target(cell) > window}
            tight = sorted((cell for cell in cells if target(cell) < self.target(cell)), key=target, reverse=True)
            announce_window(window, sorted(over), {cell.context_length: target(cell) for cell in tight}, self.notices)


def make_plan(job: Job) -> Plan:
    settings = read_settings(job.dataset_args.get("extra_params"))
    chosen_subsets = read_subsets(job.dataset_args)
    options = read_prompt_options(job.dataset_args, settings)
    scorer = _scorer(job, settings)
    tasks = create_tasks(settings, job.reading_version)
    notices = Notices()
    checks.check_grid(settings, notices)
    seeds_chosen = "seeds" in settings.model_fields_set
    settings = in_force(job, settings, notices)
    chosen_subsets = chosen_subsets or (["english"] if settings.audit else None)
    for note in job.notes:
        notices.warn("unsent_setting", note)
    languages = {task.language for task in tasks.values()}
    subsets = chosen_subsets or [name for name in LANGUAGES if name in languages or None in languages]
    for task in tasks.values():
        checks.check_task(task, scorer, subsets, settings.search != "grid", notices)

    depths = {name: task.depths(axes.depths(settings), settings.depths_chosen) for name, task in tasks.items()}
    seeds = list(dict.fromkeys(settings.seeds))
    cells = list_cells(subsets, tasks, axes.lengths(settings), depths, seeds, job.limit, job.repeats)
    cells = under_conditions(cells, settings, seeds_chosen) if settings.audit else cells
    sharing = checks.tasks_that_share(tasks, options, notices) if settings.shared_haystack else ()
    texts = SharedTexts(tasks, {name: depths[name] for name in sharing}, options, settings.reserve_tokens)
    checks.check_shared_texts(texts, [cell for cell in cells if cell.task in sharing], notices)
    cells += still_planned(job.added_cells, cells, seeds)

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
    problems = {line: make_problem(tasks[cell.task], cell) for line, cell in sorted(firsts.items())}
    for (_, name), problem in problems.items():
        tasks[name].check_problem(problem)
    local_path = job.dataset_args.get("local_path") or job.dataset_args.get("dataset_id")
    sources = HaystackChoice(
        settings, None if local_path in (None, HUB_CORPUS) else str(local_path), notices, job.reading_version
    )
    local = {
        (subset, name): sources.offline(subset, tasks[name].haystack)
        for (subset, name), problem in problems.items()
        if problem.filler is None
    }

    # Downloads start here, after every check that needs none.
    if tokenizer is None:
        tokenizer, failures = choice.load()
        checks.check_lengths(settings, tasks, cells, PromptBuilder(tokenizer, tasks, {}, options), rough=False)
        if failures and not (job.served and settings.calibrate is not False):
            notices.warn("tokenizer_not_found", f"tokenizer_path is auto, but {' '.join(failures)}")
    haystacks = {line: haystack or sources.from_hub(line[0]) for line, haystack in local.items()}
    builder = PromptBuilder(tokenizer, tasks, haystacks, options)
    checks.check_haystacks(tasks, cells, haystacks, builder, notices)
    records = fit_records(tasks, cells, builder, settings.reserve_tokens, notices)

    scorer = _scorer_needed(scorer, tasks, cells, notices)
    max_tokens = {}
    for name, task in tasks.items():
        own = [problem for (_, of), problem in problems.items() if of == name]
        max_tokens[name] = job.max_tokens or job.thinking_budget + default_max_tokens(task, own, tokenizer)
    stand_in = _stand_in(tokenizer, choice)
    plan = Plan(
        job,
        settings,
        subsets,
        tasks,
        cells,
        options,
        haystacks,
        builder,
        texts,
        scorer,
        notices,
        records,
        max_tokens,
        stand_in,
    )
    if stand_in and not plan.sized_by_server:
        notices.add(stand_in)
    return plan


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


def _stand_in(tokenizer: Tokenizer, choice: TokenizerChoice) -> Notice | None:
    advice = "Set tokenizer_path to the model's own, or calibrate to true, for exact lengths."
    if tokenizer.name == "estimate":
        phrase, text = "token counts are estimated", "Token counts come from the built-in estimate."
    elif choice.path == "auto" and tokenizer.name == FALLBACK != choice.model:
        phrase, text = f"tokens counted with {FALLBACK}", f"Tokens are counted with {FALLBACK}."
    else:
        return None
    return Notice(code="tokenizer_substituted", text=f"{text} {advice}", substitution=phrase)
