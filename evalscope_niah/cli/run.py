"""`evalscope-niah run`. With a baseline it ends as `check` does."""

import argparse

from evalscope_niah.analysis.decision import Rules
from evalscope_niah.analysis.lengths import Threshold
from evalscope_niah.analysis.regrading import with_one_grader
from evalscope_niah.cli.check import check
from evalscope_niah.cli.options import config_from, fix_baseline
from evalscope_niah.report.gate import Gate
from evalscope_niah.settings.validation import read_settings
from evalscope_niah.store.cells_file import open_run


def run(args: argparse.Namespace) -> int:
    config = config_from(args)
    baseline = fix_baseline(config, args, "junit", "max_drop", "max_drift")
    from evalscope_niah.host import launch

    folder = launch.run(config)
    if not baseline:
        return 0
    print()
    settings = read_settings(config["dataset_args"]["needle_haystack"]["extra_params"])
    before, after = with_one_grader([open_run(baseline), open_run(folder)])
    rules = Rules(Threshold.of(before), max_drop=settings.max_drop, max_drift=settings.max_drift)
    return check(after, Gate(Threshold.of(after)), (before, rules), args.strict, args.junit)
