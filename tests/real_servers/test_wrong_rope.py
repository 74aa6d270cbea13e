"""An audit of a real llama.cpp whose RoPE base is wrong, which makes SmolLM2 write commas."""

import json

import pytest

from evalscope_niah.cli.main import main
from tests.support import real_servers

pytestmark = [pytest.mark.real_model, pytest.mark.real_server]


def test_it_is_not_sound(tmp_path, tmp_path_factory, capsys):
    real_servers.require("ollama", "llama-server")
    folder = tmp_path_factory.getbasetemp() / "real_servers"
    folder.mkdir(exist_ok=True)
    small = ["--lengths", "500", "--depths", "0,100", "--seeds", "0", "--concurrency", "2", "--max-tokens", 32]
    with real_servers.llama_cpp(folder, "--rope-freq-base", 30) as url:
        flags = ["--model", "smol", "--api-url", url, "--haystack", "generated", "--work-dir", tmp_path]
        assert main(["audit", *map(str, [*flags, *small]), "--json"]) == 1
    findings = json.loads(capsys.readouterr().out)["findings"]
    assert ("cold", "garbage") in [(found["condition"], found["kind"]) for found in findings]
