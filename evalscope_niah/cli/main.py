"""The `evalscope-niah` command. A subcommand's module loads only when it is chosen, so `--help` is instant."""

import argparse
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from evalscope_niah import __version__
from evalscope_niah.cli.demo import MODEL as DEMO_MODEL
from evalscope_niah.cli.streams import ignoring_closed_pipes
from evalscope_niah.core.errors import InputError, RunError
from evalscope_niah.core.spelling import as_flags
from evalscope_niah.settings import values

_RUN = "an outputs folder, a model's reports folder or a cells file"
_RESULTS = f"{_RUN}; also EvalScope's run of another benchmark, or a table of id, length and score"
_NOT_FOR_AN_AUDIT = (
    *("auto", "search", "shared_haystack", "batch_size", "limit", "threshold"),
    *("needle", "answer", "question", "judge", "rerun_review"),
)
"""How the names of these flags begin. They are refused with the reason, or matter only with a needle of one's own."""


def main(argv: Sequence[str] | None = None) -> int:
    with ignoring_closed_pipes(), as_flags():
        return _run(build_parser().parse_args(argv))


def _run(args: argparse.Namespace) -> int:
    try:
        return int(import_module(f"evalscope_niah.cli.{args.command}").run(args))
    except (InputError, RunError) as error:
        print(f"evalscope-niah: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except OSError as error:
        print(f"evalscope-niah: {error.filename or 'Error'}: {error.strerror or error}.", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("evalscope-niah: Interrupted.", file=sys.stderr)
        return 130


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="evalscope-niah",
        description="Up to what context length can you trust this model?",
        epilog="Exit 0 is success, 1 a failed gate or audit, or a run that scored nothing, 2 wrong input.",
    )
    share, tokens, subset = _checked(_share), _checked(values.token_count), _checked(values.subset_name)
    parser.add_argument("--version", action="version", version=f"evalscope-niah {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str, json: bool = True) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=purpose, description=purpose[0].upper() + purpose[1:] + ".")
        if json:
            added.add_argument("--json", action="store_true", help="print only JSON on standard output")
        return added

    demo = command("demo", "run a small real model on the CPU, with no key", json=False)
    model = demo.add_mutually_exclusive_group()
    model.add_argument("--model", default=DEMO_MODEL, help="a hub id or a folder")
    model.add_argument("--fake", action="store_true", help="a simulated model: no download and no torch")
    demo.add_argument("--subsets", metavar="english,chinese", help="default: english, and both with --fake")
    demo.add_argument("--work-dir", default="outputs", metavar="DIR", help="where the run's folder goes")

    run = command("run", "run the benchmark, as `evalscope eval` does", json=False)
    _add_run_options(run)
    audit = command(
        "audit", "test a serving build: cold, from all or part of its cache, in a later turn and under load"
    )
    audit.set_defaults(audit=True)
    _add_strict(audit, False, "also exit 1 when a condition was not exercised")
    plan = command("plan", "check the settings and show cells, tokens and cost, with no model call")
    plan.add_argument("--audit", action="store_true", default=None, help="of an audit")
    for auditing in (audit, plan):
        auditing.add_argument("--concurrency", metavar="N", help="an audit's requests at once (default 4)")
        _add_run_options(auditing)
    for action in audit._actions:
        if action.dest.startswith(_NOT_FOR_AN_AUDIT):
            action.help = argparse.SUPPRESS

    against = run.add_argument_group("against a baseline")
    for following in (against, plan):
        following.add_argument("--baseline", metavar="RUN", help="send that run's cells, and end as `check` does")
    audit.add_argument("--baseline", metavar="RUN", help="an audit of a trusted build, to set the cold replies against")
    for gate in (against, audit):
        gate.add_argument("--max-drop", type=share, metavar="D", help="the margin (default 0.05)")
        gate.add_argument("--junit", type=Path, metavar="FILE", help="write the result as JUnit XML")

    sweep = command("sweep", "run the same cells for each combination of parameters, and rank the runs")
    sweep.add_argument(
        "--param",
        action="append",
        required=True,
        metavar="NAME=A,B",
        help="a generation setting, model, prompt_template or system_prompt; values between commas, or a JSON list",
    )
    _add_run_options(sweep)

    reconstruct = command("reconstruct", "print a cell's user message, byte for byte", json=False)
    reconstruct.add_argument("run", metavar="RUN", help=_RUN)
    reconstruct.add_argument("--row", type=int, metavar="N", help="the row of the cells file, from 0")
    reconstruct.add_argument("--length", type=tokens, help="in place of --row, with --depth")
    reconstruct.add_argument(
        "--depth", type=_checked(lambda text: float(values.percent(text))), help="in percent, with --length"
    )
    reconstruct.add_argument("--subset", type=subset, help="english or chinese, where the run has both")
    reconstruct.add_argument("--task", help="the task's name, or `module:Class` for your own")
    reconstruct.add_argument("--seed", type=int, help="where the run has several")
    reconstruct.add_argument("--condition", help="in an audit")
    reconstruct.add_argument("--request", action="store_true", help="print the whole chat request as JSON")
    reconstruct.add_argument("--corpus", metavar="PATH", help="the new place of a moved corpus or data file")

    report = command("report", "rebuild the summary, heatmaps and page; several runs of one model merge")
    report.add_argument("runs", nargs="+", metavar="RUN", help=_RESULTS)
    _add_threshold(report)
    report.add_argument("--show-score", action=argparse.BooleanOptionalAction, help="numbers in the heatmap's squares")
    report.add_argument("--csv", type=Path, metavar="FILE", help="export the cells")

    compare = command(
        "compare", "set runs side by side: which is best, and whether later ones are worse than the first"
    )
    compare.add_argument("runs", nargs="+", metavar="RUN", help=f"two or more, each {_RESULTS}; or a sweep's folder")
    compare.add_argument("--csv", type=Path, metavar="FILE", help="also write the table here")
    _add_threshold(compare)
    compare.add_argument(
        "--label", action="append", default=[], metavar="NAME", help="once for each run, in their order"
    )
    compare.add_argument("--repeat", metavar="RUN", help="the baseline run again, which shows the noise floor")
    compare.add_argument("--markdown", action="store_true", help="print the table for a model card or a pull request")
    for writer in (report, compare):
        writer.add_argument("--output", "-o", type=Path, metavar="DIR", help="where the files go")

    check = command("check", "a gate for CI: exit 0 or 1, with the reason")
    check.add_argument("run", metavar="RUN", help=_RESULTS)
    check.add_argument("--min-score", type=share, metavar="S", help="fail if a subset's mean score is lower")
    check.add_argument(
        "--min-effective-length", type=tokens, metavar="N", help="fail if a task does not hold to this length"
    )
    check.add_argument("--low-end", action="store_true", help="judge the minimums on the low end of the 95%% range")
    check.add_argument("--baseline", metavar="RUN", help="fail if it is worse than this run")
    check.add_argument(
        "--max-unscored", type=share, default=0.05, metavar="SHARE", help="allowed for errors (default 0.05)"
    )
    _add_threshold(check)
    check.add_argument("--junit", type=Path, metavar="FILE", help="write the result as JUnit XML")
    for gate in (check, against):
        _add_strict(gate, True, "fail what is not proven; --no-strict lets an inconclusive comparison through")
    _add_strict(compare, False, "exit 1 unless the outcome is no_worse or better")
    for ranking in (compare, sweep):
        ranking.add_argument("--at", type=_checked(_length), metavar="LENGTH", help="say which run is best at it")
    for pairing in (compare, check):
        pairing.add_argument("--unpaired", action="store_true", default=None, help="allow runs with different prompts")
        pairing.add_argument("--task", metavar="NAME,...", help="judge only these tasks")
    for reader in (report, compare, check):
        reader.add_argument("--benchmark", metavar="NAME", help="another of EvalScope's, where a folder holds several")
        reader.add_argument(
            "--columns", type=_checked(_roles), metavar="ROLE=NAME,...", help="a table's id, length, score and task"
        )
    for drifting in (compare, check, against, audit):
        drifting.add_argument("--max-drift", type=float, metavar="D", help="a larger drift in log-probability is worse")
    for deciding in (compare, check, sweep):
        deciding.add_argument(
            "--max-drop", type=share, default=0.05, metavar="D", help="the margin of no_worse (default 0.05)"
        )

    tasks = command("tasks", "list the tasks, or print an example prompt of one")
    tasks.add_argument("name", nargs="?", metavar="TASK", help="a task or a suite; default: list them all")
    tasks.add_argument("--subset", type=subset, default="english", help="the example's subset")
    tasks.add_argument("--length", type=tokens, default=1000, help="the example's length (default 1000)")
    return parser


def _add_run_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", nargs="?", metavar="CONFIG", help="an EvalScope task config in YAML or JSON")
    model = parser.add_argument_group("model")
    model.add_argument("--model", help="its name at --api-url; without that, a hub id or folder to run locally")
    model.add_argument("--api-url", metavar="URL", help="an OpenAI-compatible base URL")
    model.add_argument("--api-key-env", metavar="NAME", help="default: EVALSCOPE_API_KEY, else OPENAI_API_KEY")
    model.add_argument("--max-tokens", type=int, metavar="N", help="the reply's budget")
    model.add_argument("--stream", action=argparse.BooleanOptionalAction, help="stream the replies")
    model.add_argument("--batch-size", "--eval-batch-size", type=int, metavar="N", help="requests at once")
    model.add_argument("--judge-model", metavar="NAME", help="an LLM judge; without one, the rule scores")
    model.add_argument("--judge-api-url", metavar="URL", help="default: --api-url")
    model.add_argument("--judge-api-key-env", metavar="NAME", help="default: JUDGE_API_KEY")
    test = parser.add_argument_group("test")
    test.add_argument(
        "--auto", action="store_true", default=None, help="a settled verdict on three tasks, up to the server's window"
    )
    test.add_argument("--lengths", metavar="4k,16k", help="the context lengths, in tokens")
    test.add_argument("--depths", metavar="N|0,50,100", help="how many depths, or a list; `50,` is the one depth 50")
    test.add_argument("--seeds", metavar="0,1,2", help="each seed asks the whole grid on other haystacks")
    test.add_argument("--subsets", "--subset", metavar="english,chinese", help="the subsets to run")
    test.add_argument("--task", metavar="NAME,...", help="tasks or suites; see the tasks command")
    test.add_argument("--task-arg", action="append", default=[], metavar="KEY=VALUE", help="or TASK.KEY=VALUE")
    test.add_argument("--needle", action="append", metavar="TEXT", help="a fact of your own to hide; once for each")
    test.add_argument("--answer", action="append", metavar="TEXT", help="per needle; for one needle, its alternatives")
    test.add_argument("--question", metavar="TEXT", help="what to ask about your needles")
    test.add_argument("--haystack", metavar="SOURCE", help="hub, generated, noise, or a file, folder or glob")
    test.add_argument("--tokenizer", "--tokenizer-path", metavar="PATH", help="a hub id, folder or file, or `estimate`")
    test.add_argument(
        "--shared-haystack", action=argparse.BooleanOptionalAction, help="ask all depths of a length over one haystack"
    )
    test.add_argument(
        "--search", metavar="grid|bisect|settle", help="ask the whole grid, or search for the effective length"
    )
    test.add_argument("--threshold", metavar="T", help="the score that a length must reach")
    test.add_argument("--threshold-mode", metavar="absolute|relative", help="relative: of the score with no haystack")
    test.add_argument("--price-input", metavar="USD", help="per million tokens")
    test.add_argument("--price-output", metavar="USD", help="per million tokens")
    test.add_argument("--price-cached-input", metavar="USD", help="per million tokens from the cache")
    test.add_argument("--judge-price-input", metavar="USD", help="default: the model's price")
    test.add_argument("--judge-price-output", metavar="USD", help="default: the model's price")
    test.add_argument("--max-cost-usd", metavar="USD", help="stop before the run could cost more")
    test.add_argument("--max-input-tokens", metavar="N", help="a cap on those that do not come from the cache")
    test.add_argument("--max-minutes", metavar="N", help="stop sending after this time")
    test.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="any other extra_params key")
    test.add_argument("--limit", type=float, metavar="N", help="cells per subset, spread over the grid")
    outputs = parser.add_argument_group("outputs")
    outputs.add_argument("--label", metavar="NAME", help="the run's name in a comparison")
    outputs.add_argument(
        "--logprobs", action=argparse.BooleanOptionalAction, help="keep them, to measure drift (an audit's default)"
    )
    outputs.add_argument("--work-dir", metavar="DIR", help="default: outputs")
    outputs.add_argument("--use-cache", metavar="DIR", help="resume the run in this folder")
    outputs.add_argument("--rerun-review", action="store_true", default=None, help="also grade its replies again")


def _add_strict(parser: argparse._ActionsContainer, default: bool, purpose: str) -> None:
    state = "on" if default else "off"
    parser.add_argument(
        "--strict", action=argparse.BooleanOptionalAction, default=default, help=f"{purpose} ({state} by default)"
    )


def _add_threshold(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--threshold", type=_checked(_share), metavar="T", help="default: the run's own")
    parser.add_argument(
        "--threshold-mode", choices=("absolute", "relative"), help="relative: of the score with no haystack"
    )


def _length(text: str) -> int:
    if (tokens := values.token_count(text)) < 1:
        raise ValueError("should be a length such as 4k")
    return tokens


def _roles(text: str) -> dict[str, str]:
    pairs = [part.partition("=") for part in text.split(",")]
    if not all(name.strip() for _, _, name in pairs):
        raise ValueError("should be such as id=index,length=token_count,score=score")
    return {role.strip().lower(): name.strip() for role, _, name in pairs}


def _share(text: str) -> float:
    share = float(values.share(text))
    if not 0 <= share <= 1:
        raise ValueError("should be from 0 to 1, such as 0.85 or 85%")
    return share


def _checked(parse: Callable[[str], Any]) -> Callable[[str], Any]:
    def checked(text: str) -> Any:
        try:
            return parse(text)
        except ValueError as error:
            raise argparse.ArgumentTypeError(f"{text!r}: {error}") from None

    return checked
