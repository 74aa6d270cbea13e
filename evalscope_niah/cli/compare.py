"""`evalscope-niah compare`: runs side by side, and the later ones against the first."""

import argparse
import json
import sys

from evalscope_niah.analysis.comparison import compare
from evalscope_niah.analysis.decision import PASSING, Rules
from evalscope_niah.analysis.lengths import Threshold
from evalscope_niah.analysis.regrading import with_one_grader
from evalscope_niah.cli.choosing_runs import labels_of, require_new_file, runs_in, with_tasks
from evalscope_niah.core.errors import InputError
from evalscope_niah.report.blocks import Line
from evalscope_niah.report.comparison import in_brief
from evalscope_niah.report.comparison_files import NAME, records, write_comparison
from evalscope_niah.report.output import fresh_folder, write_csv, writing
from evalscope_niah.report.render.markdown import markdown
from evalscope_niah.report.render.terminal import print_blocks
from evalscope_niah.store.imported.opening import open_runs
from evalscope_niah.store.sweeps import is_of_a_sweep


def run(args: argparse.Namespace) -> int:
    if args.json and args.markdown:
        raise InputError("Choose one of --json and --markdown.")
    places = [place for typed in args.runs for place in runs_in(typed)]
    if len(places) < 2:
        raise InputError("compare needs two runs or more, or a sweep's folder. The first is the baseline.")
    opened = open_runs([*places, *filter(None, [args.repeat])], args.benchmark, args.columns)
    runs = with_one_grader(opened[: len(places)])
    require_new_file(args.csv, places, runs)
    labels, swept = labels_of(runs, places, args.label), all(map(is_of_a_sweep, runs))
    repeat = with_tasks(opened[-1:], args.task)[0] if args.repeat else None
    threshold = Threshold.of(runs[0], args.threshold, args.threshold_mode)
    rules = Rules(threshold, not args.unpaired, args.max_drop, args.max_drift)
    compared = compare(with_tasks(runs, args.task), labels, rules, args.at, repeat, swept)
    with writing():
        folder = args.output or fresh_folder(prefix="comparison_")
        paths = write_comparison(compared, folder)
        if args.csv:
            paths.insert(0, write_csv(records(compared), args.csv))
    if args.json:
        stored = json.loads((folder / f"{NAME}.json").read_bytes())
        print(json.dumps({**stored, "files": [str(path) for path in paths]}, indent=2))
    elif args.markdown:
        sys.stdout.buffer.write(markdown(in_brief(compared, with_details=False)).encode())
    else:
        print_blocks([*in_brief(compared, with_details=True), Line(str(paths[-1]))])
    return int(args.strict and compared.outcome not in PASSING)
