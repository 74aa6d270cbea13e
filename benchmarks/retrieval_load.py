"""The retrieval load of two simulated models, through whole runs against a loopback server.

From the repository's root: python -m benchmarks.retrieval_load TRAIN.csv TEST.csv
"""

import argparse
import tempfile

from evalscope_niah.tasks.registry import create_task
from tests.support.learners import ignores_examples, nearest_neighbour
from tests.support.runs import run_niah
from tests.support.server import Server


def measure(model, task_args, length):
    settings = {"task": "many_shot", "task_args": task_args, "context_lengths": [length]}
    with (
        Server(lambda request: "OK" if request.is_probe else model(request.user), keep=False) as server,
        tempfile.TemporaryDirectory() as folder,
    ):
        result = run_niah(server, folder, {**settings, "document_depth_percents": None})
        return result.summary["subsets"]["english"]["tasks"]["many_shot"]["insights"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train")
    parser.add_argument("test")
    parser.add_argument("--queries", type=int, default=154)
    parser.add_argument("--length", type=int, default=8000)
    args = parser.parse_args()
    data = {"train": args.train, "test": args.test, "queries": args.queries}
    truth = dict(create_task("many_shot", data).data.queries)
    lines = ["| Simulated model | Ablation | Shots | Accuracy | Ratio | 95% interval |", "| --- " * 6 + "|"]
    for name, model in {
        "Nearest neighbour": nearest_neighbour,
        "Ignores the examples": ignores_examples(truth),
    }.items():
        for method in ("remove", "replace"):
            found = measure(model, {**data, "retrieval_load": method}, args.length)
            (length,), (*_, ratio, interval) = found["by_length"], found["tables"][-1]["rows"][0]
            lines.append(
                f"| {name} | {method} | {length['shots']:.0f} | {length['accuracy']:.0%} | {ratio} | {interval} |"
            )
    print("\n".join(lines))


if __name__ == "__main__":
    main()
