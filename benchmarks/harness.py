"""Measures the harness: python benchmarks/harness.py CORPUS_FOLDER TOKENIZER [PART ...]

EvalScope imports torch for every benchmark wherever it is installed, which adds to both sides.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from loopback import Loopback, Measured, Traffic, measure

SWEEP = {"context_lengths_min": 1000, "context_lengths_max": 128000, "context_lengths_num_intervals": 20}
RUN = "import json, sys; from evalscope import run_task; run_task(json.loads(sys.argv[1]))"
FLOOR = """
import json, sys, threading
import evalscope
from openai import OpenAI

client, lines, lock = OpenAI(base_url=sys.argv[1], api_key="none"), open(sys.argv[2], "rb"), threading.Lock()

def post():
    while True:
        with lock:
            line = lines.readline()
        if not line:
            return
        client.chat.completions.create(**json.loads(line))

for _ in range(10):
    threading.Thread(target=post).start()
"""
CACHE_BLOCK = 256


class Harness:
    def __init__(self, corpus: str, tokenizer: str, rounds: int) -> None:
        self._corpus = os.path.abspath(corpus)
        self._tokenizer = os.path.abspath(tokenizer) if os.path.exists(tokenizer) else tokenizer
        self._rounds = rounds
        self._server = Loopback()

    def sweep(self) -> None:
        """The documented sweep, against the built-in and against the floor."""
        judge = {"models": [{"model_id": "judge", "api_url": self._server.url}]}
        both = {"subsets": ["english", "chinese"], "judge": judge}
        results: dict[str, list[Measured]] = {"built-in": [], "ours": [], "floor": []}
        with tempfile.NamedTemporaryFile(buffering=0) as posted:
            self._run(SWEEP, Traffic(observe=lambda _, raw: posted.write(raw + b"\n")), **both)
            for _ in range(self._rounds):
                theirs, ours = Traffic(), Traffic()
                results["built-in"].append(self._run(SWEEP, theirs, name="needle_haystack_builtin", **both))
                results["ours"].append(self._run(SWEEP, ours, **both))
                self._server.traffic = Traffic()
                results["floor"].append(measure("-c", FLOOR, self._server.url, posted.name, EVALSCOPE_NIAH="0"))
        for name in ("seconds", "cpu_seconds", "memory_mb", "disk_mb", "lines"):
            built_in, own, floor = (statistics.median(getattr(m, name) for m in runs) for runs in results.values())
            above = f"; floor {floor:,.1f}, ours {own / floor:.2f}x" if name not in ("disk_mb", "lines") else ""
            print(f"{name}: built-in {built_in:,.1f}, ours {own:,.1f} (1/{built_in / own:.2f}){above}")
        before, after = theirs.judge_characters, ours.judge_characters
        print(f"judge characters: built-in {before:,}, ours {after:,} (1/{before / after:.0f})")

    def long(self) -> None:
        usual, tenfold = (self._run({"context_lengths_max": longest}) for longest in (128_000, 1_280_000))
        growth = tenfold.cpu_seconds / usual.cpu_seconds
        print(f"100 cells to 1.28M: {growth:.1f}x the CPU of 128k, {tenfold.memory_mb:.0f} MB")
        single = self._run({"context_lengths": ["10m"], "document_depth_percents": [50]})
        print(f"one 10M-token cell: {single.seconds:.0f} s, {single.memory_mb:.0f} MB")

    def many(self) -> None:
        grid = {"context_lengths_min": 300, "context_lengths_max": 1000}
        few, half, all_ = (self._run({**grid, "seeds": list(range(seeds))}).seconds for seeds in (1, 50, 100))
        first, second = (half - few) / 4900, (all_ - half) / 5000
        print(
            f"10,000 short cells: {all_:.0f} s; the second 5,000 take {second / first:.2f}x as long a cell as the first"
        )

    def busy(self) -> None:
        traffic = Traffic(delay=2)
        self._run(
            {"context_lengths": ["32k"], "document_depth_percent_intervals": 64, "seeds": list(range(10))},
            traffic,
            batch=64,
        )
        starts, ends = zip(*traffic.busy, strict=True)
        share = (sum(ends) - sum(starts)) / 64 / (max(ends) - min(starts))
        print(f"{len(starts)} prompts of 32k at 2 s each, 64 at once: the server is {share:.1%} busy")

    def cache(self) -> None:
        """A simulated prefix cache that holds the last ten prompts."""
        for unique in (False, True):
            recent: list[str] = []
            shared: list[tuple[int, int]] = []

            def observe(body: dict[str, Any], _: bytes, recent: list[str] = recent, shared: Any = shared) -> None:
                text = "\n".join(message["content"] for message in body["messages"])
                shared.append((max((_shared_prefix(text, other) for other in recent[-10:]), default=0), len(text)))
                recent[:] = [*recent[-9:], text]

            self._run({**SWEEP, "unique_prompts": unique}, Traffic(observe=observe))
            reused, total = map(sum, zip(*shared, strict=True))
            print(f"prefix cache, unique_prompts {unique}: {reused / total:.1%} of the input is reusable")

    def start(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            self._run(SWEEP, subsets=["english", "chinese"], work_dir=folder)
            commands = {"--help": ["--help"], "check": ["check", folder, "--min-score", "0", "--baseline", folder]}
            for name, arguments in commands.items():
                seconds = statistics.median(measure("-m", "evalscope_niah", *arguments).seconds for _ in range(5))
                print(f"evalscope-niah {name}: {seconds:.2f} s")
        imports = subprocess.run([sys.executable, "-X", "importtime", "-c", ""], capture_output=True, text=True).stderr
        microseconds = max(map(int, re.findall(r"(\d+) \| +evalscope_niah", imports)))
        print(f"the import hook: {microseconds / 1000:.2f} ms")

    def _run(
        self,
        extra_params: dict[str, Any],
        traffic: Traffic | None = None,
        name: str = "needle_haystack",
        subsets: list[str] | None = None,
        batch: int = 10,
        **config: Any,
    ) -> Measured:
        self._server.traffic = traffic or Traffic()
        extra_params = {**extra_params, "tokenizer_path": self._tokenizer}
        arguments = {"local_path": self._corpus, "subset_list": subsets or ["english"], "extra_params": extra_params}
        config.update(model="simulated", api_url=self._server.url, eval_batch_size=batch)
        return measure("-c", RUN, json.dumps({**config, "datasets": [name], "dataset_args": {name: arguments}}))


def _shared_prefix(text: str, other: str) -> int:
    blocks = range(0, min(len(text), len(other)), CACHE_BLOCK)
    return next((at for at in blocks if text[at : at + CACHE_BLOCK] != other[at : at + CACHE_BLOCK]), blocks.stop)


if __name__ == "__main__":
    PARTS = ["sweep", "long", "many", "busy", "cache", "start"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a folder with the hub corpus's two files")
    parser.add_argument("tokenizer")
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; all by default")
    parser.add_argument("--rounds", type=int, default=3, help="of the sweep, whose medians are printed")
    args = parser.parse_args()
    harness = Harness(args.corpus, args.tokenizer, args.rounds)
    for part in args.parts or PARTS:
        getattr(harness, part)()
