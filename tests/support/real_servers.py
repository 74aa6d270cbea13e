"""llama.cpp and Ollama on loopback, with SmolLM2-135M-Instruct and a window of 1,024 tokens."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager, suppress

import pytest
import requests

from tests.support.tokenizers import smol_checkpoint

WINDOW = 1024


def require(*programs):
    if missing := [program for program in programs if not shutil.which(program)]:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{' and '.join(missing)} must be on PATH")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@contextmanager
def serving(arguments, ready_url, log, env=None):
    with log.open("w") as output:
        process = subprocess.Popen(list(map(str, arguments)), stdout=output, stderr=output, env=env)
    try:
        for _ in range(480):
            assert process.poll() is None, log.read_text()
            with suppress(requests.RequestException):
                if requests.get(ready_url, timeout=5).ok:
                    break
            time.sleep(0.5)
        yield
    finally:
        process.terminate()
        process.wait()


@contextmanager
def ollama(folder):
    """Gives its base URL. The model is converted from Hugging Face's files, so nothing is pulled."""
    host = f"127.0.0.1:{free_port()}"
    own = {"OLLAMA_HOST": host, "OLLAMA_MODELS": str(folder / "models"), "OLLAMA_CONTEXT_LENGTH": str(WINDOW)}
    env = {**os.environ, **own, "HOME": str(folder), "OLLAMA_NO_CLOUD": "1"}
    with serving(["ollama", "serve"], f"http://{host}", folder / "ollama.log", env):
        if not (folder / "checkpoint").exists():
            # Ollama does not follow the cache's links.
            shutil.copytree(smol_checkpoint(), folder / "checkpoint")
            (folder / "Modelfile").write_text("FROM ./checkpoint\n")
            subprocess.run(["ollama", "create", "smol"], cwd=folder, env=env, check=True, capture_output=True)
        yield f"http://{host}/v1"


@contextmanager
def llama_cpp(folder, *more):
    """Gives its base URL. It loads the GGUF file that Ollama has made in `folder`."""
    if not (folder / "models").exists():
        with ollama(folder):
            pass
    gguf = max((folder / "models" / "blobs").iterdir(), key=lambda blob: blob.stat().st_size)
    port = free_port()
    options = ["--host", "127.0.0.1", "--port", port, "-c", WINDOW, "-fa", "on", "-dev", "none", "-t", 2, *more]
    with serving(["llama-server", "-m", gguf, *options], f"http://127.0.0.1:{port}/health", folder / "llama.log"):
        yield f"http://127.0.0.1:{port}/v1"
