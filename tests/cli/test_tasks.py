import json
from argparse import Namespace

import pytest

from evalscope_niah.cli import tasks
from evalscope_niah.core.errors import InputError
from evalscope_niah.tasks.registry import BUILT_IN, SUITES
from tests.support.solvers import solve


@pytest.fixture
def printed(capsys):
    def run(name=None, subset="english", length=1000, as_json=False):
        assert tasks.run(Namespace(name=name, subset=subset, length=length, json=as_json)) == 0
        output = capsys.readouterr().out
        return json.loads(output) if as_json else output

    return run


def test_it_lists_every_task_and_suite(printed):
    first_words = {line.split(" ")[0] for line in printed().splitlines()}
    assert first_words >= {*BUILT_IN, *SUITES}
    uuid = {"name": "uuid", "skill": "retrieval", "description": "Repeat a fresh UUID."}
    assert uuid in printed(as_json=True)["tasks"]


def test_a_suite_lists_its_own_tasks(printed):
    assert [task["name"] for task in printed("quick", as_json=True)["tasks"]] == list(SUITES["quick"])


@pytest.mark.parametrize("subset", ["english", "chinese"])
def test_a_sample_shows_a_prompt_that_has_the_answer_shown(printed, subset):
    sample = printed("multi_query", subset, as_json=True)["sample"]
    assert solve(sample["prompt"]) == ", ".join(sample["expected"])
    output = printed("multi_query", subset)
    assert sample["prompt"] in output
    assert f"Expected: {', '.join(sample['expected'])}" in output


def test_arguments_come_with_this_tasks_defaults_and_limits(printed):
    arguments = {argument["name"]: argument for argument in printed("multi_value", as_json=True)["arguments"]}
    assert (arguments["values"]["default"], arguments["values"]["allowed"]) == (4, "1 to 20")
    assert arguments["value_type"]["allowed"] == "number, word, uuid"


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_task_that_needs_no_data_has_a_sample(printed, name):
    assert ("Example prompt" in printed(name)) == (name not in ("cases", "many_shot"))


def test_wrong_input_is_named(printed):
    with pytest.raises(InputError, match="Did you mean 'latent'"):
        printed("latnet")
    with pytest.raises(InputError, match="--length: 50 is too short for uuid_chain"):
        printed("uuid_chain", length=50)
