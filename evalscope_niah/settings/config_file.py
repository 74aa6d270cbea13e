"""An EvalScope task config from a file, with keys from the environment."""

import hashlib
import json
import logging
import os
import re
from functools import partial
from io import StringIO
from itertools import product
from pathlib import Path
from typing import Any

from dotenv import dotenv_values, find_dotenv

from evalscope_niah.core.errors import InputError
from evalscope_niah.settings.keys import MASK, expanded, keys_in, with_keys_replaced
from evalscope_niah.sources.decoding import decode, read_bytes
from evalscope_niah.sources.yaml_text import TOO_DEEP, is_too_deep, load_yaml

# EvalScope writes these into the config that it saves with a run.
_SAVED_ONLY = ("resolved_benchmarks", "evaluation_identity", "evalscope_version")
# One vendor's key must never go to another.
_KEY_VARIABLES = {
    "anthropic_api": ("ANTHROPIC_API_KEY", "EVALSCOPE_API_KEY"),
    **dict.fromkeys(
        ("openai_api", "openai_responses_api", "server", "service"), ("EVALSCOPE_API_KEY", "OPENAI_API_KEY")
    ),
}
TEXT_SETTINGS = ("records", "train", "test", "needles", "answers", "retrieval_question", "distractors", "label")
_FROM_THE_ENVIRONMENT = ("api_key", "api_url", "model", "model_id")
_WITH_FURTHER_KEYS = ("generation_config", "model_args")

logger = logging.getLogger("evalscope.niah")


def read_config(place: str | Path) -> dict[str, Any]:
    path = Path(place).expanduser()
    text = _read_text(path)
    try:
        config = json.loads(text) if path.suffix.lower() == ".json" else load_yaml(text, path, TEXT_SETTINGS)
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: not valid JSON: {error.msg}.") from None
    except RecursionError:
        raise InputError(f"{path}: {TOO_DEEP}.") from None
    if is_too_deep(config):
        raise InputError(f"{path}: {TOO_DEEP}.")
    if not isinstance(config, dict):
        raise InputError(f"{path} should hold an EvalScope task config: a mapping with model, api_url and so on.")
    if "evaluation_identity" in config:
        config["rerun_review"] = None
    # A null seed is a choice. Any other null stands for the default.
    kept = {key: value for key, value in config.items() if value is not None or key == "seed"}
    return {key: value for key, value in kept.items() if key not in _SAVED_ONLY}


def _read_text(path: Path) -> str:
    return decode(read_bytes(path), path, None, "the file's encoding to UTF-8", logger.warning)


def fill_keys(config: dict[str, Any], model_variable: str | None, judge_variable: str | None, needed: bool) -> None:
    """Expands ${NAME} in addresses, names and keys, and takes keys that are absent from the environment or `.env`."""
    if found := find_dotenv(usecwd=True):
        for name, value in dotenv_values(stream=StringIO(_read_text(Path(found)))).items():
            os.environ.setdefault(name, value or "")

    def variable(name: str, required: bool = True) -> str:
        if required and not os.environ.get(name):
            raise InputError(f"The environment variable {name} is not set, and no .env file has it.")
        return os.environ.get(name, "").strip()

    judges, expand_key = _judges(config), partial(expanded, value_of=partial(variable, required=needed))
    for entry, chosen in [(config, model_variable), *((judge, judge_variable) for judge in judges)]:
        for key in _FROM_THE_ENVIRONMENT:
            if isinstance(entry.get(key), str):
                entry[key] = expand_key(entry[key]) if key == "api_key" else expanded(entry[key], variable)
        for part in _WITH_FURTHER_KEYS:
            if part in entry:
                entry[part] = with_keys_replaced(entry[part], expand_key)
        if chosen:
            entry["api_key"] = variable(chosen, needed)
    if config.get("api_key") in (None, "", MASK):
        names = _KEY_VARIABLES.get(config.get("eval_type") or "openai_api", ("EVALSCOPE_API_KEY",))
        config["api_key"] = next(filter(None, (variable(name, False) for name in names)), "EMPTY")
    for judge in judges:
        if judge.get("api_key") in (None, "", MASK):
            # The model's key goes to no other address than the model's.
            same_place = judge.get("api_url") and judge["api_url"] == config.get("api_url")
            # Given none, EvalScope sends ModelScope's token.
            fallback = None if "modelscope." in (judge.get("api_url") or "modelscope.") else "EMPTY"
            judge["api_key"] = variable("JUDGE_API_KEY", False) or (config["api_key"] if same_place else fallback)
    if needed:
        for entry, part in product([config, *judges], ("api_url", "dataset_args", *_WITH_FURTHER_KEYS)):
            _refuse_masked({part: entry.get(part)})


def has_masked_keys(saved: dict[str, Any]) -> bool:
    """Whether a saved config lacks more than the model's and the judges' keys, which come from the environment."""
    judges = [{**judge, "api_key": None} for judge in _judges(saved)]
    return MASK in keys_in({**saved, "api_key": None, "judge": judges})


def _refuse_masked(part: dict[str, Any]) -> None:
    if MASK in keys_in(part):
        raise InputError(
            f"{_masked_name(part)} is masked in a saved config. Give its value, write ${{NAME}} there to take it from "
            "the environment, or use the config that has it."
        )


def _masked_name(mapping: dict[str, Any]) -> str:
    name, value = next((name, value) for name, value in mapping.items() if MASK in str(value))
    return f"{name}.{_masked_name(value)}" if isinstance(value, dict) else name


def _judges(config: dict[str, Any]) -> list[dict[str, Any]]:
    judge = config.get("judge")
    models = judge.get("models") if isinstance(judge, dict) else config.get("judge_model_args")
    return [model for model in (models if isinstance(models, list) else [models]) if isinstance(model, dict)]


def setup_of(config: dict[str, Any]) -> dict[str, Any]:
    """The settings of an exported config, other than ours, that may change a reply. None of them shows a key."""
    setup = {name: config.get(name) for name in ("eval_type", "limit", "seed")}
    # A password or a query's key may be renewed during a run.
    address = re.sub(r"(?<=://)[^/]*@|[?#].*", "", config.get("api_url") or "").rstrip("/")
    setup["api_url"] = _checksum(address)
    for name in ("judge", "model_args", "chat_template"):
        without_keys = with_keys_replaced(config.get(name) or None, lambda key: MASK)
        setup[name] = _checksum(json.dumps(without_keys, sort_keys=True, default=str))
    return setup


def _checksum(text: str) -> str:
    """A digest that is too short to give away a key in an address."""
    return hashlib.sha256(text.encode()).hexdigest()[:4]
