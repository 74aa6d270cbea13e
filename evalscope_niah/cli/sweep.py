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


def run(args: argparse.Namespace) -> int:
    params: dict[str, list[Any]] = {}
    for assignment in args.param:
        name, text = split_assignment(assignment)
        params.setdefault(name, []).extend(_values(name, text))
    config = config_from(args)
    with redirect_stdout(sys.stderr if args.json else sys.stdout):
        from evalscope_niah.host.sweep import sweep

        result = sweep(config, params, _print_forecast, args.max_drop)
    if args.json:
        print(json.dumps(asdict(result), ensure_ascii=False, indent=2, default=str))
        return 0
    searched = result.runs[0]["effective_length"] is not None
    heading = "reliable to  " if searched else ""
    print(f"\nrank  {heading}score  95% interval  against best  parameters")
    for place, entry in enumerate(result.runs, 1):
        reach = f"{entry['effective_length']['tokens']:>11,}  " if searched else ""
        figures = "no score" if entry["score"] is None else "{score:.3f}  {low:.2f} to {high:.2f}".format(**entry)
        coverage = f"incomplete: {entry['coverage']}" if entry["incomplete"] else entry["coverage"]
        print(
            f"{place:>4}  {reach}{figures:<19}  {entry['outcome'] or '':<12}  {_shown(entry['params'])}  ({coverage})"
        )
    print(f"\nBest: {_shown(result.params)}. {result.verdict}\n{result.folder}")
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


def _shown(params: dict[str, Any]) -> str:
    return " ".join(f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in params.items())
