"""`evalscope-niah audit`: exits with 1 on a finding, and where it could not tell."""

import argparse
import json
import sys
from contextlib import redirect_stdout

from evalscope_niah.audit import sentences
from evalscope_niah.cli.options import config_from, fix_baseline
from evalscope_niah.core.errors import InputError
from evalscope_niah.designs import summary_of
from evalscope_niah.report.gate import Gate
from evalscope_niah.report.output import write_junit
from evalscope_niah.report.summary_file import summary_json
from evalscope_niah.store.cells_file import open_run


def run(args: argparse.Namespace) -> int:
    config = config_from(args)
    if not config.get("api_url"):
        raise InputError("audit tests a server, so give --api-url.")
    fix_baseline(config, args, "max_drop", "max_drift")
    with redirect_stdout(sys.stderr if args.json else sys.stdout):
        from evalscope_niah.host import launch

        folder = launch.run(config)
    result = open_run(folder)
    summary = summary_of(result)
    verdict = summary.design_verdict
    # As in `check`, too many cells with no score fail it, whatever their conditions.
    checks = [check for check in Gate(summary.threshold).check(result) if not check.passed]
    if isinstance(verdict, sentences.AuditVerdict):
        checks += sentences.checks(verdict.audit, args.strict)
    if args.json:
        print(json.dumps({**summary_json(summary), "folder": str(folder)}, indent=2))
    if args.junit:
        write_junit(summary.model, checks, args.junit)
    failed = [check for check in checks if not check.passed]
    if failed and not (verdict and verdict.has_finding):
        names = ", ".join(check.name.removeprefix("audit ") for check in failed)
        print(f"evalscope-niah: The audit fails, as these are not proven: {names}.", file=sys.stderr)
    return 1 if failed else 0
