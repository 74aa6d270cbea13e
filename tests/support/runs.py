"""Runs of real EvalScope against a loopback server."""

import json
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

SMALL = {
    "context_lengths": [1000, 2000],
    "document_depth_percents": [0, 50, 100],
    "haystack": "generated",
    "tokenizer_path": "estimate",
}


@dataclass
class Result:
    folder: Path
    """The run's outputs folder."""

    @property
    def reports(self):
        return next(self.folder.glob("**/needle_haystack_cells.jsonl")).parent

    @property
    def rows(self):
        """Without those of the tasks' bases."""
        return [row for row in self.all_rows if row["variant"] != "context_only" or row["item"] is not None]

    @property
    def all_rows(self):
        return [json.loads(line) for line in (self.reports / "needle_haystack_cells.jsonl").read_bytes().splitlines()]

    @property
    def summary(self):
        return json.loads((self.reports / "needle_haystack_summary.json").read_bytes())

    @property
    def notices(self):
        """By code, the text."""
        return {notice["code"]: notice["text"] for notice in self.summary["notices"]}

    @property
    def host_metrics(self):
        """From EvalScope's own report: by name, the first score."""
        metrics = json.loads((self.reports / "needle_haystack.json").read_bytes())["metrics"]
        return {metric["identity"]["name"]: metric["score"] for metric in reversed(metrics)}

    @property
    def statuses(self):
        return Counter(row["status"] for row in self.rows)


def niah_config(server, folder, extra_params=None, dataset_args=None, **config):
    """An English 2 x 3 grid that needs no download. A value of None in `extra_params` restores the default."""
    ours = {"subset_list": ["english"], "extra_params": {**SMALL, **(extra_params or {})}, **(dataset_args or {})}
    return {
        "model": "simulated",
        "api_url": server.url,
        "datasets": ["needle_haystack"],
        "dataset_args": {"needle_haystack": ours},
        "generation_config": {"max_tokens": 64, "retries": 2, "retry_interval": 0},
        "work_dir": str(folder),
        "no_timestamp": True,
        "seed": None,
        **config,
    }


def run_niah(server, folder, extra_params=None, dataset_args=None, **config):
    from evalscope import TaskConfig, run_task

    run_task(TaskConfig(**niah_config(server, folder, extra_params, dataset_args, **config)))
    return Result(Path(folder))


def judged_by(server, **options):
    """The `judge` entry of a config."""
    generation = {"retries": 1, "retry_interval": 0}
    return {"models": [{"model_id": "judge", "api_url": server.url, "generation_config": generation, **options}]}


def saved_config(server, folder, *settings, **config):
    """A config file for the command line, whose run goes to `folder`/out."""
    path = folder / "config.json"
    path.write_text(json.dumps(niah_config(server, folder / "out", *settings, **config)))
    return str(path)


def command(*args, **options):
    """The command line in a process of its own."""
    arguments = [sys.executable, "-m", "evalscope_niah", *map(str, args)]
    return subprocess.run(arguments, capture_output=True, encoding="utf-8", timeout=400, check=False, **options)
