"""For each finding of an audit: its few requests as files, and a script that sends them with curl."""

import json
import shlex
import shutil
from pathlib import Path
from typing import Any

from evalscope_niah.audit.findings import cold_twins, twin_key
from evalscope_niah.audit.verdict import Audit, AuditFinding
from evalscope_niah.core.rows import Row
from evalscope_niah.core.run import Run
from evalscope_niah.prompts.reconstruction import reconstruct
from evalscope_niah.report.output import write_json
from evalscope_niah.server.dialect import chat_body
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


def write_reproducers(run: Run, audit: Audit, folder: Path) -> None:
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
                body = _body(run, row)
                (script.parent / f"{name}.json").write_text(json.dumps(body, ensure_ascii=False), "utf-8")
                observed[name] = row.model_dump(include={"expected", "response", "failure", "reason"})
                command = f"ask {name} {shlex.quote(', '.join(row.expected))}"
                lines.append(f"{command} &" if len(step) > 1 else command)
            if len(step) > 1:
                lines.append("wait")
        write_json({"server": run.info.server.for_reports(), **observed}, script.with_name("observed.json"))
        facts = {"kind": found.kind, "condition": found.condition, "length": found.context_length}
        script.write_bytes(_SCRIPT.format(**facts, steps="\n".join(lines)).encode())
        script.chmod(0o755)


def _body(run: Run, row: Row) -> dict[str, Any]:
    recipe = row.recipe or {}
    # The run has imported a task of the user's own already.
    request = reconstruct(recipe, row.prompt_sha256, run.info.spec.sources, task=recipe["haystack"].get("class"))
    body = chat_body(run.model, run.info, row, request)
    return {name: value for name, value in body.items() if name not in ("stream", "stream_options")}


def _steps(rows: list[Row], found: AuditFinding) -> list[list[Row]]:
    """The requests of a step go at once. Each case has its cold twin first, and before that a leak's source."""
    twins, sent = cold_twins(rows), SentValues(rows)
    steps: list[list[Row]] = []
    for row in (rows[number] for number in found.rows[: 1 if found.condition == "concurrent" else _CASES]):
        together = [other for other in rows if other is row or (row.wave and other.wave == row.wave)]
        foreign = set(sent.foreign_to(row))
        if foreign and not any(SentValues([other]).among(" ".join(foreign)) for other in together):
            steps += [[cold] for cold in twins.values() if SentValues([cold]).among(" ".join(foreign))][:1]
        if row.condition != "cold" and twin_key(row) in twins:
            steps.append([twins[twin_key(row)]])
        steps.append(together)
    return [step for step in steps if all(row.recipe for row in step)]
