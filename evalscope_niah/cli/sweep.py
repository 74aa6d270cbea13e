import argparse
import json
import sys
from contextlib import redirect_stdout
from dataclasses import asdict
from typing import Any

from evalscope_niah.cli.options import config_from, split_assignment, typed
from evalscope_niah.cli.plan import cost_range
from evalscope_niah.core.errors import InputError
from evalscope_niah.planning.forecast import CostRange
from evalscope_niah.report.blocks import Line, lines
from evalscope_niah.report.comparison import best_blocks, overview
from evalscope_niah.report.render.terminal import print_blocks


def run(args: argparse.Namespace) -> int:
    params: dict[str, list[Any]] = {}
    for assignment in args.param:
        name, text = split_assignment(assignment)
        params.setdefault(name, []).extend(_values(name, text))
    config = config_from(args)
    with redirect_stdout(sys.stderr if args.json else sys.stdout):
        from evalscope_niah.host.sweep import run_sweep

        done = run_sweep(config, params, _print_forecast, args.max_drop, args.at)
    if args.json:
        print(json.dumps(asdict(done.result), ensure_ascii=False, indent=2, default=str))
    else:
        paths = [f"The best run: {done.result.folder}", str(done.page)]
        print_blocks([Line(""), *overview(done.compared), *best_blocks(done.compared), *lines(paths)])
    return 0


def _values(name: str, text: str) -> list[Any]:
    if isinstance(listed := typed(text), list):
        return listed
    # Wording holds commas of its own, so each text gets its own --param.
    if name in ("prompt_template", "system_prompt"):
        return [text.replace("\\n", "\n")]
    values = [typed(part.strip()) for part in text.split(",") if part.strip()]
    if not values:
        raise InputError(f"--param: {name} has no values.")
    return values


def _print_forecast(total: dict[str, Any]) -> None:
    cost = total["cost_usd"] and CostRange(**total["cost_usd"])
    print(
        f"{total['runs']} runs, {total['cells']:,} cells, {total['input_tokens']:,} input tokens. "
        f"Total cost: {cost_range(cost)}. Folder: {total['folder']}",
        flush=True,
    )
