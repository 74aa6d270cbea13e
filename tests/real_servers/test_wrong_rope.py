"""An audit of a real llama.cpp whose RoPE base is wrong, which makes SmolLM2 write commas."""

import json

import pytest

from tests.support import real_servers
from tests.support.runs import command

pytestmark = [pytest.mark.real_model, pytest.mark.real_server]


def test_it_is_not_sound(tmp_path, tmp_path_factory):
    real_servers.require("ollama", "llama-server")
    folder = tmp_path_factory.getbasetemp() / "real_servers"
    folder.mkdir(exist_ok=True)
    small = ["--lengths", "500", "--depths", "0,100", "--seeds", "0", "--concurrency", "2", "--max-tokens", 32]
    with real_servers.llama_cpp(folder, "--rope-freq-base", 30) as url:
        flags = ["--model", "smol", "--api-url", url, "--haystack", "generated", "--work-dir", tmp_path]
        done = command("audit", *flags, *small, "--json")
    assert done.returncode == 1, done.stderr
    assert ("cold", "garbage") in [(found["condition"], found["kind"]) for found in json.loads(done.stdout)["findings"]]
