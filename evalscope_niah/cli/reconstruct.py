import argparse
import json
import sys
from pathlib import Path
from typing import Any

from evalscope_niah.core.errors import InputError
from evalscope_niah.core.rows import Row
from evalscope_niah.core.run import Run
from evalscope_niah.prompts.reconstruction import reconstruct
from evalscope_niah.server.dialect import chat_body
from evalscope_niah.store.cells_file import open_run


def run(args: argparse.Namespace) -> int:
    stored = open_run(args.run)
    own_class = args.task if args.task and ":" in args.task else None
    row = _chosen(stored.rows, args, None if own_class else args.task)
    if row.recipe is None:
        raise InputError(f"That cell has no prompt, since none was built. {row.reason or ''}".strip())
    moved_to = args.corpus or _saved_beside(stored, row.recipe)
    request = reconstruct(row.recipe, row.prompt_sha256, stored.info.spec.sources, moved_to, own_class)
    text = request.text
    if args.request:
        text = json.dumps(chat_body(stored.model, stored.info, row, request), ensure_ascii=False) + "\n"
    sys.stdout.buffer.write(text.encode("utf-8", "replace"))
    sys.stdout.buffer.flush()
    return 0


def _saved_beside(stored: Run, recipe: dict[str, Any]) -> str | None:
    """Inline records are saved in the run's folder, which may have moved since."""
    names = [
        Path(value).name for value in recipe.get("haystack", {}).get("args", {}).values() if isinstance(value, str)
    ]
    saved = [stored.path.with_name(name) for name in names if stored.path and name.startswith("records_")]
    return next((str(path) for path in saved if path.is_file()), None)


def _chosen(rows: list[Row], args: argparse.Namespace, task: str | None) -> Row:
    if args.row is not None:
        if not 0 <= args.row < len(rows):
            raise InputError(f"--row: {args.row} should be from 0 to {len(rows) - 1}.")
        return rows[args.row]
    if args.length is None or args.depth is None:
        raise InputError("Name a cell with --row, or with --length and --depth.")
    wanted = {
        "--subset": ("subset", args.subset),
        "--task": ("task", task),
        "--length": ("context_length", args.length),
        "--depth": ("depth_percent", args.depth),
        "--seed": ("seed", args.seed),
        "--condition": ("condition", args.condition),
    }
    matches = [row for row in rows if row.variant is None and not row.repeat]
    for flag, (name, value) in wanted.items():
        present = sorted({getattr(row, name) for row in matches} - {None})
        if value is not None and value not in present:
            raise InputError(f"{flag}: the run has no cell at {value}. It has {', '.join(map(str, present))}.")
        matches = [row for row in matches if value in (None, getattr(row, name))]
    if len(matches) > 1:
        flags = [flag for flag, (name, _) in wanted.items() if len({getattr(row, name) for row in matches}) > 1]
        numbers = [number for number, row in enumerate(rows) if any(row is match for match in matches[:20])]
        by_row = f"--row, such as {', '.join(map(str, numbers))}"
        raise InputError(f"{len(matches)} cells match. Choose one with {' and '.join(flags) or by_row}.")
    return matches[0]
