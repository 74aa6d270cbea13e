"""What a server or a checkpoint says of its context window."""

import json
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

_MODEL_FIELDS = ("max_model_len", "context_length", "context_window", "max_context_length")
_PATIENCE_SECONDS = 3


def published_window(get: Callable[[str], Any], base_url: str, model: str) -> int | None:
    """vLLM and SGLang list it with their models, llama.cpp at /props and TGI at /info. `get` gives JSON or None."""
    root = base_url.removesuffix("/v1")
    found: list[Any] = []

    def ask() -> None:
        listed = _dig(get(f"{base_url}/models"), "data")
        entries = listed if isinstance(listed, list) else []
        entry = next((entry for entry in entries if _dig(entry, "id") == model), None)
        found.extend(_dig(entry, name) for name in _MODEL_FIELDS)
        if not any(found):
            properties = get(f"{root}/props")
            found.extend([_dig(properties, "n_ctx"), _dig(properties, "default_generation_settings", "n_ctx")])
        if not any(found):
            found.append(_dig(get(f"{root}/info"), "max_total_tokens"))

    thread = threading.Thread(target=ask, daemon=True)
    thread.start()
    thread.join(_PATIENCE_SECONDS)
    return _first_size(list(found))


def checkpoint_window(folder: str) -> int | None:
    try:
        config = json.loads((Path(folder) / "config.json").read_bytes())
    except (OSError, ValueError):
        return None
    config = {**config, **(config.get("text_config") or {})}
    stated = _first_size([config.get(name) for name in ("max_position_embeddings", "n_positions", "seq_length")])
    scaling = config.get("rope_scaling") or config.get("rope_parameters") or {}
    if stated and scaling.get("factor") and scaling.get("rope_type", scaling.get("type")) != "llama3":
        return max(stated, int(scaling["factor"] * scaling.get("original_max_position_embeddings", stated)))
    return stated


def _dig(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _first_size(values: list[Any]) -> int | None:
    return next((value for value in values if isinstance(value, int) and value > 1), None)
