"""The folders that results go to, and their files as JSON, as CSV for spreadsheets and as JUnit XML for CI."""

import csv
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from evalscope_niah.core.errors import InputError
from evalscope_niah.core.models import Check
from evalscope_niah.core.run import Run

PLAIN_FIELDS = (
    "subset task context_length depth_percent seed item variant repeat status reason score scorer prompt_tokens "
    "question response cost_usd duration_seconds prompt_sha256"
)
FORMULA = re.compile(r"[\t\r\n]|[\s\ufeff]*[=+\-@＝＋－＠]")
NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def fresh_folder(parent: str | Path = "outputs", prefix: str = "", now: datetime | None = None) -> Path:
    """Makes a folder that is named by the time. Of two runs in one second, one takes the next second's name."""
    moment = now or datetime.now()
    Path(parent).mkdir(parents=True, exist_ok=True)
    while True:
        folder = Path(parent, f"{prefix}{moment:%Y%m%d_%H%M%S}")
        with suppress(FileExistsError):
            folder.mkdir()
            return folder
        moment += timedelta(seconds=1)


@contextmanager
def holding(outputs: Path, model_id: str) -> Iterator[None]:
    """Keeps other writers out of a run's folder. The system drops the lock when its process dies."""
    from filelock import FileLock, Timeout

    with ExitStack() as held:
        try:
            held.enter_context(FileLock(outputs / "logs" / f"{file_name(model_id)}.lock", timeout=0))
        except Timeout:
            raise InputError(
                f"{outputs} is in use by another run. Wait for that to end, or give another folder."
            ) from None
        except NotImplementedError:  # Some network file systems have no locks.
            pass
        yield


def file_name(*names: str) -> str:
    """Names such as "module:Class" made safe for any file system."""
    return "_".join(re.sub(r"[^\w.-]", "_", name)[:80] for name in names)


@contextmanager
def writing() -> Iterator[None]:
    """Turns a failure to write into wrong input, for a command whose user chose the place."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {error.filename}: {error.strerror}. Name another place.") from error


def write_json(value: Any, path: Path) -> Path:
    path.write_bytes(json.dumps(value, ensure_ascii=False, indent=2).encode("utf-8", "backslashreplace") + b"\n")
    return path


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
    for number, row in enumerate(run.rows):
        graded = [needle.found for needle in row.needles if needle.found is not None]
        yield {
            "row": number,
            "model": run.model,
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


@writing()
def write_junit(model: str, checks: Sequence[Check], path: Path) -> None:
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


def _inert(value: Any) -> Any:
    """Puts an apostrophe before text that a spreadsheet would run as a formula."""
    if not isinstance(value, str):
        return value
    text = value.replace("\0", "")
    return f"'{text}" if FORMULA.match(text) else text
