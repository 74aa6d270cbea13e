"""Whether two runs asked the same things."""

import json
import re
from dataclasses import dataclass
from typing import Any, Literal

from evalscope_niah.analysis import regrading
from evalscope_niah.analysis.accounting import scorers
from evalscope_niah.core.errors import InputError
from evalscope_niah.core.rows import Row
from evalscope_niah.store.cells_file import Run
from evalscope_niah.store.scores import on_grid, prompt_of
from evalscope_niah.tasks.base import reworded

PairingKind = Literal["identical", "by_cell", "unpaired"]
TOKENIZER, SHARED = "tokenizer", "shared_haystack"
PROMPT_SETTINGS = ("distractors", "reserve_tokens")
"""Settings that change a prompt without showing in `traits`."""


@dataclass(frozen=True)
class Pairing:
    kind: PairingKind
    notes: list[str]


def pair_runs(first: Run, second: Run, unpaired: bool = False) -> Pairing:
    """Raises `InputError` where the prompts differ by more than their tokenizer, unless `unpaired`."""
    notes = scoring_notes(first, second)
    names = reworded(*(run.info.identity.get("task", {}) for run in (first, second)))
    wordings = f"The runs ask {names} in different wordings, whose scores differ."
    if names and not unpaired:
        raise InputError(f"{wordings} Run the older one again.")
    if unpaired:
        if names:
            notes.append(wordings)
        if len({any(row.shared_text is not None for row in run.rows) for run in (first, second)}) > 1:
            notes.append(
                "Only one run has shared_haystack, whose texts hold other decoys. That alone can move a score."
            )
        return Pairing("unpaired", ["Unpaired: a difference may come from the prompts as well as the models.", *notes])
    theirs = {prompt_of(row): row for row in on_grid(first.rows)}
    pairs = [(twin, row) for row in on_grid(second.rows) if (twin := theirs.get(prompt_of(row)))]
    if not pairs:
        raise _unlike(_grid_differences(first, second))
    differences: dict[str, str] = {}
    changed, salted = 0, False
    for old, new in pairs:
        same_text = old.prompt_sha256 is not None and old.prompt_sha256 == new.prompt_sha256
        if same_text and old.recipe == new.recipe:
            continue
        found = differing(traits(old), traits(new))
        differences |= {name: text for name, text in found.items() if not same_text or name == "system prompt"}
        changed += bool(old.prompt_sha256 and new.prompt_sha256 and not same_text)
        salted = salted or (old.recipe or {}).get("salt") != (new.recipe or {}).get("salt")
    tokenizers = differences.pop(TOKENIZER, None) or differing(_tokenizer(first), _tokenizer(second)).get(TOKENIZER)
    if changed:
        differences |= differing(prompt_settings(first), prompt_settings(second))
    if differences:
        # Sharing changes the questions and needles too, and is the one thing to correct.
        raise _unlike({SHARED: differences[SHARED]} if SHARED in differences else differences)
    if not changed:
        return Pairing("identical", notes)
    if tokenizers:
        cause = f"the tokenizers differ ({tokenizers}), so the haystacks are cut at other places"
    elif first.info.calibration != second.info.calibration:
        cause = "the prompts were calibrated to each server's token counts"
    elif "server" in (first.info.sizing, second.info.sizing):
        cause = "the prompts were sized by each server's own token counts"
    elif any(
        old.reserved_tokens != new.reserved_tokens for old, new in pairs if new.reserved_tokens or old.reserved_tokens
    ):
        cause = "the prompts that fill a window leave different room for the answer"
    elif salted:
        cause = "each prompt starts with a tag of its own"
    elif first.info.plugin_version != second.info.plugin_version:
        cause = "the runs are from two releases, which set a needle off from its text differently"
    else:
        raise _unlike({"prompt_sha256": f"{changed:,} of {len(pairs):,} shared cells"})
    return Pairing("by_cell", [f"Paired by cell, not by identical prompt: {cause}.", *notes])


