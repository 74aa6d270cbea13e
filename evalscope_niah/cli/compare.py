"""`evalscope-niah compare`: later runs against the first."""

import argparse
import json

from rich.console import Console

from evalscope_niah.analysis.comparison import compare
from evalscope_niah.analysis.regrading import with_one_grader
from evalscope_niah.report.comparison import comparison_json, print_comparison, write_comparison
from evalscope_niah.report.output import fresh_folder, writing
from evalscope_niah.results.cells_file import open_run


def run(args: argparse.Namespace) -> int:
    runs = with_one_grader([open_run(place) for place in args.runs])
    comparisons = compare(runs, args.unpaired)
    with writing():
        paths = write_comparison(runs, comparisons, args.output or fresh_folder(prefix="comparison_"))
    if args.json:
        print(json.dumps({**comparison_json(runs, comparisons), "files": [str(path) for path in paths]}, indent=2))
    else:
        print_comparison(runs, comparisons, paths, Console())
    return 0
