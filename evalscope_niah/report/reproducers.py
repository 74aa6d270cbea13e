"""For each finding of an audit: its few requests as files, and a script that sends them with curl."""

import json
import shlex
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from evalscope_niah.analysis.audit.findings import cold_twins, twin_key
from evalscope_niah.analysis.audit.verdict import Audit, AuditFinding
from evalscope_niah.core.rows import Row
from evalscope_niah.report.output import write_json
from evalscope_niah.store.cells_file import Run
from evalscope_niah.tasks.scoring import SentValues

_CASES = 2
_SCRIPT = """#!/bin/sh
# {kind} under the condition "{condition}", at {length:,} tokens. NAME.json is a request, and NAME.reply its reply.
# observed.json has the right answers, and the replies that the audit got.
# Restart the server first, so that its cache is empty. Set API_KEY if it needs one.
# The audit's own headers and credentials are left out, so that this folder can be shared.
: "${{API_URL:?Set API_URL to the base of the API, such as http://localhost:8000/v1}}"
cd "$(dirname "$0")" || exit
ask() {{
  curl -sS "${{API_URL%/}}/chat/completions" -H 'Content-Type: application/json' \\
    ${{API_KEY:+-H "Authorization: Bearer $API_KEY"}} --data-binary "@$1.json" >"$1.reply" 2>&1
  printf '%s, expected %s:\\n%s\\n\\n' "$1" "$2" "$(cat "$1.reply")"
}}
{steps}
"""


def write_reproducers(run: Run, audit: Audit, folder: Path, body_of: Callable[[Row], dict[str, Any]]) -> None:
    for old in folder.glob("reproduce/*"):
        if not (audit.earlier_crashes and old.name.endswith("_crash")):
            shutil.rmtree(old, ignore_errors=True)
    for found in audit.findings:
        script = folder / found.reproducer
        shutil.rmtree(script.parent, ignore_errors=True)
        script.parent.mkdir(parents=True)
        lines: list[str] = []
        observed: dict[str, Any] = {}
        for step in _steps(run.rows, found):
            for row in step:
                name = f"{len(observed) + 1:02}_{row.condition}"
                body = {key: value for key, value in body_of(row).items() if key not in ("stream", "stream_options")}
                (script.parent / f"{name}.json").write_text(json.dumps(body, ensure_ascii=False), "utf-8")
                observed[name] = row.model_dump(include={"expected", "response", "failure", "reason"})
                lines.append(f"ask {name} {shlex.quote(', '.join(row.expected))}" + " &" * (len(step) > 1))
            lines += ["wait"] * (len(step) > 1)
        write_json(
            {"server": run.info.server and run.info.server.model_dump(), **observed}, script.with_name("observed.json")
        )
        facts = {"kind": found.kind, "condition": found.condition, "length": found.context_length}
        script.write_bytes(_SCRIPT.format(**facts, steps="\n".join(lines)).encode())
        script.chmod(0o755)


def _steps(rows: list[Row], found: AuditFinding) -> list[list[Row]]:
    """The requests of a step go at once. Each case has its cold twin first, and before that a leak's source."""
    twins, sent = cold_twins(rows), SentValues(rows)
    steps: list[list[Row]] = []
    for row in (rows[number] for number in found.rows[: 1 if found.condition == "concurrent" else _CASES]):
        together = [other for other in rows if other is row or (row.wave and other.wave == row.wave)]
        foreign = set(sent.foreign_to(row))
        if foreign and not any(SentValues([other]).among(" ".join(foreign)) for other in together):
            steps += [[cold] for cold in twins.values() if SentValues([cold]).among(" ".join(foreign))][:1]
        steps += [[twins[twin_key(row)]]] * (row.condition != "cold" and twin_key(row) in twins) + [together]
    return [step for step in steps if all(row.recipe for row in step)]
