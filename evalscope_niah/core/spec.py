"""The spec of a test, and the one answer to whether two runs are the same test.

Each field has a kind. A resume, a comparison and a merge each name the kinds that may differ.
"""

import json
import re
from collections import ChainMap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field
from rapidfuzz.distance import Prefix

from evalscope_niah.core.models import FrozenModel, StoredModel
from evalscope_niah.core.sources import ResolvedSources

FieldKind = Literal["model", "setup", "prompt", "tokenizer", "sizing", "grid", "grading"]
Keyed = dict[str, Any]
"""By subset, task or setting. Only the keys that both specs have are compared."""

_SHOWN_CHARACTERS = 90


class Content(FrozenModel):
    """A corpus or tokenizer, which is the same wherever it lies."""

    sha256: str
    """For a built-in corpus or tokenizer, this is a label and no digest."""
    name: str

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Content) and self.sha256 == other.sha256

    def __str__(self) -> str:
        if re.fullmatch("[0-9a-f]+", self.sha256):
            return f"{self.name}, sha256 {self.sha256[:8]}"
        return self.sha256


class Spec(StoredModel):
    """What a run tested. A field that is None was not recorded, and is not compared."""

    model: Annotated[str | None, "model"] = None
    simulated: Annotated[bool | None, "model"] = None
    generation_config: Annotated[dict[str, Any] | None, "model"] = None
    """Without what changes only how a reply arrives, or whether it ends in time."""
    setup: Annotated[Keyed, "setup"] = Field(default_factory=dict)
    """EvalScope's own settings, which may or may not change the replies: the address and the judge, say."""

    wording: Annotated[Keyed, "prompt"] = Field(default_factory=dict)
    """Each task's version."""
    task_args: Annotated[Keyed, "prompt"] = Field(default_factory=dict)
    """A digest of each task's arguments and data."""
    shared_haystack: Annotated[Keyed, "prompt"] = Field(default_factory=dict)
    needles: Annotated[Keyed, "prompt"] = Field(default_factory=dict)
    retrieval_question: Annotated[Keyed, "prompt"] = Field(default_factory=dict)
    system_prompt: Annotated[Keyed, "prompt"] = Field(default_factory=dict)
    prompt_template: Annotated[Keyed, "prompt"] = Field(default_factory=dict)
    distractors: Annotated[Keyed, "prompt"] = Field(default_factory=dict)
    haystack: Annotated[dict[str, Content], "prompt"] = Field(default_factory=dict)
    shuffle_sentences: Annotated[bool | None, "prompt"] = None
    reserve_tokens: Annotated[int | None, "prompt"] = None

    tokenizer: Annotated[Content | None, "tokenizer"] = None
    calibrate: Annotated[bool | None, "sizing"] = None
    unique_prompts: Annotated[bool | None, "sizing"] = None

    subset_list: Annotated[list[str] | None, "grid"] = None
    task: Annotated[list[str] | None, "grid"] = None
    context_lengths: Annotated[list[int] | None, "grid"] = None
    document_depth_percents: Annotated[list[int | float] | None, "grid"] = None
    seeds: Annotated[list[int] | None, "grid"] = None
    repeats: Annotated[int | None, "grid"] = None
    audit: Annotated[bool | None, "grid"] = None
    concurrency: Annotated[int | None, "grid"] = None

    scorer: Annotated[str | None, "grading"] = None
    graded_by: Annotated[list[str] | None, "grading"] = None
    """The judges, or the embedding model."""
    thinking_tags: Annotated[list[str] | None, "grading"] = None
    answers: Annotated[Keyed, "grading"] = Field(default_factory=dict)

    sources: ResolvedSources = Field(default_factory=ResolvedSources)
    """It has no kind, since the digests above cover what was read."""


_KINDS: dict[str, FieldKind] = {name: field.metadata[0] for name, field in Spec.model_fields.items() if field.metadata}
_KEYED = {name for name, field in Spec.model_fields.items() if field.default_factory is dict}
_LABELS = {
    "setup": "{}",
    "wording": "{}'s wording",
    "task_args": "{}'s task_args or data",
    "haystack": "haystack's corpus",
}


@dataclass(frozen=True)
class SpecChange:
    field: str
    kind: FieldKind
    before: Any
    after: Any
    key: str = ""

    @property
    def name(self) -> str:
        return _LABELS.get(self.field, self.field).format(self.key)

    @property
    def values(self) -> str:
        """Shows both values, from a little before the place where they differ."""
        old, new = (_shown(value) for value in (self.before, self.after))
        same = Prefix.similarity(old, new)
        start = same - 20 if same > 60 else 0
        return f"{_excerpt(old, start)} against {_excerpt(new, start)}"


def diff(first: Spec, second: Spec) -> list[SpecChange]:
    changes = []
    for field, kind in _KINDS.items():
        before, after = getattr(first, field), getattr(second, field)
        if field in _KEYED:
            keys = [key for key in before if key in after and before[key] != after[key]]
            changes += [SpecChange(field, kind, before[key], after[key], key) for key in keys]
        elif before is not None and after is not None and before != after:
            changes.append(SpecChange(field, kind, before, after))
    return changes


def list_changes(changes: Iterable[SpecChange], verb: str = "") -> str:
    """Lists the changes for a message. Each name comes once, though it may differ in several subsets."""
    named = {change.name: change.values for change in changes}
    return "; ".join(f"{name}{verb} ({values})" for name, values in named.items())


def reworded(changes: Iterable[SpecChange]) -> str:
    """The names of the tasks whose wording differs. No option lets such runs be mixed."""
    return ", ".join(change.key for change in changes if change.field == "wording")


def common_spec(specs: Sequence[Spec]) -> Spec:
    """The spec of merged runs: all of their keys, and the other fields on which they agree."""
    fields: dict[str, Any] = {}
    for field in _KINDS:
        values = [getattr(spec, field) for spec in specs]
        if field in _KEYED:
            fields[field] = dict(ChainMap(*values))
        elif all(value == values[0] for value in values):
            fields[field] = values[0]
    by_name = dict(ChainMap(*(spec.sources.by_name for spec in specs)))
    return Spec(**fields, sources=ResolvedSources(by_name=by_name, default=specs[0].sources.default))


def by_subset(given: Mapping[str, Any], subsets: Iterable[str]) -> Keyed:
    """A setting's value for each subset. One that keeps its default gets None, so that the default is compared too."""
    return {subset: given.get(subset) for subset in subsets}


def _shown(value: Any) -> str:
    return "the default" if value is None else json.dumps(value, ensure_ascii=False, default=str)


def _excerpt(text: str, start: int) -> str:
    end = start + _SHOWN_CHARACTERS
    return ("..." if start else "") + text[start:end] + ("..." if len(text) > end else "")
