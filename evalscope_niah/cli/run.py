"""`evalscope-niah run`. With a baseline it ends as `check` does."""

import argparse

from evalscope_niah.analysis.decision import Rules
from evalscope_niah.cli import check
from evalscope_niah.cli.options import config_from, fix_baseline
from evalscope_niah.settings.validation import read_settings


def run(args: argparse.Namespace) -> int:
    config = config_from(args)
    baseline = fix_baseline(config, args, "junit", "max_drop", "max_drift")
    from evalscope_niah.host import launch

    folder = launch.run(config)
    if not baseline:
        return 0
    print()
    # The threshold is the run's own by now, and `check` alone has the minimums.
    unset = dict.fromkeys(("task", "threshold", "threshold_mode", "min_score", "min_effective_length", "unpaired"))
    unset |= dict.fromkeys(("benchmark", "columns"))
    settings = read_settings(config["dataset_args"]["needle_haystack"]["extra_params"])
    gate = {"run": folder, "baseline": baseline, "max_drop": settings.max_drop, "max_drift": settings.max_drift}
    gate |= {"json": False, "low_end": False, "max_unscored": Rules.max_unscored}
    return check.run(argparse.Namespace(**vars(args) | unset | gate))
