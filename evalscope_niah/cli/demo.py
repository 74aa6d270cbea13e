"""`evalscope-niah demo`: a whole run that needs no server and no key."""

import argparse
from typing import Any

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
# So small a model finds a lone needle at every length that a CPU can afford. Among other codes it soon fails, and it
# is never sure enough for the usual threshold.
_ONE_CODE_AMONG_MANY = {
    "task": "multi_key",
    "task_args": {"decoy_haystack": True, "decoys": 0, "look_alike": False},
    "threshold": 0.5,
}
_SHORT = {"context_lengths": [100, 200, 400, 800], "document_depth_percent_intervals": 20}
# Another model's chat template, or the question in Chinese, may not fit 100 tokens.
_LONGER = {"context_lengths": [400, 800, 1600], "document_depth_percent_intervals": 10}


def run(args: argparse.Namespace) -> int:
    from evalscope_niah.host import launch
    from evalscope_niah.host.names import NAME, SIMULATED_EVAL_TYPE

    config: dict[str, Any] = {"model": args.model, "generation_config": {"max_tokens": 40, "do_sample": False}}
    test: dict[str, Any]
    if args.fake:
        # With a seed EvalScope would import torch.
        config.update(model="simulated-model", eval_type=SIMULATED_EVAL_TYPE, seed=None)
        subsets, test = args.subsets or "english,chinese", {"tokenizer_path": "estimate"}
    else:
        subsets = args.subsets or "english"
        test = _ONE_CODE_AMONG_MANY | (_SHORT if (args.model, subsets) == (MODEL, "english") else _LONGER)
        print("The model must find one code in an ever longer list. A length passes if it does so half the time.")
    ours = {"subset_list": subsets, "extra_params": {"haystack": "generated", "show_score": True, **test}}
    folder = launch.run({**config, "work_dir": args.work_dir, "dataset_args": {NAME: ours}})
    print("\nHeatmaps of a simulated model:" if args.fake else "\nHeatmaps:")
    for path in sorted(folder.glob("*_heatmap_*.png")):
        print(path)
    return 0
