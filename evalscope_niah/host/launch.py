"""Plans and runs for the command line and for sweeps, from a task config as a plain mapping."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from evalscope import TaskConfig, run_task
from evalscope.api.registry import get_benchmark
from pydantic import ValidationError

from evalscope_niah.core.errors import InputError, suggest
from evalscope_niah.designs import design_for
from evalscope_niah.host.console import own_command, silence_request_lines
from evalscope_niah.host.jobs import describe_server, job_of
from evalscope_niah.host.names import NAME
from evalscope_niah.host.registration import require_supported_host
from evalscope_niah.planning.forecast import Forecast, forecast
from evalscope_niah.settings.validation import read_settings
from evalscope_niah.sources import hubs

_FILES = ("*.json", "*.safetensors", "*.txt", "*.model", "*.jinja", "*.tiktoken")
_HUBS: tuple[hubs.Hub, ...] = ("Hugging Face", "ModelScope")


def task_config(config: dict[str, Any]) -> TaskConfig:
    require_supported_host()
    silence_request_lines()
    if not config.get("model"):
        raise InputError("model is required: give --model, or a config that has it.")
    config = {"datasets": [NAME], **config}
    if NAME not in config["datasets"]:
        raise InputError(f"datasets: {config['datasets']!r} should hold {NAME!r}.")
    try:
        return TaskConfig.model_validate(config)
    except ValidationError as error:
        # Pydantic's own text quotes the input, which may be the whole config with its keys.
        problems = []
        for found in error.errors():
            name = ".".join(map(str, found["loc"])) or "config"
            unknown = found["type"] == "extra_forbidden" and len(found["loc"]) == 1
            hint = f"not a known setting. {suggest(name, TaskConfig.model_fields)}" if unknown else found["msg"]
            problems.append(f"{name}: {hint}")
        raise InputError("\n".join(problems)) from None


def plan(config: dict[str, Any]) -> Forecast:
    with own_command(config):
        parsed = task_config(config)
        get_benchmark(NAME, parsed)
        job = job_of(parsed)
        design = design_for(job)
        made = design.plan(job)
        return forecast(made, design.name, design.extent(made), describe_server(parsed) if job.served else None)


def run(config: dict[str, Any]) -> Path:
    """Runs the benchmark, and gives the model's reports folder."""
    with own_command(config):
        parsed = task_config(config)
        if parsed.eval_type == "llm_ckpt":
            read_settings((parsed.dataset_args.get(NAME) or {}).get("extra_params"))  # Refuse before the download.
            parsed = task_config(with_local_checkpoint(config))
        if parsed.use_cache and not os.path.isdir(parsed.use_cache):
            raise InputError(f"use_cache: {parsed.use_cache!r} is no folder. Give an earlier run's outputs folder.")
        run_task(parsed)
    return Path(parsed.work_dir, "reports", parsed.model_id)


def with_local_checkpoint(config: dict[str, Any]) -> dict[str, Any]:
    model, model_args = str(config["model"]), dict(config.get("model_args") or {})
    if not (find_spec("torch") and find_spec("accelerate")):
        raise InputError(
            f'Running {model} on this machine needs torch: pip install ".[local]" in the project. '
            "For a served model give --api-url, or try demo --fake."
        )
    if not os.path.isdir(model) and "model_path" not in model_args:
        model_args["model_path"] = _download(model)
    if "precision" not in model_args:
        import torch

        # The host's default, float16, is several times slower on a CPU.
        model_args["precision"] = "auto" if torch.cuda.is_available() else "float32"
    return {**config, "eval_type": "llm_ckpt", "model_args": model_args}


def _download(model: str) -> str:
    try:
        return str(hubs.fresh_or_cached(_HUBS, model, _FILES, needed="*.safetensors"))
    except hubs.HubError as error:
        raise InputError(f"model: {model!r} is no folder, and {error}. For a served model give --api-url.") from None
