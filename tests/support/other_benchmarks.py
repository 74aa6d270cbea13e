"""Runs EvalScope's own `openai_mrcr` and `longbench_v2` on small files of ours."""

import json
import re

import tiktoken
from evalscope import TaskConfig, run_task

WORDS = (5000, 10_000, 20_000)
# A token for each run of letters, so that no vocabulary is downloaded.
_RANKS = {bytes([byte]): byte for byte in range(256)} | {b" a": 256}
tiktoken.registry.ENCODINGS["ours"] = tiktoken.Encoding(
    "ours", pat_str=r" ?\w+|.|\n", mergeable_ranks=_RANKS, special_tokens={}
)


def _mrcr(number):
    turns = [{"role": "user", "content": " a" * (WORDS[number % 3] + number)}, {"role": "assistant", "content": "Ok."}]
    turns.append({"role": "user", "content": f"Sample {number}: repeat poem {number}, after the prefix xq."})
    record = {"prompt": json.dumps(turns), "answer": f"xq poem {number}", "random_string_to_prepend": "xq"}
    return record | {"n_needles": (2, 4)[number // 3 % 2]}


def _longbench(number):
    record = {"_id": f"q{number}", "question": f"Sample {number}: which?", "answer": "B", "domain": "QA"}
    record |= {"length": ("short", "medium", "long")[number % 3], "context": "word " * WORDS[number % 3]}
    return record | {f"choice_{letter}": letter.lower() for letter in "ABCD"}


def number_of(request):
    return int(re.findall(r"Sample (\d+):", request.messages[-1]["content"])[-1])


def run_benchmarks(server, folder, names, samples=36, **config):
    arguments = {}
    for name in names:
        make = _mrcr if name == "openai_mrcr" else _longbench
        (data := folder.parent / f"{folder.name}_{name}").mkdir(exist_ok=True)
        (data / "train.jsonl").write_text("".join(json.dumps(make(number)) + "\n" for number in range(samples)))
        arguments[name] = {"local_path": str(data), "extra_params": {"tik_enc": "ours"} if make is _mrcr else {}}
    place = {"model": "m", "api_url": server.url, "api_key": "none", "work_dir": str(folder), "no_timestamp": True}
    generation = {"retries": 1, "retry_interval": 0, "max_tokens": 64}
    run_task(TaskConfig(**place, datasets=names, dataset_args=arguments, generation_config=generation, **config))
    return folder
