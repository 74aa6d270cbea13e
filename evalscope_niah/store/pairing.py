"""Whether two runs' cells can be set side by side. Their specs say why not, and their rows bear it out."""

from dataclasses import dataclass
from typing import Literal

from evalscope_niah.core.errors import InputError
from evalscope_niah.core.rows import Row
from evalscope_niah.core.run import Run
from evalscope_niah.core.spec import Spec, SpecChange, diff, list_changes, reworded
from evalscope_niah.store.scores import on_grid, prompt_of

PairingKind = Literal["identical", "by_cell", "unpaired"]
SWEPT_WORDING = ("prompt_template", "system_prompt")
"""The settings of a prompt's words that a sweep may vary."""
_REGRADING = ("regraded", "not_regraded")


@dataclass(frozen=True)
class Pairing:
    kind: PairingKind
    notes: list[str]


def pair_runs(first: Run, second: Run, unpaired: bool = False) -> Pairing:
    """How two runs pair. Raises `InputError` where the prompts differ by more than their sizing, unless `unpaired`."""
    changes, notes = diff(first.info.spec, second.info.spec), grading_notes(first, second)
    of_prompts = [change for change in changes if change.kind == "prompt"]
    if unpaired:
        known = f" These differ: {list_changes(of_prompts)}." if of_prompts else ""
        text = f"Unpaired: a difference may come from the prompts as well as the models.{known}"
        return Pairing("unpaired", [text, *notes])
    if names := reworded(changes):
        raise InputError(f"The runs ask {names} in different wordings, whose scores differ. Run the older one again.")
    pairs = _shared_cells(first, second)
    if not pairs:
        raise _unlike(list_changes(_grid_changes(first, second)) or "cells (none is in both runs)")
    built = [(old, new) for old, new in pairs if old.prompt_sha256 and new.prompt_sha256]
    unlike = [(old, new) for old, new in built if not _is_same_prompt(old, new)]
    # Two specs may give the same prompts, as when one of them spells out a default.
    if built and not unlike:
        return Pairing("identical", notes)
    if refused := of_prompts or changed_questions(first, second):
        raise _unlike(list_changes(refused))
    if not unlike:
        return Pairing("identical", notes)
    cause = _why_sized_differently(first, second, changes, unlike)
    if cause is None:
        raise _unlike(f"prompt_sha256 ({len(unlike):,} of {len(pairs):,} shared cells)")
    return Pairing("by_cell", [f"Paired by cell, not by identical prompt: {cause}.", *notes])


def pair_to_compare(first: Run, second: Run, unpaired: bool, swept: bool) -> Pairing:
    """A comparison also takes runs of one test that share no cell, and those of a sweep over the prompt's wording."""
    changes = [change for change in diff(first.info.spec, second.info.spec) if change.kind == "prompt"]
    if not (unpaired or changes or _shared_cells(first, second)):
        text = "Unpaired: the runs share no cell, so their means are compared at the lengths that both have."
        return Pairing("unpaired", [text, *grading_notes(first, second)])
    if swept and changes and not unpaired and all(change.field in SWEPT_WORDING for change in changes):
        return Pairing("by_cell", grading_notes(first, second))
    return pair_runs(first, second, unpaired)


def changed_questions(first: Run, second: Run) -> list[SpecChange]:
    """What differs in the first shared cell that asks something else. A task's code may change, and its spec not."""
    for old, new in _shared_cells(first, second):
        if not (old.question and new.question):
            continue
        if old.question != new.question:
            return [SpecChange("question", "prompt", old.question, new.question)]
        before, after = ([needle.text for needle in row.needles] for row in (old, new))
        if before != after:
            return [SpecChange("needles", "prompt", before, after)]
        for part, name in (("system", "system_prompt"), ("template", "prompt_template")):
            if old.recipe and new.recipe and old.recipe.get(part) != new.recipe.get(part):
                return [SpecChange(name, "prompt", old.recipe.get(part), new.recipe.get(part))]
    return []


def grading_notes(first: Run, second: Run) -> list[str]:
    notes = [notice.text for run in (first, second) for notice in run.info.notices if notice.code in _REGRADING]
    if changes := [change for change in diff(first.info.spec, second.info.spec) if change.kind == "grading"]:
        notes.append(f"The replies were scored differently: {list_changes(changes)}.")
    return notes


def _shared_cells(first: Run, second: Run) -> list[tuple[Row, Row]]:
    theirs = {prompt_of(row): row for row in on_grid(first.rows)}
    return [(twin, row) for row in on_grid(second.rows) if (twin := theirs.get(prompt_of(row)))]


def _is_same_prompt(old: Row, new: Row) -> bool:
    """The digest leaves out the system prompt."""
    old_system, new_system = ((row.recipe or {}).get("system") for row in (old, new))
    return old.prompt_sha256 == new.prompt_sha256 and old_system == new_system


def _why_sized_differently(
    first: Run, second: Run, changes: list[SpecChange], pairs: list[tuple[Row, Row]]
) -> str | None:
    sizings = (first.info.server.sizing, second.info.server.sizing)
    for change in changes:
        if change.kind == "tokenizer":
            return f"the tokenizers differ ({change.values}), so the haystacks are cut at other places"
    if "calibration" in sizings or "server" in sizings:
        return "the prompts were sized by each server's own token counts, or calibrated to them"
    if any((old.reserved_tokens or 0) != (new.reserved_tokens or 0) for old, new in pairs):
        return "the prompts that fill a window leave different room for the reply"
    if any((row.recipe or {}).get("salt") for pair in pairs for row in pair):
        return "each prompt starts with a tag of its own"
    if first.info.plugin_version != second.info.plugin_version:
        return "the runs are from two releases, which may place a needle differently"
    return None


def _grid_changes(first: Run, second: Run) -> list[SpecChange]:
    """How the grids differ, by the rows, since a `limit` or a merge leaves the specs' grids incomplete."""

    def grid(run: Run) -> Spec:
        rows = on_grid(run.rows)
        return Spec(
            subset_list=sorted({row.subset for row in rows}),
            task=sorted({row.task for row in rows}),
            context_lengths=sorted({row.context_length for row in rows}),
            document_depth_percents=sorted({row.depth_percent for row in rows}),
            seeds=sorted({row.seed for row in rows}),
        )

    return diff(grid(first), grid(second))


def _unlike(differences: str) -> InputError:
    return InputError(
        f"The runs' prompts differ in: {differences}. Add --unpaired to compare their means all the same."
    )
