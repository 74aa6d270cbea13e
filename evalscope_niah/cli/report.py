"""`evalscope-niah report`: the summary, pictures and page again, from one cells file or several."""

import argparse
import json
import sys
from contextlib import nullcontext, redirect_stdout
from pathlib import Path
from typing import Any

from evalscope_niah.analysis.lengths import Threshold
from evalscope_niah.analysis.regrading import with_one_grader
from evalscope_niah.analysis.summary import Summary
from evalscope_niah.cli.choosing_runs import require_new_file
from evalscope_niah.core.errors import InputError
from evalscope_niah.core.run import Run
from evalscope_niah.designs import for_terminal, summary_of, write_reports
from evalscope_niah.report.output import cell_records, file_name, fresh_folder, holding, write_csv, writing
from evalscope_niah.report.render.terminal import print_blocks
from evalscope_niah.report.summary_file import summary_json
from evalscope_niah.store.cells_file import CELLS_NAME, read_cells, store_settings, write_cells
from evalscope_niah.store.imported.opening import open_runs
from evalscope_niah.store.merging import merge


def run(args: argparse.Namespace) -> int:
    opened = open_runs(args.runs, args.benchmark, args.columns)
    require_new_file(args.csv, args.runs, opened)
    files = {run.path.resolve(): run for run in opened if run.path}
    if len(opened) > 1 and any(each.info.benchmark for each in opened):
        raise InputError(
            "Another benchmark's runs are not merged. Report one, or set them side by side with `compare`."
        )
    runs = with_one_grader(list(files.values()) or opened)
    result = runs[0] if len(runs) == 1 else merge(runs)
    summary = summary_of(result, args.threshold, args.threshold_mode, args.show_score)
    with writing():
        if result.path:
            paths = _rewrite(result, summary, result.path, args.output or result.path.parent)[-1:]
        else:
            result.info.settings.update(_threshold_settings(summary))
            prefix = "merged_" if files else "report_"
            folder = args.output or fresh_folder(prefix=prefix) / "reports" / file_name(result.model)
            paths = [_save_merged(result, folder / CELLS_NAME, set(files)), write_reports(result, summary, folder)[-1]]
        if args.csv:
            paths.append(write_csv(cell_records(result), args.csv))
    if args.json:
        print(json.dumps(summary_json(summary), indent=2))
    else:
        print_blocks(for_terminal(result, summary, paths))
    return 0 if summary.has_result else 1


def _rewrite(result: Run, summary: Summary, cells: Path, folder: Path) -> list[Path]:
    """Writes the reports again. In the run's own folder a new threshold becomes the run's, for `check` to use too."""
    if summary.threshold == Threshold.of(result) or folder.resolve() != cells.parent.resolve():
        return write_reports(result, summary, folder)
    outputs = folder.resolve().parent.parent
    with holding(outputs, folder.resolve().name) if (outputs / "logs").is_dir() else nullcontext():
        store_settings(cells, _threshold_settings(summary))
        paths = write_reports(result, summary, folder)
        if (folder / "needle_haystack.json").is_file():
            with redirect_stdout(sys.stderr):
                from evalscope_niah.host.metrics import rewrite_host_report

                rewrite_host_report(result, summary, paths)
    return paths


def _threshold_settings(summary: Summary) -> dict[str, Any]:
    return {"threshold": summary.threshold.value, "threshold_mode": summary.threshold.mode}


def _save_merged(merged: Run, path: Path, sources: set[Path]) -> Path:
    earlier = read_cells(path).info if path.exists() else None
    if earlier and (path.resolve() in sources or not (earlier.benchmark or hasattr(earlier, "merged_runs"))):
        raise InputError(f"--output {path.parent} holds a run, whose cells this would overwrite. Name a new folder.")
    write_cells(merged, path)
    merged.path = path
    return path
