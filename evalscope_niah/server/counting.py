"""A server's own count of a request's tokens, from routes that call no model."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from evalscope_niah.core.messages import Count, Request
from evalscope_niah.server.endpoint import Endpoint
from evalscope_niah.server.failures import Failure
from evalscope_niah.server.json_paths import count_at, list_at, text_at

Post = Callable[[str, dict[str, Any]], Any]


def find_counter(endpoint: Endpoint, fields: dict[str, Any], reported: Callable[[Request], int | None]) -> Count | None:
    """`fields` name the model and its template's variables. `reported` asks the model, and gives the prompt's usage.

    What a route leaves out, such as the chat template, is measured once and added to every count.
    """

    def post(path: str, body: dict[str, Any]) -> Any:
        return endpoint.transport.post(path, fields | body)

    routes: list[Callable[[Post, Request], int]] = [_templated, _of_messages]
    routes += [partial(_of_text, name) for name in ("content", "prompt", "inputs")]
    for route in routes:
        with suppress(Failure):
            counted = route(post, endpoint.one_line)
            break
    else:
        return None
    left_out = max(0, (reported(endpoint.one_line) or 0) - counted)
    return lambda request: endpoint.retried(partial(route, post, request)) + left_out


def _templated(post: Post, request: Request) -> int:
    """llama.cpp."""
    prompt = text_at(post("/apply-template", request.as_chat()), "prompt")
    if not prompt:
        raise Failure("The server's /apply-template gave no prompt.")
    return _size(post("/tokenize", {"content": prompt, "add_special": True, "parse_special": True}))


def _of_messages(post: Post, request: Request) -> int:
    """vLLM."""
    return _size(post("/tokenize", request.as_chat()))


def _of_text(name: str, post: Post, request: Request) -> int:
    """Older llama.cpp, SGLang and TGI."""
    return _size(
        post("/tokenize", {name: "\n".join([*(each.content for each in request.messages), *request.tool_texts])})
    )


def _size(page: Any) -> int:
    if size := count_at(page, "count") or len(list_at(page, "tokens") or list_at(page)):
        return size
    raise Failure("The server's /tokenize gave no tokens.")
