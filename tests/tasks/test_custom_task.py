"""The example task, reached in each of the three ways by a process outside the package."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.runs import Result, command, niah_config

EXAMPLE = Path(__file__).parents[2] / "examples" / "custom_task.py"
SCRIPT = """
import json, sys
from custom_task import LatestRoomTask
from evalscope import TaskConfig, run_task
from evalscope_niah import register_task

register_task(LatestRoomTask)
run_task(TaskConfig(**json.loads(sys.argv[1])))
"""


@pytest.fixture
def project(tmp_path):
    shutil.copy(EXAMPLE, tmp_path)
    return tmp_path


def test_a_registered_task_runs_with_its_arguments(project, serve):
    server = serve(lambda request: "".join(re.findall(r"\d{3}", request.user)[-1:]) or "OK")
    settings = {"task": "latest_room", "task_args": {"moves": 3}}
    config = niah_config(server, project / "run", settings, {"subset_list": ["english", "chinese"]})
    subprocess.run([sys.executable, "-c", SCRIPT, json.dumps(config)], cwd=project, check=True, timeout=300)

    rows = Result(project / "run").rows
    assert len(rows) == 12
    assert {(row["task"], row["skill"], row["score"], len(row["needles"])) for row in rows} == {
        ("latest_room", "updating", 1, 3)
    }


def test_an_import_path_names_it(project):
    shown = json.loads(command("tasks", "custom_task:LatestRoomTask", "--json", cwd=project).stdout)
    assert re.findall(r"room (\d+)", shown["sample"]["prompt"])[-1:] == shown["sample"]["expected"]


def test_an_entry_point_names_it_and_a_broken_one_hides_nothing(project):
    metadata = project / "rooms-1.0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: rooms\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text(
        "[evalscope_niah.tasks]\nlatest_room = custom_task:LatestRoomTask\nbroken = no_such_module:Task\n"
    )
    listed = {task["name"]: task for task in json.loads(command("tasks", "--json", cwd=project).stdout)["tasks"]}
    assert listed["latest_room"]["description"] == "Give the latest of several conflicting notices."
    assert "no_such_module" in listed["broken"]["description"]
    assert "Expected: " in command("tasks", "latest_room", "--subset", "chinese", cwd=project).stdout
