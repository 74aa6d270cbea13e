"""How often the rule agrees with published grades of real replies: python benchmarks/agreement.py FOLDER [--show]

FOLDER holds JSON Lines files. A row has `kind` (needle, open, choice, uuid or number), `question`, `reply`, `label`,
and `needles` or `answers`. `choices` goes with a choice, `count` with several needles, and `n` weighs a repeated row.
"""

import json
import sys
from pathlib import Path

from evalscope_niah import Cell
from evalscope_niah.grading.garbage import is_garbage
from evalscope_niah.tasks.base import make_problem
from evalscope_niah.tasks.registry import create_task


def by_rule(row: dict) -> float:
    """Through the task that a user with such data would run."""
    if row["kind"] == "needle":
        args = {"needles": {"english": row["needles"]}, "retrieval_question": {"english": row["question"]}}
        task = create_task("needle", args)
    else:
        record = {"question": row["question"], "answer": row["answers"]}
        if row["kind"] == "choice":
            choices = row["choices"] if row.get("choices") and all(row["choices"]) else ["(1)", "(2)", "(3)", "(4)"]
            record = {
                "question": row["question"],
                "choices": choices,
                "answer_index": ord(row["answers"][0]) - ord("A"),
            }
        task = create_task("cases", {"records": [record], "shuffle_choices": False})
    problem = make_problem(task, Cell("english", task.name, 1000, 50, 0, item=0 if task.items else None))
    return task.grade(problem, row["reply"]).score


def by_substring(row: dict) -> float:
    """The usual script: the needle or an answer, in lower case, occurs in the reply."""
    found = [text.strip().lower() in row["reply"].lower() for text in row.get("needles") or row["answers"]]
    return sum(found) / len(found) if row["kind"] == "needle" else float(any(found))


def labelled(row: dict) -> float:
    return row["count"] / len(row["needles"]) if "count" in row else float(row["label"])


def share(rows: list[dict], holds) -> str:
    total = sum(row.get("n", 1) for row in rows)
    return f"{sum(row.get('n', 1) for row in rows if holds(row)) / total:.1%}" if total else "-"


def main(folder: str, show: bool) -> None:
    print("| Set | Replies | Rule agrees | Substring agrees | Rule's credits right | Rule's zeros right | Garbage |")
    print("| --- | --- | --- | --- | --- | --- | --- |")
    for path in sorted(Path(folder).glob("*.jsonl")):
        rows = [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]
        rows = [{**row, "rule": by_rule(row), "right": labelled(row)} for row in rows]

        def agrees(row: dict) -> bool:
            return abs(row["rule"] - row["right"]) < 1e-9

        figures = [
            f"{sum(row.get('n', 1) for row in rows):,}",
            share(rows, agrees),
            share(rows, lambda row: abs(by_substring(row) - row["right"]) < 1e-9),
            share([row for row in rows if row["rule"]], agrees),
            share([row for row in rows if not row["rule"]], agrees),
            share(rows, lambda row: is_garbage(row["reply"])),
        ]
        print(f"| {path.stem} | {' | '.join(figures)} |")
        for row in rows if show else ():
            if not agrees(row):
                print(
                    path.stem,
                    row["rule"],
                    row["question"][-80:],
                    row.get("answers"),
                    repr(row["reply"][-200:]),
                    sep=" | ",
                    file=sys.stderr,
                )


if __name__ == "__main__":
    main(sys.argv[1], "--show" in sys.argv[2:])
