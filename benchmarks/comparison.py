"""Time and memory of `compare` and `check` at two sizes, on simulated runs: python benchmarks/comparison.py"""

import hashlib
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

SIZES = (10_000, 100_000)


def evalscope_niah(*arguments: object) -> tuple[float, float]:
    """Seconds and peak megabytes."""
    started = time.monotonic()
    process = subprocess.Popen(
        [sys.executable, "-m", "evalscope_niah", *map(str, arguments)], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert os.waitstatus_to_exitcode(status) in (0, 1)
    return time.monotonic() - started, usage.ru_maxrss / 1024


def write_run(template: dict, path: Path, cells: int, rng: random.Random) -> Path:
    """Rows as a run writes them, of a model that is right 9 times in 10."""
    with path.open("w", encoding="utf-8") as file:
        for length, depth, seed in product(range(1, 101), range(20), range(cells // 2000)):
            digest, score = hashlib.sha256(f"{length} {depth} {seed}".encode()).hexdigest(), float(rng.random() < 0.9)
            row = {"context_length": 1000 * length, "depth_percent": 5 * depth, "seed": seed, "prompt_sha256": digest}
            reply = {"score": score, "failure": None if score else "miss", "response": f"It is {digest[:7]}, {score}."}
            file.write(json.dumps(template | row | reply) + "\n")
    return path


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        evalscope_niah("demo", "--fake", "--work-dir", scratch)
        template = json.loads(next(Path(scratch).rglob("*_cells.jsonl")).read_bytes().splitlines()[1])
        for cells in SIZES:
            old, new = (write_run(template, Path(scratch, f"{n}.jsonl"), cells, random.Random(n)) for n in (0, 1))
            for command in (["compare", old, new, "--output", Path(scratch, "out")], ["check", new, "--baseline", old]):
                print("{}, {:,} cells: {:.1f} s, {:,.0f} MB".format(command[0], cells, *evalscope_niah(*command)))
