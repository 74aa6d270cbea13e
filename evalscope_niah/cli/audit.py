"""`evalscope-niah audit`: exits with 1 on a finding."""

import argparse
import json
import sys
from contextlib import redirect_stdout

from evalscope_niah.cli.options import config_from
from evalscope_niah.core.errors import InputError


def run(args: argparse.Namespace) -> int:
    config = config_from(args)
    if not config.get("api_url"):
        raise InputError("audit tests a server, so give --api-url.")
    with redirect_stdout(sys.stderr if args.json else sys.stdout):
        from evalscope_niah.host import launch

        folder = launch.run(config)
    from evalscope_niah.analysis.summary import summarise
    from evalscope_niah.report import audit
    from evalscope_niah.report.exports import write_junit
    from evalscope_niah.report.output import writing
    from evalscope_niah.report.summary_file import summary_json
    from evalscope_niah.results.cells_file import open_run

    summary = summarise(open_run(folder))
    assert summary.audit
    if args.json:
        print(json.dumps({**summary_json(summary), "folder": str(folder)}, indent=2))
    if args.junit:
        with writing():
            write_junit(summary.model, audit.checks(summary.audit), args.junit)
    return 1 if summary.audit.findings else 0
