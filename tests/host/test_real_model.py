"""SmolLM2-135M-Instruct on the CPU, as a local checkpoint and behind `transformers serve`."""

import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from evalscope_niah import InputError
from tests.support.real_servers import free_port, serving
from tests.support.runs import Result, command, run_niah
from tests.support.tokenizers import SMOL, smol_checkpoint

pytestmark = pytest.mark.real_model


@pytest.fixture(autouse=True)
def one_thread(monkeypatch):
    """Tests run side by side, and torch slows to a crawl when its threads must share cores."""
    monkeypatch.setenv("OMP_NUM_THREADS", "1")


def test_a_local_checkpoint(tmp_path):
    grid = ("--lengths", "300,9k", "--depths", "0,100", "--haystack", "generated", "--max-tokens", 40)
    done = command("run", "--model", SMOL, *grid, "--work-dir", tmp_path)
    assert done.returncode == 0, done.stderr
    result = Result(tmp_path)
    assert result.statuses == {"ok": 4, "skipped": 4}
    assert "window is 8,192" in done.stderr
    assert all(row["usage"]["input_tokens"] == row["prompt_tokens"] for row in result.rows if row["status"] == "ok")
    assert result.summary["subsets"]["english"]["score"] >= 0.5


def test_a_real_server(tmp_path):
    folder = smol_checkpoint()
    port = free_port()
    options = ["--host", "127.0.0.1", "--port", port, "--device", "cpu", "--dtype", "float32"]
    program = [Path(sys.executable).with_name("transformers"), "serve", folder, *options]
    with serving(program, f"http://127.0.0.1:{port}/health", tmp_path / "server.log"):
        server = SimpleNamespace(url=f"http://127.0.0.1:{port}/v1")
        extra = {"context_lengths": [300], "document_depth_percents": [0, 100], "tokenizer_path": None}
        config = {"eval_batch_size": 1, "generation_config": {"max_tokens": 40, "temperature": 0}}
        result = run_niah(server, tmp_path / "run", extra, model=folder, **config)
        assert result.statuses == {"ok": 2}
        assert all(row["usage"]["input_tokens"] == row["prompt_tokens"] for row in result.rows)
        assert result.summary["subsets"]["english"]["score"] >= 0.5
        with pytest.raises(InputError, match="does not answer"):
            run_niah(server, tmp_path / "wrong", model="another-model", **config)