def traits(row: Row) -> dict[str, Any]:
    """What the row tells of its prompt, by the names that a message uses."""
    recipe = row.recipe or {}
    known: dict[str, Any] = {"question": row.question, "needles": [needle.text for needle in row.needles]}
    known = {name: value for name, value in known.items() if value} | {SHARED: row.shared_text is not None}
    known |= {
        name: recipe[key] for key, name in (("system", "system prompt"), ("template", "template")) if key in recipe
    }
    return known | {name: _content(recipe[name]) for name in ("haystack", TOKENIZER) if name in recipe}


def prompt_settings(run: Run) -> dict[str, Any]:
    known = {name: run.info.settings[name] for name in PROMPT_SETTINGS if name in run.info.settings}
    for entry, name in (("task_args", "task_args or data"), ("task", "wording")):
        if isinstance(tasks := run.info.identity.get(entry), dict):
            known |= {f"{task}'s {name}": value for task, value in tasks.items()}
    return known


def differing(first: dict[str, Any], second: dict[str, Any]) -> dict[str, str]:
    """For each entry that both have and that differs, its two values."""
    names = (name for name in first if name in second and first[name] != second[name])
    return {name: _contrast(first[name], second[name]) for name in names}


def listed(differences: dict[str, str]) -> str:
    return "; ".join(f"{name} ({values})" for name, values in differences.items())


def scoring_notes(first: Run, second: Run) -> list[str]:
    def grading(run: Run) -> dict[str, Any]:
        used = {"scorer": next(iter(scorers(run.rows)), None), "judge": run.info.judge}
        return {name: value for name, value in used.items() if value} | {"answers": run.info.settings.get("answers")}

    found = differing(grading(first), grading(second))
    notes = [notice.text for run in (first, second) for notice in run.info.notices if notice.code in regrading.CODES]
    return notes + ([f"The replies were scored differently: {listed(found)}."] if found else [])


@dataclass(frozen=True, eq=False)
class _Digest:
    """A corpus or tokenizer, which is the same wherever it lies."""

    sha256: str
    name: str

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Digest) and self.sha256 == other.sha256

    def __str__(self) -> str:
        if not re.fullmatch("[0-9a-f]+", self.sha256):  # What is built in has a label in place of a digest.
            return self.sha256 if self.sha256.startswith(self.name) else self.name
        return self.name if self.name == self.sha256 else f"{self.name}, sha256 {self.sha256[:8]}"


def _content(source: Any) -> Any:
    if not isinstance(source, dict):
        return source
    if source.get("sha256"):
        name = source.get("name") or source.get("location") or source.get("kind")
        content: Any = _Digest(str(source["sha256"]), str(name))
    else:
        content = source.get("name") or {key: source[key] for key in ("kind", "version") if key in source}
    return ["shuffled", content] if source.get("shuffled") else content


def _tokenizer(run: Run) -> dict[str, Any]:
    name, digest = run.info.tokenizer, run.info.identity.get(TOKENIZER)
    return {TOKENIZER: _Digest(str(digest), str(name)) if digest else name} if digest or name else {}


def _contrast(first: Any, second: Any) -> str:
    """Both values, from a little before the place where they part."""
    old, new = (json.dumps(value, ensure_ascii=False, default=str) for value in (first, second))
    same = next((index for index, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))
    start = same - 20 if same > 60 else 0
    shown = [
        ("..." if start else "") + text[start : start + 90] + "..." * (len(text) > start + 90) for text in (old, new)
    ]
    return " against ".join(shown)


def _grid_differences(first: Run, second: Run) -> dict[str, str]:
    axes = {
        "subsets": "subset",
        "tasks": "task",
        "lengths": "context_length",
        "depths": "depth_percent",
        "seeds": "seed",
    }
    old, new = (
        {name: sorted({getattr(row, field) for row in on_grid(run.rows)}) for name, field in axes.items()}
        for run in (first, second)
    )
    return differing(old, new) or {"cells": "none is in both runs"}


def _unlike(differences: dict[str, str]) -> InputError:
    return InputError(
        f"The runs' prompts differ in: {listed(differences)}. Add --unpaired to compare their means all the same."
    )
