"""The task config that CONFIG and the flags of `run`, `plan` and `sweep` describe together."""

import argparse
import json
from typing import Any

from evalscope_niah.core.errors import InputError
from evalscope_niah.settings.config_file import fill_keys, read_config
from evalscope_niah.settings.model import Settings
from evalscope_niah.store.cells_file import find_cells

_CONFIG_KEYS = {"batch_size": "eval_batch_size"} | {
    name: name for name in ("model", "api_url", "limit", "work_dir", "use_cache", "rerun_review")
}
_EXTRA_PARAMS = {
    "lengths": "context_lengths",
    "needle": "needles",
    "question": "retrieval_question",
    "tokenizer": "tokenizer_path",
} | {name: name for name in Settings.model_fields}
"""By flag. Any flag that is named like a setting sets it."""


def config_from(args: argparse.Namespace, needs_keys: bool = True) -> dict[str, Any]:
    config = read_config(args.config) if args.config else {}
    config.update(_given(args, _CONFIG_KEYS))
    if args.max_tokens is not None:
        _section(config, "generation_config")["max_tokens"] = args.max_tokens
    if args.stream is not None:
        _section(config, "generation_config")["stream"] = args.stream
    if getattr(args, "audit", None):
        # Only a stream shows the first token's time.
        _section(config, "generation_config").setdefault("stream", True)
    if args.judge_model:
        if not (url := args.judge_api_url or config.get("api_url")):
            raise InputError("--judge-model needs --judge-api-url.")
        _section(config, "judge")["models"] = [{"model_id": args.judge_model, "api_url": url}]
    elif args.judge_api_url:
        raise InputError("--judge-api-url needs --judge-model.")

    ours = _section(config, "dataset_args", "needle_haystack")
    ours.update(_given(args, {"subsets": "subset_list"}))
    extra = _section(ours, "extra_params")
    extra.update(_given(args, _EXTRA_PARAMS))
    if args.answer:
        needles = extra.get("needles")
        first = next(iter(needles.values()), None) if isinstance(needles, dict) else needles
        extra["answers"] = args.answer if isinstance(first, list) and len(first) > 1 else [args.answer]
    if args.depths is not None and args.depths.strip().isdigit():
        extra.update(document_depth_percents=None, document_depth_percent_intervals=args.depths)
    elif args.depths is not None:
        extra["document_depth_percents"] = args.depths
    for assignment in [*args.set, *(f"task_args.{text}" for text in args.task_arg)]:
        name, value = split_assignment(assignment)
        *path, key = name.split(".")
        _section(extra, *path)[key] = typed(value)
    fill_keys(config, args.api_key_env, args.judge_api_key_env, needs_keys)
    return config


def fix_baseline(config: dict[str, Any], args: argparse.Namespace, *flags: str) -> str | None:
    """Names the baseline by its cells file, as its folder may come to hold this run too. The `flags` need one."""
    extra = config["dataset_args"]["needle_haystack"]["extra_params"]
    require_baseline(extra.get("baseline"), args, *flags)
    if extra.get("baseline"):
        extra["baseline"] = str(find_cells(str(extra["baseline"])))
    return extra.get("baseline") or None


def require_baseline(baseline: str | None, args: argparse.Namespace, *flags: str) -> None:
    for flag in flags:
        if not baseline and getattr(args, flag) is not None:
            raise InputError(f"--{flag.replace('_', '-')} needs --baseline.")


def split_assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals or not name.strip():
        raise InputError(f"{text!r} should have the form NAME=VALUE.")
    return name.strip(), value


def typed(text: str) -> Any:
    """A JSON value where the text is one, else the text."""
    try:
        return json.loads(text)
    except ValueError:
        return text


def _given(args: argparse.Namespace, keys: dict[str, str]) -> dict[str, Any]:
    return {key: getattr(args, flag) for flag, key in keys.items() if getattr(args, flag, None) is not None}


def _section(config: dict[str, Any], *path: str) -> dict[str, Any]:
    for key in path:
        if config.get(key) is None:
            config[key] = {}
        if not isinstance(config[key], dict):
            raise InputError(f"{key}: {config[key]!r} should be a mapping from names to values.")
        config = config[key]
    return config
