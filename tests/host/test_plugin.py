"""The plugin inside real EvalScope."""

import ast
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import evalscope_niah
from tests.support.judges import fair
from tests.support.runs import SMALL, Result, niah_config, run_niah
from tests.support.server import completion, finds_the_needle

EXAMPLES = Path(__file__).parents[2] / "examples"
OWNER = (
    "import evalscope\nfrom evalscope.api.registry import BENCHMARK_REGISTRY as registry\n"
    "print(registry['needle_haystack'].data_adapter.__module__.split('.')[0])"
)


def python(*args, cwd=None, **variables):
    arguments, environment = [sys.executable, *map(str, args)], {**os.environ, **variables}
    return subprocess.run(arguments, capture_output=True, text=True, cwd=cwd, env=environment, timeout=400, check=False)


def evalscope_eval(server, folder, **extra_params):
    arguments = {"needle_haystack": {"extra_params": {**SMALL, **extra_params}}}
    return python(
        *("-m", "evalscope.cli.cli", "eval", "--datasets", "needle_haystack", "--model", "simulated"),
        *("--api-url", server.url, "--work-dir", folder, "--dataset-args", json.dumps(arguments)),
    )


@pytest.mark.oldest_host
def test_evalscope_eval_runs_ours_with_no_import_by_the_user(serve, tmp_path):
    server = serve()
    done = evalscope_eval(server, tmp_path, context_lengths=["8k", "30k"])
    assert done.returncode == 0, done.stderr
    assert len((done.stdout + done.stderr).splitlines()) < 100
    assert Result(tmp_path).summary["subsets"]["english"]["verdict"] in done.stdout
    assert re.search(r"Context 8000 +100.0% +100.0%", done.stderr)
    result = Result(tmp_path)
    kinds = ["", "_cells", "_heatmap_chinese", "_heatmap_english", "_report", "_summary"]
    assert sorted(path.stem for path in result.reports.iterdir()) == [f"needle_haystack{kind}" for kind in kinds]
    assert (result.reports.parent / "report.html").read_text("utf-8").count("data:image/png;base64") >= 2
    passage = server.prompts[-1].user[2000:2300]
    for path in filter(Path.is_file, tmp_path.rglob("*")):
        assert passage.split("\n")[0][:100].encode() not in path.read_bytes()
        assert path.stat().st_size < 600_000


def test_a_refusal_is_the_last_thing_that_evalscope_eval_prints(serve, tmp_path):
    server = serve()
    done = evalscope_eval(server, tmp_path, document_depth_percents=[150])
    assert done.returncode != 0
    assert "Traceback" not in done.stderr
    assert done.stderr.rstrip().endswith("document_depth_percents: 150 should be from 0 to 100.")
    assert server.requests == server.gets == []


@pytest.mark.parametrize(
    ("prelude", "switch", "owner"),
    [("", "0", "evalscope"), ("import evalscope_niah.host.launch\n", "1", "evalscope_niah")],
)
def test_the_switch_and_the_import_order(prelude, switch, owner):
    assert python("-c", prelude + OWNER, EVALSCOPE_NIAH=switch).stdout.split()[-1] == owner


def test_a_broken_plugin_does_not_break_evalscope():
    done = python("-c", "import sys\nsys.modules['evalscope_niah.host.registration'] = None\n" + OWNER)
    assert done.stdout.split()[-1] == "evalscope"
    assert "evalscope-niah could not be loaded" in done.stderr


def test_a_python_start_loads_only_the_hook():
    loaded = python("-c", "import sys; print([name for name in sys.modules if 'evalscope' in name])").stdout
    assert sorted(ast.literal_eval(loaded)) == ["evalscope_niah", "evalscope_niah._autoload"]


@pytest.mark.parametrize(
    ("example", "cells", "score"), [("single_needle.py", 400, 1), ("three_needles.py", 200, 2 / 3)]
)
def test_the_examples_run(example, cells, score, serve, tmp_path):
    asked = []

    def model(request):
        if request.body["model"] == "judge":
            return "[[10]]" if asked and "<reference>\nGoat" not in request.user else fair(request)
        asked.extend([] if request.is_probe else [True])
        return completion("Figs and ham." if "pizza" in request.user else finds_the_needle(request))

    variables = {
        "MODEL": "simulated",
        "JUDGE_MODEL": "judge",
        "TOKENIZER": "estimate",
        "MODELSCOPE_CACHE": str(tmp_path),
    }
    done = python(EXAMPLES / example, cwd=tmp_path, API_URL=serve(model, keep=False).url, **variables)
    assert done.returncode == 0, done.stderr
    result = Result(tmp_path / "outputs")
    assert result.statuses == {"ok": cells}
    assert {row["scorer"] for row in result.rows} == {"judge"}
    assert result.summary["subsets"]["chinese"]["score"] == pytest.approx(score, abs=1e-3)


