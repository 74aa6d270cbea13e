"""`evalscope-niah run`. With a baseline it ends as `check` does."""

import argparse

from evalscope_niah.cli.options import config_from
from evalscope_niah.core.errors import InputError


def run(args: argparse.Namespace) -> int:
    config = config_from(args)
    extra = config["dataset_args"]["needle_haystack"]["extra_params"]
    for flag in ("junit", "max_drop", "max_drift"):
        if not extra.get("baseline") and getattr(args, flag) is not None:
            raise InputError(f"--{flag.replace('_', '-')} needs --baseline.")
    from evalscope_niah.host import launch

    folder = launch.run(config)
    if not extra.get("baseline"):
        return 0
    from evalscope_niah.cli import check
    from evalscope_niah.cli.main import build_parser
    from evalscope_niah.settings.validation import read_settings

    gate = build_parser().parse_args(["check", f"--baseline={extra['baseline']}", "--", str(folder)])
    gate.junit, gate.strict, gate.max_drift = args.junit, args.strict, args.max_drift
    gate.max_drop = read_settings(extra).max_drop
    print()
    return check.run(gate)
