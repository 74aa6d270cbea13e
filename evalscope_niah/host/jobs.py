"""Reads a `Job` from EvalScope's task config."""

import os
import re
from difflib import get_close_matches
from functools import partial
from typing import Any

from evalscope.api.model import GenerateConfig
from evalscope.api.model.lazy_model import LazyModel
from evalscope.config import TaskConfig
from evalscope.utils.io_utils import safe_filename

from evalscope_niah.core.errors import InputError
from evalscope_niah.core.notices import Notices
from evalscope_niah.core.profile import ServerProfile
from evalscope_niah.host.client import Client
from evalscope_niah.host.names import BUILT_IN_NAME, NAME, SIMULATED_EVAL_TYPE
from evalscope_niah.host.secrets import Secrets
from evalscope_niah.planning.job import JUDGE_MAX_TOKENS, Job
from evalscope_niah.server.dialect import Dialect, max_tokens_in
from evalscope_niah.settings.config_file import setup_of
from evalscope_niah.settings.keys import masked
from evalscope_niah.settings.model import Settings

# Settings of the host's client, which are not fields of the request. Headers and queries may hold keys.
_TRANSPORT = {"batch_size", "retries", "retry_interval", "timeout", "extra_headers", "extra_query"}
_SERVED = ("openai_api", "openai_responses_api", "anthropic_api", "litellm")


def job_of(config: TaskConfig) -> Job:
    _check(config)
    greedy = greedy_fields(config.generation_config, config.eval_type)
    generation = _request_fields(config) | greedy
    model_args = config.model_args or {}
    variables = dict(generation.get("chat_template_kwargs") or {})
    thinking = generation.get("enable_thinking", model_args.get("enable_thinking"))
    if thinking is not None:
        variables["enable_thinking"] = thinking
    judges = [] if config.judge.strategy == "rule" else config.judge.models
    return Job(
        model=config.model if isinstance(config.model, str) else config.model_id,
        model_id=_name_in_reports(config),
        dataset_args=config.dataset_args.get(NAME) or {},
        limit=config.limit,
        repeats=config.repeats,
        generation=generation,
        greedy=greedy,
        setup=setup_of({**config.to_dict(), "api_url": config.api_url}),
        judges=tuple(judge.judge_id for judge in judges),
        judge_max_tokens=max((judge_max_tokens(judge.generation_config) for judge in judges), default=JUDGE_MAX_TOKENS),
        verdicts_per_reply=len(judges) * config.judge.repeats,
        tokenizer_folder=model_args.get("tokenizer_path") or model_args.get("model_path"),
        chat_template=model_args.get("chat_template"),
        template_variables=variables,
        simulated=config.eval_type in (SIMULATED_EVAL_TYPE, "mock_llm"),
        served=config.eval_type in _SERVED,
        describe_server=partial(describe_server, config, load=True),
        notes=tuple(
            f"generation_config.{name} is unknown to EvalScope and is not sent. Correct it, or move it to extra_body."
            for name in _unsent(config)
        ),
    )


def greedy_fields(generation: GenerateConfig, eval_type: str | None) -> dict[str, Any]:
    """The fields for greedy decoding, if no temperature is set. The host adds them only to an empty config."""
    if "temperature" in {*generation.model_fields_set, *(generation.extra_body or {})}:
        return {}
    if eval_type == "llm_ckpt":
        return {"do_sample": False} if generation.do_sample is None else {}
    return {"temperature": 0.0} if eval_type in _SERVED else {}


def judge_max_tokens(generation: dict[str, Any]) -> int:
    return max_tokens_in({**generation, **(generation.get("extra_body") or {})}) or JUDGE_MAX_TOKENS


def describe_server(config: TaskConfig, load: bool = False) -> ServerProfile:
    """What the server publishes, before there is a run. Empty if there is no key or address, as a plan needs none."""
    dialect = Dialect(ServerProfile(), Notices())
    client = Client(lambda: LazyModel(task_config=config), Secrets(config), dialect, (), checkpoint_of(config))
    try:
        return client.describe(load)
    except InputError:
        return ServerProfile()


def checkpoint_of(config: TaskConfig) -> str | None:
    return (config.model_args.get("model_path") or config.model) if config.eval_type == "llm_ckpt" else None


def _name_in_reports(config: TaskConfig) -> str:
    """The id that the host derives for folders drops Chinese characters, which leaves "-7B" of "通义千问-7B"."""
    name = os.path.basename(config.model) if isinstance(config.model, str) else ""
    return name if not name.isascii() and config.model_id == safe_filename(name) else str(config.model_id)


def _check(config: TaskConfig) -> None:
    counts = {"repeats": config.repeats, "eval_batch_size": config.eval_batch_size}
    for name, count in {**counts, "generation_config.max_tokens": config.generation_config.max_tokens}.items():
        if count is not None and count < 1:
            raise InputError(f"{name}: {count} should be at least 1.")
    if config.api_url is not None and not re.match(r"https?://[^/\s]", config.api_url, re.IGNORECASE):
        shown = Secrets(config).address(config.api_url)
        raise InputError(f"api_url: {shown!r} should start with http:// or https://, as in http://localhost:8000/v1.")
    # The host ignores a block that names no benchmark of the run, and with it a spending cap, say.
    for key in config.dataset_args.keys() - {*config.datasets, BUILT_IN_NAME}:
        if key in ("extra_params", "subset_list", *Settings.model_fields):
            raise InputError(f"dataset_args: {key!r} belongs under dataset_args.{NAME}.")
        if get_close_matches(str(key).lower(), [NAME], cutoff=0.8):
            raise InputError(f"dataset_args: {key!r} is not in datasets. Did you mean {NAME!r}?")


def _unsent(config: TaskConfig) -> list[str]:
    """The generation settings that the host's OpenAI client drops: it sends only those it knows, and `extra_body`."""
    return list(config.generation_config.model_extra or {}) if config.eval_type == "openai_api" else []


def _request_fields(config: TaskConfig) -> dict[str, Any]:
    generation = config.generation_config
    fields = generation.model_dump(mode="json", exclude_none=True, exclude_defaults=True, exclude=_TRANSPORT)
    if "stop_seqs" in fields:
        fields["stop"] = fields.pop("stop_seqs")
    if config.eval_type == "openai_api":
        for name in (*_unsent(config), "do_sample"):
            fields.pop(name, None)
    fields.update(fields.pop("extra_body", {}))
    return dict(masked(fields, "***"))
