import argparse
from typing import Any

# With eight depths one miss does not fail a length. A 135M model needs about 3 minutes on two cores.
_REAL = {"context_lengths": [500, 1000, 2000], "document_depth_percent_intervals": 8}
_SIMULATED = {"tokenizer_path": "estimate"}


def run(args: argparse.Namespace) -> int:
    from evalscope_niah.host import launch
    from evalscope_niah.host.names import NAME, SIMULATED_EVAL_TYPE

    config: dict[str, Any] = {"model": args.model, "generation_config": {"max_tokens": 40, "do_sample": False}}
    if args.fake:
        # With a seed EvalScope would import torch.
        config.update(model="simulated-model", eval_type=SIMULATED_EVAL_TYPE, seed=None)
    extra_params = {"haystack": "generated", "show_score": True, **(_SIMULATED if args.fake else _REAL)}
    subsets = args.subsets or ("english,chinese" if args.fake else "english")
    ours = {"subset_list": subsets, "extra_params": extra_params}
    folder = launch.run({**config, "work_dir": args.work_dir, "dataset_args": {NAME: ours}})
    print("\nHeatmaps of a simulated model:" if args.fake else "\nHeatmaps:")
    for path in sorted(folder.glob("*_heatmap_*.png")):
        print(path)
    return 0