@pytest.mark.oldest_host
def test_other_benchmarks_are_untouched(serve, tmp_path):
    from evalscope import TaskConfig, run_task
    from evalscope.api.registry import BENCHMARK_REGISTRY

    with pytest.raises(ValueError, match="judge_worker_num"):
        TaskConfig(model="m", datasets=["gsm8k"], judge_worker_num=5)
    assert BENCHMARK_REGISTRY["needle_haystack_builtin"].data_adapter.__module__.startswith("evalscope.")

    (tmp_path / "quiz_val.jsonl").write_text('{"question": "Two?", "A": "1", "B": "2", "answer": "B"}\n')
    server = serve(lambda request: "ANSWER: B" if "Two?" in request.user else finds_the_needle(request))
    config = niah_config(server, tmp_path / "run", datasets=["needle_haystack", "general_mcq"])
    config["dataset_args"]["general_mcq"] = {"local_path": str(tmp_path), "subset_list": ["quiz"]}
    reports = run_task(TaskConfig(**config, dataset_dir=str(tmp_path / "cache")))
    assert (reports["general_mcq"].score, reports["needle_haystack"].score) == (1, 1)


@pytest.mark.oldest_host
def test_the_hosts_own_settings_work(serve, tmp_path):
    server = serve()
    wording = {"system_prompt": "Be a librarian.", "prompt_template": "{question}\n{context}"}
    result = run_niah(server, tmp_path, {"cell_metrics": True}, wording, limit=4, repeats=2)
    assert len(result.rows) == len(server.prompts) == 8
    assert len({request.user for request in server.prompts}) == 4
    assert all(sent.system == "Be a librarian." and sent.user.startswith("What is the best") for sent in server.prompts)
    metrics = json.loads((result.reports / "needle_haystack.json").read_bytes())["metrics"]
    assert sum("depth_percent" in metric["identity"]["dimensions"] for metric in metrics) == 4
    assert [metric["score"] for metric in metrics if metric["identity"]["name"] == "effective_length"] == [2000]
    assert len((tmp_path / "reviews/simulated/needle_haystack_english.jsonl").read_bytes().splitlines()) == 8


def test_a_misplaced_setting_is_not_ignored(serve, tmp_path):
    with pytest.raises(evalscope_niah.InputError, match="'needles' belongs inside extra_params"):
        run_niah(serve(), tmp_path, {}, {"needles": "x"})


@pytest.mark.oldest_host
def test_a_streamed_reply_is_scored(serve, tmp_path):
    from tests.support.server import Raw

    def model(request):
        base = {"id": "1", "object": "chat.completion.chunk", "created": 0, "model": "simulated"}
        choice = {"index": 0, "delta": {"content": finds_the_needle(request)}, "finish_reason": "stop"}
        usage = {"prompt_tokens": request.tokens, "completion_tokens": 9, "total_tokens": request.tokens + 9}
        chunks = [{**base, "choices": [choice]}, {**base, "choices": [], "usage": usage}]
        events = "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks) + "data: [DONE]\n\n"
        return Raw(events.encode(), headers={"Content-Type": "text/event-stream"})

    rows = run_niah(serve(model), tmp_path, generation_config={"stream": True}).rows
    assert {(row["score"], row["usage"]["output_tokens"]) for row in rows} == {(1, 9)}


@pytest.mark.parametrize("name", ["通义千问-7B", "通义千问"])
def test_a_chinese_model_name_stays_whole(name, serve, tmp_path):
    assert run_niah(serve(), tmp_path, model=name).summary["model"] == name


# Takes away a private method of the host before the plugin loads, as a later release might.
CHANGED_HOST = """
import os, sys
os.environ["EVALSCOPE_NIAH"] = "0"
import evalscope
del evalscope.TaskConfig._to_update_dict
from evalscope_niah.host.registration import install
install()
"""


def test_a_host_that_changed_refuses_this_benchmark_alone(serve, tmp_path):
    import evalscope

    server = serve(lambda request: "ANSWER: B")
    (tmp_path / "quiz_val.jsonl").write_text('{"question": "Two?", "A": "1", "B": "2", "answer": "B"}\n')
    other = niah_config(server, tmp_path / "run", datasets=["general_mcq"], dataset_dir=str(tmp_path / "cache"))
    other["dataset_args"] = {"general_mcq": {"local_path": str(tmp_path), "subset_list": ["quiz"]}}
    script = f"""{CHANGED_HOST}
assert evalscope.run_task({other!r})["general_mcq"].score == 1
from evalscope_niah.cli.main import main
assert main(["demo", "--fake"]) == 2
evalscope.run_task({niah_config(server, tmp_path / "ours")!r})
"""
    done = python("-c", script, cwd=tmp_path)
    assert "Traceback" not in done.stderr
    assert re.search(rf"on EvalScope {evalscope.__version__}, .* 1\.13 and 1\.14", done.stderr.splitlines()[-1])
    assert len(server.requests) == 1
