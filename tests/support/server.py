"""A loopback OpenAI-compatible server whose simulated model is a Python function."""

import base64
import json
import re
import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from evalscope_niah.prompts.tokens.tokenizer import Tokenizer

estimate = Tokenizer().count
_DEFAULT_NEEDLES = re.compile(r"^The best thing to do in San Francisco is .*$|^在苏州最值得做的事是.+。$", re.MULTILINE)
_BLIND_QUESTION = re.compile("No text comes.*San Francisco|这个问题没有附带.*苏州", re.DOTALL)


@dataclass
class Request:
    body: dict
    key: str
    path: str = "/v1/chat/completions"
    headers: dict = field(default_factory=dict)
    target: str = ""
    """The path with its query."""

    @property
    def password(self):
        scheme, _, encoded = self.headers.get("authorization", "").partition(" ")
        return base64.b64decode(encoded).decode().partition(":")[2] if scheme == "Basic" else None

    @property
    def messages(self):
        """Of any of the three APIs, each with its content as text."""
        system = [{"role": "system", "content": self.body["system"]}] if "system" in self.body else []
        return [
            {**each, "content": text if isinstance(text, str) else "".join(part.get("text", "") for part in text)}
            for each in [*system, *(self.body.get("messages") or self.body["input"])]
            for text in [each.get("content") or ""]
        ]

    @property
    def user(self):
        return self.messages[-1]["content"]

    @property
    def system(self):
        first = self.messages[0]
        return first["content"] if first["role"] == "system" else None

    @property
    def tokens(self):
        """By the built-in estimate."""
        return sum(estimate(message["content"]) for message in self.messages)

    @property
    def is_probe(self):
        return self.user.endswith("Reply with the single word OK.") or bool(_BLIND_QUESTION.match(self.user))


@dataclass
class Raw:
    """A response as it is, in place of a reply's text."""

    body: object
    """JSON, bytes, or an iterator of bytes that are sent as they come."""
    status: int = 200
    headers: dict = field(default_factory=dict)


def completion(text, prompt_tokens=None, finish_reason="stop", usage=None, **message):
    choice = {"index": 0, "finish_reason": finish_reason, "message": {"role": "assistant", "content": text, **message}}
    body = {"id": "1", "object": "chat.completion", "created": 0, "model": "simulated", "choices": [choice]}
    if prompt_tokens is not None:
        # A reply that ran out has used the 64 tokens that `niah_config` allows.
        written = (usage or {}).get("completion_tokens", 64 if finish_reason == "length" else 10)
        counts = {"prompt_tokens": prompt_tokens, "completion_tokens": written, "total_tokens": prompt_tokens + written}
        body["usage"] = {**counts, **(usage or {})}
    return Raw(body)


def events(*payloads):
    lines = (f"data: {json.dumps(payload)}\n\n".encode() for payload in payloads)
    return Raw(b"".join(lines), headers={"Content-Type": "text/event-stream"})


def error(status, message, **fields):
    return Raw({"error": {"message": message, **fields}}, status)


def finds_the_needle(request):
    found = _DEFAULT_NEEDLES.search(request.user)
    return found[0] if found else "The text does not say."


class _Listener(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, request, client_address):
        """A killed client is part of some tests."""


class Server:
    """`model` takes a `Request` and gives text or a `Raw`. `pages` maps the paths of GET requests to JSON or bytes.

    `routes` maps the paths of other POST requests to functions from JSON to JSON.
    """

    def __init__(self, model=finds_the_needle, pages=None, keep=True, routes=None):
        self.model, self.pages, self.keep = model, pages or {}, keep
        self.requests, self.gets = [], []
        outer = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_GET(self):
                outer.gets.append(self.path)
                page = outer.pages(self.path) if callable(outer.pages) else outer.pages.get(self.path)
                self.respond(Raw({}, 404) if page is None else Raw(page))

            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                path = self.path.partition("?")[0]
                if not path.startswith("/v1/"):
                    route = (routes or {}).get(path)
                    return self.respond(Raw(route(body)) if route else Raw({"detail": "Not Found"}, 404))
                key = self.headers.get("X-Api-Key") or self.headers.get("Authorization", "").removeprefix("Bearer ")
                headers = {name.lower(): value for name, value in self.headers.items()}
                request = Request(body, key, path, headers, self.path)
                if outer.keep:
                    outer.requests.append(request)
                reply = outer.model(request)
                if reply is None:
                    self.close_connection = True
                else:
                    self.respond(reply if isinstance(reply, Raw) else completion(reply, request.tokens))

            def respond(self, raw):
                if isinstance(raw.body, Iterator):
                    chunks, size = raw.body, {"Connection": "close"}
                else:
                    chunks = [raw.body if isinstance(raw.body, bytes) else json.dumps(raw.body).encode()]
                    size = {"Content-Length": str(len(chunks[0]))}
                headers = {"Content-Type": "application/json", **size, **raw.headers}
                with suppress(OSError):
                    self.send_response(raw.status)
                    for name, value in headers.items():
                        self.send_header(name, value)
                    self.end_headers()
                    for chunk in chunks:
                        self.wfile.write(chunk)

            def log_message(self, *_):
                pass

        self._listener = _Listener(("127.0.0.1", 0), Handler)
        self.root = f"http://127.0.0.1:{self._listener.server_port}"
        self.url = f"{self.root}/v1"
        threading.Thread(target=self._listener.serve_forever, args=(0.02,), daemon=True).start()

    @property
    def prompts(self):
        """The requests that are cells, not probes."""
        return [request for request in self.requests if not request.is_probe]

    def close(self):
        self._listener.shutdown()
        self._listener.server_close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
