"""`evalscope-niah compare`: later runs against the first."""

import argparse
import json
import sys

from evalscope_niah.analysis.comparison import compare
from evalscope_niah.analysis.decision import Rules
from evalscope_niah.analysis.lengths import Threshold
from evalscope_niah.analysis.regrading import with_one_grader
from evalscope_niah.core.errors import InputError
from evalscope_niah.report.comparison.files import write_comparison
from evalscope_niah.report.comparison.markdown import markdown
from evalscope_niah.report.comparison.terminal import print_comparison
from evalscope_niah.report.comparison.view import View, labels_of
from evalscope_niah.report.output import fresh_folder, writing
from evalscope_niah.store.cells_file import open_run


def run(args: argparse.Namespace) -> int:
    if args.json and args.markdown:
        raise InputError("Choose one of --json and --markdown.")
    runs = with_one_grader([open_run(place) for place in args.runs])
    labels = labels_of(runs, args.label)
    rules = Rules(Threshold.of(runs[0]), not args.unpaired, args.max_drop, args.max_drift)
    view = View(runs, labels, compare(runs, rules, open_run(args.repeat) if args.repeat else None))
    with writing():
        paths = write_comparison(view, args.output or fresh_folder(prefix="comparison_"))
    if args.json:
        print(json.dumps({**view.as_json(), "files": [str(path) for path in paths]}, indent=2))
    elif args.markdown:
        sys.stdout.buffer.write(f"{markdown(view)}\n".encode())
    else:
        print_comparison(view, paths[-1])
    return int(args.strict and view.outcome != "no_worse")
