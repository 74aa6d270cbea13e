"""Makes a local model's config runnable: the host's loader downloads from ModelScope only."""

import os
from importlib.util import find_spec
from typing import Any

from evalscope_niah.core.errors import InputError
from evalscope_niah.sources import hubs

_FILES = ("*.json", "*.safetensors", "*.txt", "*.model", "*.jinja", "*.tiktoken")
_HUBS: tuple[hubs.Hub, ...] = ("Hugging Face", "ModelScope")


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
