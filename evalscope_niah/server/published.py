"""What a server or a checkpoint says of itself. Nothing here calls a model."""

import json
import re
import threading
from collections.abc import Callable
from pathlib import Path, PureWindowsPath
from typing import Any

from evalscope_niah.core.profile import ServerProfile
from evalscope_niah.server.json_paths import count_at, dig, list_at, text_at

Get = Callable[[str], Any]
"""Takes a URL, and gives its JSON or None."""

_WINDOW_FIELDS = ("max_model_len", "context_length", "context_window", "max_context_length", "max_input_tokens")
_OWNERS = {"vllm": "vLLM", "sglang": "SGLang"}
_QUANTISATION = re.compile(r"(?<![a-z\d])(?:I?Q\d(?:_[\dA-Z]{1,3})+|B?F16|F32|MXFP4)(?![a-z\d])", re.IGNORECASE)
_PATIENCE_SECONDS = 3


def read_published(get: Get, base_url: str, model: str) -> ServerProfile:
    found = [ServerProfile()]

    def ask() -> None:
        found.append(_listed(get, base_url, model))
        for route in (_llama_cpp, _ollama, _tgi, _litellm):
            if not (found[-1].window or found[-1].kind) and (server := route(get, root_of(base_url), model)):
                found.append(server)
        if found[-1].kind == "vLLM":
            build = text_at(get(f"{root_of(base_url)}/version"), "version")
            found.append(found[-1].model_copy(update={"build": build or None}))

    thread = threading.Thread(target=ask, daemon=True)
    thread.start()
    thread.join(_PATIENCE_SECONDS)
    found[-1].set_window(found[-1].window, "published")
    return found[-1]


def root_of(base_url: str) -> str:
    return base_url.rstrip("/").removesuffix("/v1")


def _listed(get: Get, base_url: str, model: str) -> ServerProfile:
    entries = list_at(get(f"{base_url}/models"), "data")
    # SGLang answers under any name.
    entry = next((each for each in entries if model == dig(each, "id") or dig(each, "owned_by") == "sglang"), None)
    kind = _OWNERS.get(text_at(entry, "owned_by"))
    window = _first_size([count_at(entry, name) for name in _WINDOW_FIELDS])
    return ServerProfile(kind=kind, window=window, model_file=(kind and text_at(entry, "root")) or None)


def _llama_cpp(get: Get, root: str, model: str) -> ServerProfile | None:
    page = get(f"{root}/props")
    window = _first_size([count_at(page, "default_generation_settings", "n_ctx"), count_at(page, "n_ctx")])
    # It splits at either kind of slash.
    file = PureWindowsPath(text_at(page, "model_path")).name
    named = _QUANTISATION.search(file)
    server = ServerProfile(
        kind="llama.cpp",
        build=text_at(page, "build_info") or None,
        model_file=file or None,
        quantisation=named[0].upper() if named else None,
        window=window,
        chat_template=text_at(page, "chat_template") or None,
    )
    return server if window else None


def _ollama(get: Get, root: str, model: str) -> ServerProfile | None:
    """It lists a model, and so its window, only while that is loaded."""
    page = get(f"{root}/api/ps")
    if not isinstance(page, dict) or "models" not in page:
        return None
    names = (model.lower(), f"{model.lower()}:latest")
    loaded = (
        each for each in list_at(page, "models") if (text_at(each, "name") or text_at(each, "model")).lower() in names
    )
    entry = next(loaded, None)
    return ServerProfile(
        kind="Ollama",
        build=text_at(get(f"{root}/api/version"), "version") or None,
        quantisation=text_at(entry, "details", "quantization_level") or None,
        digest=text_at(entry, "digest") or None,
        window=_first_size([count_at(entry, "context_length")]),
    )


def _tgi(get: Get, root: str, model: str) -> ServerProfile | None:
    page = get(f"{root}/info")
    window = _first_size([count_at(page, "max_total_tokens")])
    build, file = text_at(page, "version") or None, text_at(page, "model_id") or None
    return ServerProfile(kind="TGI", build=build, model_file=file, window=window) if window else None


def _litellm(get: Get, root: str, model: str) -> ServerProfile | None:
    entries = [each for each in list_at(get(f"{root}/model/info"), "data") if dig(each, "model_name") == model]
    window = _first_size([count_at(entry, "model_info", "max_input_tokens") for entry in entries])
    return ServerProfile(kind="LiteLLM", window=window) if entries else None


def checkpoint_window(folder: str) -> int | None:
    try:
        config = json.loads((Path(folder) / "config.json").read_bytes())
    except (OSError, ValueError):
        return None
    config = {**config, **(config.get("text_config") or {})}
    stated = _first_size([config.get(name) for name in ("max_position_embeddings", "n_positions", "seq_length")])
    scaling = config.get("rope_scaling") or config.get("rope_parameters") or {}
    # Llama 3 and Gemma 3 state the window that they have with the factor.
    included = scaling.get("rope_type", scaling.get("type")) == "llama3" or "gemma3" in text_at(config, "model_type")
    if stated and scaling.get("factor") and not included:
        return max(stated, int(scaling["factor"] * scaling.get("original_max_position_embeddings", stated)))
    return stated


def _first_size(values: list[Any]) -> int | None:
    return next((value for value in values if isinstance(value, int) and value > 1), None)
