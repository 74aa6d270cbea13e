"""Tables as CSV for spreadsheets, and a gate's checks as JUnit XML for CI systems."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from evalscope_niah.core.models import Check
from evalscope_niah.core.rows import Row
from evalscope_niah.core.run import Run

PLAIN_FIELDS = (
    "subset task context_length depth_percent seed item variant repeat status reason score scorer prompt_tokens "
    "question response cost_usd duration_seconds prompt_sha256"
)
FORMULA = re.compile(r"[\t\r\n]|[\s\ufeff]*[=+\-@＝＋－＠]")
NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def write_csv(records: Iterable[Mapping[str, Any]], path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    # Without the byte order mark, Excel misreads Chinese.
    with path.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        for number, record in enumerate(records):
            if number == 0:
                writer.writerow(record)
            writer.writerow(map(_inert, record.values()))
    return path


def cell_records(run: Run) -> Iterator[dict[str, Any]]:
    return ({"row": number, "model": run.model, **_flat(row)} for number, row in enumerate(run.rows))


def write_junit(model: str, checks: Sequence[Check], path: Path) -> Path:
    counts = {"tests": str(len(checks)), "failures": str(sum(not check.passed for check in checks)), "errors": "0"}
    root = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(root, "testsuite", counts, name=f"evalscope-niah: {model}")
    for check in checks:
        case = ElementTree.SubElement(suite, "testcase", name=check.name, classname="evalscope-niah")
        if check.passed and check.inconclusive:
            ElementTree.SubElement(case, "skipped", message=f"Inconclusive: {check.reason}")
        elif check.passed:
            ElementTree.SubElement(case, "system-out").text = check.reason
        else:
            ElementTree.SubElement(case, "failure", message=check.reason).text = check.reason
    ElementTree.indent(root)
    path.parent.mkdir(parents=True, exist_ok=True)
    text = NOT_XML.sub(" ", ElementTree.tostring(root, encoding="unicode"))
    path.write_text(f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n', encoding="utf-8")
    return path


def _flat(row: Row) -> dict[str, Any]:
    graded = [needle.found for needle in row.needles if needle.found is not None]
    return {
        **{name: getattr(row, name) for name in PLAIN_FIELDS.split()},
        "expected": "\n".join(row.expected),
        "needles": "\n".join(needle.text for needle in row.needles),
        "needles_found": sum(graded) if graded else None,
        "judge_reason": row.judge and (row.judge.error or row.judge.reason),
        "input_tokens": row.usage.input_tokens,
        "output_tokens": row.usage.output_tokens,
        "failure": row.failure,
        "read_by": row.read_by,
        "cached_tokens": row.usage.cached_tokens,
        "ttft_seconds": row.ttft_seconds,
        "condition": row.condition,
    }


def _inert(value: Any) -> Any:
    """A leading apostrophe makes a spreadsheet show the text and not run it."""
    if not isinstance(value, str):
        return value
    text = value.replace("\0", "")
    return f"'{text}" if FORMULA.match(text) else text
