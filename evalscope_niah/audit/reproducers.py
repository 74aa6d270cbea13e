"""For each finding of an audit: its few requests as files, and a script that says whether the fault still shows."""

import json
import math
import shlex
import shutil
from collections.abc import Iterator, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Template

from evalscope_niah.audit.findings import cold_twins, has_replied, twin_key
from evalscope_niah.audit.verdict import ATTEMPT_WORDS, Audit, AuditFinding, words_of_an_attempt
from evalscope_niah.core.cell import AFTER_COLD
from evalscope_niah.core.messages import Request
from evalscope_niah.core.rows import Row
from evalscope_niah.core.run import Run
from evalscope_niah.prompts.reconstruction import reconstruct
from evalscope_niah.report.output import write_json
from evalscope_niah.server.dialect import chat_body
from evalscope_niah.server.probes import PROBE_MAX_TOKENS, probe
from evalscope_niah.store.scores import RIGHT
from evalscope_niah.tasks.scoring import SentValues

_FOLDER = "reproduce"
_CASES = 3
_OWN_TESTS = ("garbage", "leak", "crash", "truncated")
_LEAST_NOISE = 0.03


def write_reproducers(run: Run, audit: Audit, folder: Path) -> None:
    for old in folder.glob(f"{_FOLDER}/*"):
        if not (audit.earlier_crashes and old.name.endswith("_crash")):
            shutil.rmtree(old, ignore_errors=True)
    for found in audit.findings:
        script = folder / found.reproducer
        shutil.rmtree(script.parent, ignore_errors=True)
        script.parent.mkdir(parents=True)
        _Reproducer(run, found, script.parent).write(script)


def copy_reproducers(source: Path, target: Path) -> None:
    """Copies them beside reports that are written elsewhere. Writing them again would need the corpus."""
    if (source / _FOLDER).is_dir() and source.resolve() != target.resolve():
        shutil.copytree(source / _FOLDER, target / _FOLDER, dirs_exist_ok=True)


class _Reproducer:
    def __init__(self, run: Run, found: AuditFinding, folder: Path) -> None:
        self._run, self._found, self._folder = run, found, folder
        self._twins, self._sent = cold_twins(run.rows), SentValues(run.rows)
        self._test = found.kind if found.kind in _OWN_TESTS and not found.against_baseline else "wrong"
        self._observed: dict[str, Any] = {}

    def write(self, script: Path) -> None:
        run, found = self._run, self._found
        cases = [run.rows[number] for number in found.rows if run.rows[number].recipe]
        steps = [line for row in cases[: 1 if found.condition == "concurrent" else _CASES] for line in self._case(row)]
        sound, faulty = self._rates()
        text = Template(files(__package__).joinpath("run.sh").read_text("utf-8"), comment_start_string="{##").render(
            title=f'{found.kind} under the condition "{found.condition}", from {found.context_length:,} tokens.',
            hello=shlex.quote(self._body(cases[0], probe(None), PROBE_MAX_TOKENS)),
            attempt=shlex.quote(words_of_an_attempt(cases[0])),
            attempt_words=ATTEMPT_WORDS,
            bad=max(1, round(10 * math.log(faulty / sound))),
            fine=max(1, round(10 * math.log((1 - sound) / (1 - faulty)))),
            steps="\n".join(f"  {line}" for line in steps),
        )
        script.write_bytes(f"{text}\n".encode())
        script.chmod(0o755)
        self._write_lines("codes.txt", list(self._sent) or ["no code was sent"])
        write_json({"server": run.info.server.for_reports(), **self._observed}, self._folder / "observed.json")

    def _case(self, row: Row) -> Iterator[str]:
        """The script's lines for one row: first the source of a leak and the cold twins, then its wave at once."""
        together = [other for other in self._run.rows if other is row or (row.wave and other.wave == row.wave)]
        together = [each for each in together if each.recipe]
        foreign = " ".join(self._sent.foreign_to(row))
        if foreign and not SentValues(together).among(foreign):
            sources = [cold for cold in self._twins.values() if SentValues([cold]).among(foreign)]
            yield from (self._ask(source)[1] for source in sources[:1])
        beside = {}
        if row.condition in AFTER_COLD or (self._test == "wrong" and row.condition != "cold"):
            for each in together:
                if (twin := self._twins.get(twin_key(each))) and twin.recipe:
                    beside[each.key], command = self._ask(twin)
                    yield command
        if row.condition == "partial":
            yield self._ask(row, first_half=True)[1]
        asked = [(each, *self._ask(each)) for each in together]
        yield from (f"{command} &" if len(asked) > 1 else command for _, _, command in asked)
        if len(asked) > 1:
            yield "wait"
        for each, name, _ in asked:
            if self._test != "truncated":
                yield f"weigh {self._test} {name} {beside.get(each.key, '')}".rstrip()
            elif counted := each.usage.input_tokens:
                yield f"weigh truncated {name} {(counted + max(counted, each.prompt_tokens or 0)) // 2}"
            else:
                yield f"weigh wrong {name}"

    def _ask(self, row: Row, first_half: bool = False) -> tuple[str, str]:
        """Writes a request's files, and gives its name and the command that sends it."""
        name, recipe = f"{len(self._observed) + 1:02}_{'first_half' if first_half else row.condition}", row.recipe or {}
        # The run has imported a task of the user's own already.
        own_class = recipe["haystack"].get("class")
        request = reconstruct(recipe, row.prompt_sha256, self._run.info.spec.sources, task=own_class)
        if first_half:
            self._observed[name], body = {}, self._body(row, request.first_half(), PROBE_MAX_TOKENS)
        else:
            self._observed[name] = row.model_dump(include={"expected", "response", "failure", "reason", "usage"})
            body = self._body(row, request, row.max_tokens)
            self._write_lines(f"{name}.expected", row.expected)
        (self._folder / f"{name}.json").write_bytes(body.encode())
        return name, f"ask {name} {recipe['salt']}"

    def _body(self, row: Row, request: Request, max_tokens: int | None) -> str:
        body = chat_body(self._run.model, self._run.info, row.with_(max_tokens=max_tokens), request)
        kept = {name: value for name, value in body.items() if name not in ("stream", "stream_options")}
        return json.dumps(kept, ensure_ascii=False)

    def _write_lines(self, name: str, values: Sequence[str]) -> None:
        lines = (" ".join(value.split()) for value in values if value.strip())
        (self._folder / name).write_bytes("".join(f"{line}\n" for line in lines).encode())

    def _rates(self) -> tuple[float, float]:
        """How often a reply is bad on a sound server, and on the cautious side how often on this one."""
        found, sound = self._found, _LEAST_NOISE
        if self._test == "wrong":
            sound = max(sound, _noise(self._run.info.baseline_rows or [] if found.against_baseline else self._run.rows))
        return sound, min(0.95, max(0.75 * len(found.rows) / found.of, 2 * sound, 0.1))


def _noise(rows: Sequence[Row]) -> float:
    """How often a model loses an answer that it had when cold, by chance. It gains one just as often."""
    twins = cold_twins(rows)
    pairs = [(twins.get(twin_key(row)), row) for row in rows if row.condition != "cold" and has_replied(row)]
    results = [((cold.score or 0) >= RIGHT, (row.score or 0) >= RIGHT) for cold, row in pairs if cold]
    return min(0.45, results.count((False, True)) / max(1, sum(was_right for was_right, _ in results)))
