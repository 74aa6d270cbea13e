"""From a cell to its problem and its prompt."""

import hashlib
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from typing import Any

from evalscope_niah.core.cell import Cell, Language
from evalscope_niah.core.errors import DoesNotFit
from evalscope_niah.core.messages import Request
from evalscope_niah.core.randomness import Rng
from evalscope_niah.prompts import sizing
from evalscope_niah.prompts.haystacks import Haystack, open_stream
from evalscope_niah.prompts.placement import Insert
from evalscope_niah.prompts.recipe import Recipe
from evalscope_niah.prompts.sizing import Prompt
from evalscope_niah.prompts.stream import Stream
from evalscope_niah.prompts.tokens.index import TokenIndex
from evalscope_niah.prompts.tokens.tokenizer import Tokenizer
from evalscope_niah.tasks.base import Problem, Task
from evalscope_niah.text import templates

Count = Callable[[Request], int]
_INDEXES_KEPT = 64


@dataclass(frozen=True)
class PromptOptions:
    """What the user set. A subset that is absent keeps its default."""

    system: Mapping[str, str | None] = field(default_factory=dict)
    template: Mapping[str, str] = field(default_factory=dict)
    distractors: Mapping[str, list[str]] = field(default_factory=dict)
    shuffled: bool = False
    nonce: str | None = None


class PromptBuilder:
    def __init__(
        self,
        tokenizer: Tokenizer,
        tasks: Mapping[str, Task],
        haystacks: Mapping[tuple[Language, str], Haystack],
        options: PromptOptions,
    ) -> None:
        self.tokenizer = tokenizer
        self.task_args: dict[str, dict[str, Any]] = {}
        """Per task, what a recipe needs to make it again: its import path and portable arguments."""
        self._tasks = tasks
        self._haystacks = haystacks
        self._options = options
        self._count = lru_cache(maxsize=1 << 17)(tokenizer.count)
        self._count_bare = partial(sizing.count_request, tokenizer)
        self._shared_index = lru_cache(maxsize=_INDEXES_KEPT)(self._new_index)
        self._lock = threading.Lock()

    def bare(self, cell: Cell, problem: Problem) -> Prompt:
        """The prompt with no haystack at all."""
        inserts = self._inserts(cell, problem)
        return sizing.without_haystack(self._count_bare, self._blank(cell, problem), inserts, problem.layout)

    def build(self, cell: Cell, problem: Problem, target: int, count: Count | None = None) -> Prompt:
        """Raises `DoesNotFit`. With a server's `count`, the target is in that server's tokens."""
        blank, inserts = self._blank(cell, problem), self._inserts(cell, problem)
        bare = sizing.without_haystack(count or self._count_bare, blank, inserts, problem.layout)
        if problem.layout == "bare":
            return bare
        if bare.tokens + sizing.SLACK > target:
            raise DoesNotFit(f"The question and needles need {bare.tokens + sizing.SLACK:,} tokens, and are never cut.")
        if problem.layout == "fitted":
            return self._fitted(cell, problem, target, target - bare.tokens, count)
        description, index = self._haystack(cell, problem)
        blank = replace(blank, haystack=description)
        with index.lock:
            room = target - bare.tokens
            return sizing.with_haystack(self.tokenizer, index, blank, inserts, problem.layout, target, room, count)

    def haystack_text(self, cell: Cell, problem: Problem, first_token: int, last_token: int) -> str:
        _, index = self._haystack(cell, problem)
        with index.lock:
            return index.stream.slice(index.offset_of(first_token), index.offset_of(last_token))

    def _haystack(self, cell: Cell, problem: Problem) -> tuple[dict[str, Any], TokenIndex]:
        if problem.filler is None:
            with self._lock:
                return self._shared_index(self._haystacks[cell.subset, cell.task], cell.seed)
        stream = Stream(self._tasks[cell.task].filler(cell.subset, problem.filler))
        return self._describe_filler(cell, problem.filler), TokenIndex(stream, self.tokenizer)

    def _new_index(self, haystack: Haystack, seed: int) -> tuple[dict[str, Any], TokenIndex]:
        description = haystack.describe(seed, self._options.shuffled)
        return description, TokenIndex(open_stream(description, haystack.corpus), self.tokenizer)

    def _fitted(self, cell: Cell, problem: Problem, target: int, budget: int, count: Count | None) -> Prompt:
        """Items counted one by one may add up to more or fewer tokens than their joined text."""
        task = self._tasks[cell.task]
        best: Prompt | None = None
        too_much, enough, last_spec = None, None, None
        for attempt in range(12):
            spec, details = task.fit(cell, problem, budget, self._count)
            if spec == last_spec and best:
                break
            text = "".join(task.filler(cell.subset, spec))
            recipe = replace(self._blank(cell, problem), haystack=self._describe_filler(cell, spec), end=len(text))
            request, _ = recipe.render(Stream([text]))
            ours = self._count_bare(request)
            tokens = count(request) if count else ours
            if tokens > target:
                too_much = budget
            else:
                enough, last_spec = budget, spec
                if best is None or tokens > best.tokens:
                    best = Prompt(recipe, request, tokens, details=details)
            budget += (target - tokens) * ours // tokens - (attempt * attempt if tokens > target else 0)
            if too_much is not None and enough is not None and not enough < budget < too_much:
                budget = (enough + too_much) // 2
            if budget == enough:
                break
        if best is None:
            raise DoesNotFit(f"No whole items fit in {target:,} tokens.")
        return best

    def _describe_filler(self, cell: Cell, spec: dict[str, Any]) -> dict[str, Any]:
        return {"kind": "task", "language": cell.subset, **self.task_args.get(cell.task, {}), "spec": spec}

    def _blank(self, cell: Cell, problem: Problem) -> Recipe:
        options = self._options
        return Recipe(
            haystack={"kind": "none"},
            tokenizer={"name": self.tokenizer.name, "sha256": self.tokenizer.sha256},
            system=options.system.get(cell.subset, templates.SYSTEM_PROMPTS[cell.subset]) or None,
            template=options.template.get(cell.subset) or problem.template or templates.TEMPLATES[cell.subset],
            question=problem.question + problem.instruction,
            salt=options.nonce and hashlib.sha256(f"{options.nonce}{cell}".encode()).hexdigest()[:12],
            earlier_turns=tuple(problem.earlier_turns),
            later_turns=tuple(problem.later_turns),
            tools=tuple(problem.tools),
        )

    def _inserts(self, cell: Cell, problem: Problem) -> list[Insert]:
        count, depth = len(problem.needles), cell.depth_percent
        depths = problem.depths or [depth + number * (100 - depth) / count for number in range(count)]
        needles = [
            Insert(text, at, needle=number)
            for number, (text, at) in enumerate(zip(problem.needles, depths, strict=True))
        ]
        decoys = [(decoy.text, decoy.depth_percent) for decoy in problem.decoys]
        if problem.layout in ("prose", "documents") and cell.subset in self._options.distractors:
            rng = Rng("distractors", cell.subset, cell.context_length, float(depth), cell.seed)
            decoys += [(text, 100 * rng.random()) for text in self._options.distractors[cell.subset]]
        line_end = "\n" if problem.layout == "lines" else ""
        return needles + [Insert(text, at, self._count(text + line_end)) for text, at in decoys]
