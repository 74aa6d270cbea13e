"""The host's own arguments for this benchmark: subsets, the system prompt and the template."""

import secrets
from collections.abc import Callable, Mapping
from typing import Any

from evalscope_niah.core.cell import LANGUAGES, Language
from evalscope_niah.core.errors import InputError
from evalscope_niah.prompts.builder import PromptOptions
from evalscope_niah.settings import values
from evalscope_niah.settings.model import Settings
from evalscope_niah.text import templates


def read_subsets(dataset_args: Mapping[str, Any]) -> list[Language] | None:
    given = dataset_args.get("subset_list")
    if given is None:
        return None
    names = _read("subset_list", given, lambda value: [values.subset_name(name) for name in values.as_list(value)])
    if not names:
        raise InputError(f"subset_list: {given!r} should hold at least one of {', '.join(LANGUAGES)}.")
    return list(dict.fromkeys(names))


def read_prompt_options(dataset_args: Mapping[str, Any], settings: Settings) -> PromptOptions:
    system = {}
    if "system_prompt" in dataset_args:
        system = _texts("system_prompt", dataset_args["system_prompt"] or "")
    chosen = _texts("prompt_template", dataset_args.get("prompt_template"))
    for subset, template in chosen.items():
        fields = templates.fields(template)
        asks = "question" in fields or settings.retrieval_question.get(subset, "\0") in template
        if fields.count("context") != 1 or not asks:
            raise InputError(f"prompt_template: {template[:200]!r} should hold {{context}} once, and {{question}}.")
    nonce = secrets.token_hex(8) if settings.unique_prompts or settings.audit else None
    return PromptOptions(system, chosen, settings.distractors, settings.shuffle_sentences, nonce)


def _texts(name: str, given: Any) -> dict[str, str]:
    texts: dict[str, str] = _read(name, given, values.per_subset)
    if not all(isinstance(text, str) for text in texts.values()):
        raise InputError(f"{name}: {given!r} should be text, or a mapping from subset to text.")
    return texts


def _read(name: str, given: Any, parse: Callable[[Any], Any]) -> Any:
    try:
        return parse(given)
    except ValueError as error:
        raise InputError(f"{name}: {error}") from None
