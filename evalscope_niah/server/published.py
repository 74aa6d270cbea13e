"""What a server says of itself. Nothing here calls a model."""

import re
import threading
from collections.abc import Callable
from pathlib import PureWindowsPath
from typing import Any
from urllib.parse import urlencode

from evalscope_niah.core.profile import ServerProfile
from evalscope_niah.server.json_paths import count_at, dig, list_at, text_at

Get = Callable[[str], Any]
"""Takes a URL, and gives its JSON or None."""

_WINDOW_FIELDS = ("max_model_len", "context_length", "context_window", "max_context_length", "max_input_tokens")
_OWNERS = {"vllm": "vLLM", "vllm-frontend-rs": "vLLM", "sglang": "SGLang"}
_DETAILS = {"vLLM": "/version", "SGLang": "/server_info"}
_QUANTISATION = re.compile(r"(?<![a-z\d])(?:I?Q\d(?:_[\dA-Z]{1,3})+|B?F16|F32|MXFP4)(?![a-z\d])", re.IGNORECASE)
_PATIENCE_SECONDS = 3


def read_published(get: Get, base_url: str, model: str) -> ServerProfile:
    found = [ServerProfile()]

    def ask() -> None:
        found.append(_listed(get, base_url, model))
        for route in (_llama_cpp, _ollama, _tgi, _litellm, _lm_studio):
            if not (found[-1].window or found[-1].kind) and (server := route(get, root_of(base_url), model)):
                found.append(server)
        if found[-1].kind in _DETAILS:
            page = get(root_of(base_url) + _DETAILS[found[-1].kind or ""])
            # SGLang takes no more than its cache's pool holds.
            sizes = [found[-1].window, count_at(page, "max_total_num_tokens")]
            details = {"build": text_at(page, "version") or None, "window": min(filter(None, sizes), default=None)}
            found.append(found[-1].model_copy(update=details))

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
    if dig(entry, "owned_by") == "openai" and count_at(entry, "max_input_tokens"):  # OpenAI's own list has no sizes.
        return ServerProfile(kind="LiteLLM", window=window)
    return ServerProfile(kind=kind, window=window, model_file=(kind and text_at(entry, "root")) or None)


def _llama_cpp(get: Get, root: str, model: str) -> ServerProfile | None:
    page = get(f"{root}/props")
    is_router = count_at(page, "default_generation_settings", "n_ctx") == 0
    if is_router:
        page = get(f"{root}/props?{urlencode({'model': model})}")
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
    return server if window or is_router else None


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


def _lm_studio(get: Get, root: str, model: str) -> ServerProfile | None:
    """Only a loaded model has a window. Its `max_context_length` is what it could be loaded with."""
    for entry in list_at(get(f"{root}/api/v1/models"), "models"):
        loaded = list_at(entry, "loaded_instances")
        named = [each for each in loaded if dig(each, "id") == model]
        if named or dig(entry, "key") == model:
            window = _first_size([count_at(each, "config", "context_length") for each in named or loaded])
            quantisation = text_at(entry, "quantization", "name") or None
            return ServerProfile(kind="LM Studio", quantisation=quantisation, window=window)
    return None


def _first_size(values: list[Any]) -> int | None:
    return next((value for value in values if isinstance(value, int) and value > 1), None)
