import argparse
import sys
from contextlib import redirect_stdout

from evalscope_niah.cli.options import config_from
from evalscope_niah.planning.forecast import CostRange, Forecast


def run(args: argparse.Namespace) -> int:
    config = config_from(args, needs_keys=False)
    with redirect_stdout(sys.stderr):
        from evalscope_niah.host import launch

        forecast = launch.plan(config)
    print(forecast.model_dump_json(indent=2) if args.json else describe(forecast))
    return 0


def describe(forecast: Forecast) -> str:
    lengths, at_most = forecast.context_lengths, "at most " if forecast.search == "bisect" else ""
    unfit = f" ({forecast.cells_that_do_not_fit:,} do not fit their length)" * bool(forecast.cells_that_do_not_fit)
    assumed = "" if forecast.max_tokens else " (assumed: max_tokens is not set)"
    lines = {
        "model": forecast.model,
        "subsets": ", ".join(forecast.subsets),
        "tasks": ", ".join(forecast.tasks),
        "lengths": f"{len(lengths)}, from {lengths[0]:,} to {lengths[-1]:,} tokens",
        "depths": len(forecast.depth_percents),
        "seeds": len(forecast.seeds),
        "tokenizer": forecast.tokenizer,
        "scorer": forecast.scorer,
        "cells": f"{at_most}{forecast.cells:,}{unfit}",
        "input tokens": f"{at_most}{forecast.input_tokens:,}",
        "output tokens": f"at most {forecast.output_tokens_at_most:,}{assumed}",
        "cost": cost_range(forecast.cost_usd) + (" for the whole grid; the search sends a part" if at_most else ""),
    }
    if forecast.max_cost_usd is not None:
        lines["cap"] = f"${forecast.max_cost_usd:,g}"
    return "\n".join([*(f"{name:<14}{value}" for name, value in lines.items()), *forecast.counts_as_found])


def cost_range(cost: CostRange | None) -> str:
    if cost is None:
        return "unknown (set price_input and price_output)"
    digits = 2 if cost.high >= 1 else 4
    return f"${cost.low:,.{digits}f} to ${cost.high:,.{digits}f}"
