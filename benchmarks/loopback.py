"""A simulated model and judge on loopback, and child processes measured against them."""

import itertools
import json
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any


@dataclass
class Traffic:
    delay: float = 0.0
    observe: Callable[[dict[str, Any], bytes], None] | None = None
    judge_characters: int = 0
    busy: list[tuple[float, float]] = field(default_factory=list)


class Loopback(ThreadingHTTPServer):
    """Every answer is wrong and differs from the others, so the judge is asked about each."""

    request_queue_size = 256

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.traffic = Traffic()
        self.numbers = itertools.count()
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, daemon=True).start()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Loopback

    def do_POST(self) -> None:
        raw = self.rfile.read(int(self.headers["Content-Length"]))
        body, traffic, started = json.loads(raw), self.server.traffic, time.monotonic()
        if traffic.observe:
            traffic.observe(body, raw)
        if body["model"] == "judge":
            traffic.judge_characters += sum(len(message["content"]) for message in body["messages"])
            # Only the right replies of the judge's try-out name the default needle's park.
            is_right = re.search(r"<reply>[^<]*(Dolores|白塔)", body["messages"][-1]["content"])
            text = json.dumps({"reasoning": "simulated", "verdict": 10 if is_right else 0})
        else:
            time.sleep(traffic.delay)
            traffic.busy.append((started, time.monotonic()))
            text = f"Perhaps visit museum number {next(self.server.numbers)}."
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": text}}
        self._send(200, {"id": "1", "object": "chat.completion", "created": 0, "model": "m", "choices": [choice]})

    def do_GET(self) -> None:
        self._send(404, {})

    def _send(self, status: int, body: object) -> None:
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_: object) -> None:
        pass


@dataclass(frozen=True)
class Measured:
    seconds: float
    cpu_seconds: float
    memory_mb: float
    disk_mb: float
    lines: int


def measure(*arguments: str, **variables: str) -> Measured:
    """Runs Python with these arguments in an empty folder."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as output:
        started = time.monotonic()
        child = subprocess.Popen(
            [sys.executable, *arguments], cwd=folder, stdout=output, stderr=output, env={**os.environ, **variables}
        )
        _, status, usage = os.wait4(child.pid, 0)
        seconds, child.returncode = time.monotonic() - started, status
        output.seek(0)
        printed = output.read()
        if status:
            raise SystemExit(printed.decode()[-3000:])
        disk = sum(path.stat().st_size for path in Path(folder).rglob("*") if path.is_file())
    memory = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Measured(seconds, usage.ru_utime + usage.ru_stime, memory / 1e6, disk / 1e6, printed.count(b"\n"))
