"""Reads a `Job` from EvalScope's task config."""

import json
from typing import Any

from evalscope.config import TaskConfig

from evalscope_niah.errors import InputError
from evalscope_niah.host.names import NAME, SIMULATED_EVAL_TYPE
from evalscope_niah.host.secrets import Secrets
from evalscope_niah.planning.job import Job

# Settings of the host's client, which are not fields of the request. Headers and queries may hold keys.
_TRANSPORT = {"batch_size", "retries", "retry_interval", "timeout", "extra_headers", "extra_query"}


def job_of(config: TaskConfig) -> Job:
    if config.repeats < 1:
        raise InputError(f"repeats: {config.repeats} should be at least 1.")
    if config.eval_batch_size < 1:
        raise InputError(f"eval_batch_size: {config.eval_batch_size} should be at least 1.")
    generation = _request_fields(config)
    model_args = config.model_args or {}
    variables = dict(generation.get("chat_template_kwargs") or {})
    thinking = generation.get("enable_thinking", model_args.get("enable_thinking"))
    if thinking is not None:
        variables["enable_thinking"] = thinking
    judges = [] if config.judge.strategy == "rule" else config.judge.models
    return Job(
        model=config.model if isinstance(config.model, str) else config.model_id,
        model_id=config.model_id,
        dataset_args=config.dataset_args.get(NAME) or {},
        limit=config.limit,
        repeats=config.repeats,
        generation=generation,
        judges=tuple(judge.judge_id for judge in judges),
        tokenizer_folder=model_args.get("tokenizer_path") or model_args.get("model_path"),
        chat_template=model_args.get("chat_template"),
        template_variables=variables,
        simulated=config.eval_type in (SIMULATED_EVAL_TYPE, "mock_llm"),
    )


def _request_fields(config: TaskConfig) -> dict[str, Any]:
    generation = config.generation_config
    fields = generation.model_dump(mode="json", exclude_none=True, exclude_defaults=True, exclude=_TRANSPORT)
    if "stop_seqs" in fields:
        fields["stop"] = fields.pop("stop_seqs")
    if config.eval_type == "openai_api":
        # The host's OpenAI client sends only the fields that it knows, and `extra_body`.
        for name in ("do_sample", *(generation.model_extra or {})):
            fields.pop(name, None)
    fields.update(fields.pop("extra_body", {}))
    return dict(json.loads(Secrets(config).removed_from(json.dumps(fields))))
