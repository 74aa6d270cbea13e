"""What scripts that were written for the built-in do with EvalScope's objects and files."""

import json

from evalscope import TaskConfig
from evalscope.api.registry import get_benchmark

from tests.support.runs import niah_config, run_niah


def test_an_average_of_the_metrics_by_num_is_an_accuracy(serve, tmp_path):
    result = run_niah(serve(), tmp_path, enable_progress_tracker=True)
    metrics = json.loads((result.reports / "needle_haystack.json").read_bytes())["metrics"]
    assert sum(metric["score"] * metric["num"] for metric in metrics) == sum(metric["num"] for metric in metrics) > 0
    assert [metric["score"] for metric in metrics if metric["identity"]["name"] == "effective_length"] == [2000]
    progress = json.loads((tmp_path / "progress.json").read_bytes())
    assert (progress["processed_count"], progress["total_count"]) == (6, 6)


def test_a_loaded_sample_gives_the_prompt_that_a_run_sends(serve, tmp_path):
    server = serve()
    adapter = get_benchmark("needle_haystack", TaskConfig(**niah_config(server, tmp_path)))
    prompts = {adapter.format_prompt_template(sample) for sample in adapter.load()[0]["english"]}
    run_niah(server, tmp_path)
    assert prompts == {request.user for request in server.prompts}


def test_the_text_around_a_needle_is_quoted_as_it_was_sent(serve, tmp_path):
    server = serve()
    result = run_niah(server, tmp_path, {"task": "first_above,needle,uuid_chain"})
    sent = "".join(request.user for request in server.prompts)
    quotes = [needle["before"] + needle["text"] + needle["after"] for row in result.rows for needle in row["needles"]]
    assert quotes
    assert all(quote in sent for quote in quotes)
