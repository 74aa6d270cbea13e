import argparse
import sys
from contextlib import redirect_stdout

from evalscope_niah.cli.options import config_from
from evalscope_niah.core.profile import ServerProfile
from evalscope_niah.core.spending import dollars
from evalscope_niah.planning.forecast import CostRange, Forecast
from evalscope_niah.report.wording import server_identity
from evalscope_niah.text.printable import printable


def run(args: argparse.Namespace) -> int:
    config = config_from(args, needs_keys=False)
    with redirect_stdout(sys.stderr):
        from evalscope_niah.host import launch

        forecast = launch.plan(config)
    print(forecast.model_dump_json(indent=2) if args.json else describe(forecast))
    return 0


def describe(forecast: Forecast) -> str:
    lengths, at_most = forecast.context_lengths, "at most " if forecast.search == "bisect" else ""
    over = forecast.cells_over_the_window
    counts = {
        "more for the bases and controls": forecast.controls,
        "skipped, as they are over the window": over,
        "do not fit their length": forecast.cells_that_do_not_fit - over,
    }
    apart = "".join(f"; {count:,} {what}" for what, count in counts.items() if count)
    assumed = "" if forecast.max_tokens else " (by each task's default max_tokens; more for a model that thinks)"
    growth = "" if forecast.max_tokens else ". Most of that is for a model that thinks, and --max-tokens lowers it"
    hits = forecast.cached_input_tokens
    cached = (
        f": {forecast.fresh_input_tokens:,} fresh, and {hits:,} cached if the server caches prefixes" if hits else ""
    )
    designs = {
        "audit": "asks each cell under 5 conditions, and more cells only to confirm a suspicion",
        "bisect": "sends a part of these cells",
        "settle": "sends a part of these cells, then adds seeds until the range is narrow or a cap is reached",
    }
    caps = [
        forecast.max_cost_usd is not None and f"${forecast.max_cost_usd:,g}",
        forecast.max_input_tokens and f"{forecast.max_input_tokens:,} fresh input tokens",
        forecast.max_minutes and f"{forecast.max_minutes:,g} minutes",
    ]
    lines = {
        "model": forecast.model,
        "server": server_identity(ServerProfile(**forecast.server or {})),
        "subsets": ", ".join(forecast.subsets),
        "tasks": ", ".join(forecast.tasks),
        "lengths": f"{len(lengths)}, from {lengths[0]:,} to {lengths[-1]:,} tokens",
        "depths": len(forecast.depth_percents),
        "seeds": len(forecast.seeds),
        "tokenizer": "the server's own count" if forecast.sized_by_server else forecast.tokenizer,
        "scorer": forecast.scorer,
        "cells": f"{at_most}{forecast.cells - forecast.controls:,}{apart}",
        "input tokens": f"{at_most}{forecast.input_tokens:,}{cached}",
        "output tokens": f"up to {forecast.output_tokens_at_most:,}{assumed}",
        "cost": cost_range(forecast.cost_usd),
        "audit" if forecast.audit else "search": designs.get(forecast.design),
        "at most": f"{forecast.at_most}, with probes, the judge, and all that may be added or asked again{growth}",
        "cap": "; ".join(cap for cap in caps if cap),
    }
    return "\n".join(
        [*(printable(f"{name:<14}{value}") for name, value in lines.items() if value), *forecast.counts_as_found]
    )


def cost_range(cost: CostRange | None) -> str:
    if cost is None:
        return "unknown (set price_input and price_output)"
    planned = " to ".join(dict.fromkeys([dollars(cost.low), dollars(cost.planned)]))
    return f"{planned} for the planned cells, and at most {dollars(cost.high)}"
