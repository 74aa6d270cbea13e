"""`evalscope-niah run`. With a baseline it ends as `check` does."""

import argparse

from evalscope_niah.analysis.decision import Rules
from evalscope_niah.cli import check
from evalscope_niah.cli.options import config_from
from evalscope_niah.core.errors import InputError
from evalscope_niah.settings.validation import read_settings
from evalscope_niah.store.cells_file import find_cells


def run(args: argparse.Namespace) -> int:
    config = config_from(args)
    extra = config["dataset_args"]["needle_haystack"]["extra_params"]
    for flag in ("junit", "max_drop", "max_drift"):
        if not extra.get("baseline") and getattr(args, flag) is not None:
            raise InputError(f"--{flag.replace('_', '-')} needs --baseline.")
    if extra.get("baseline"):  # Its folder may come to hold this run too.
        extra["baseline"] = str(find_cells(str(extra["baseline"])))
    from evalscope_niah.host import launch

    folder = launch.run(config)
    if not extra.get("baseline"):
        return 0
    print()
    # The threshold is the run's own by now, and `check` alone has the minimums.
    unset = dict.fromkeys(("task", "threshold", "threshold_mode", "min_score", "min_effective_length", "unpaired"))
    gate = {"run": folder, "baseline": extra["baseline"], "max_drop": read_settings(extra).max_drop}
    gate |= {"json": False, "low_end": False, "max_unscored": Rules.max_unscored}
    return check.run(argparse.Namespace(**vars(args) | unset | gate))
