"""Turns what earlier releases stored into today's records, as a file is opened. See also older_cuts.py."""

from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any

from evalscope_niah.core.errors import InputError
from evalscope_niah.core.notices import Notice
from evalscope_niah.core.profile import ServerProfile
from evalscope_niah.core.rows import Row
from evalscope_niah.core.run import DesignName, Run, RunInfo
from evalscope_niah.core.sources import ResolvedSource, ResolvedSources
from evalscope_niah.core.spec import Content, Spec, by_subset
from evalscope_niah.core.spending import Account, Spent, Usage
from evalscope_niah.core.states import State
from evalscope_niah.grading.garbage import is_garbage
from evalscope_niah.grading.thinking import as_thinking
from evalscope_niah.settings.config_file import read_config, setup_of
from evalscope_niah.settings.keys import masked

# How release 0.1 began the notes that need a code, and the fallback that each explains.
_NOTES_OF_0_1 = {
    "Token counts come from the built-in estimate": ("tokenizer_substituted", "token counts are estimated"),
    "Tokens are counted with": ("tokenizer_substituted", "tokens counted with"),
    "The hub corpus is": ("haystack_substituted", "generated haystack"),
    "The judge scorer failed": ("scorer_failed", "rule scores where"),
    "The semantic scorer failed": ("scorer_failed", "rule scores where"),
    "A probe request failed": ("truncation_unchecked", None),
    "The server's token usage does not grow": ("truncation_unchecked", None),
}
_LASTING = ("truncation_unchecked", "temperature_dropped", "server_changed", "not_calibrated", "earlier_crash")
# Release 0.1 did not know these columns.
_LATER_COLUMNS = """query_text question_text user_input context_text retrieved_contexts reference_contexts
    retrieval_context passages paragraphs documents ground_truths reference references"""
# It detected these by another method, and a resume by release 0.2 kept its recipes.
_ENCODINGS_OF_0_1 = ["gb18030", "cp950", "cp1252"]
_SAME_IN_THE_SPEC = """model subset_list context_lengths document_depth_percents seeds repeats task_args reserve_tokens
    shuffle_sentences unique_prompts calibrate concurrency"""
_CARRIED_OVER = ("plugin_version", "settings", "task_settings", "request", "replies_without_needle", "merged_runs")


def migrated_row(record: dict[str, Any]) -> Row:
    """Reads a stored row of any release. Raises `ValidationError`."""
    if record.get("status") == "skipped" and not record.get("skipped_by"):
        record["skipped_by"] = "search"  # Its length then counts only where the other cells settle it.
    row = Row.model_validate(record)
    # Before there was `ungraded`, such a reply was stored as skipped or failed, or had the rule's score.
    if row.status in ("skipped", "error") and row.response is not None:
        return row.unscored(State.UNGRADED, row.reason)
    if row.is_scored and row.judge and row.judge.error:
        return row.unscored(State.UNGRADED, row.judge.error).with_(rule_score=row.rule_score)
    if row.status == "cut_off" and is_garbage(row.response or ""):
        no_score = {"score": 0.0, "rule_score": 0.0, "scorer": "rule", "failure": "garbage", "grader_version": 1}
        return row.with_(state=State.OK, reason=None, response=as_thinking(row.response or ""), **no_score)
    if row.is_scored and row.grader_version is None:
        is_spoilt = row.score == 0 and is_garbage(row.response or "")
        return row.with_(grader_version=1, failure=row.failure or ("garbage" if is_spoilt else None))
    return row


def migrated_run(model: str, rows: list[Row], header: dict[str, Any], path: Path | None = None) -> Run:
    """`header` is the file's entry `run`, which a file that was filtered by hand may have lost."""
    if "spec" in header:
        info = RunInfo.model_validate({name: value for name, value in header.items() if name != "sizing"})
        return Run(model, rows, info, path)
    info = RunInfo(
        **{name: header[name] for name in _CARRIED_OVER if name in header},
        design=_design(header, rows),
        spec=_spec(header, rows, path),
        server=_server(header),
        spent=_spent(header, rows),
        notices=_notices(header),
    )
    rows = [row.with_(must_be_resent=True) if _was_ended_too_soon(row, info) else row for row in rows]
    return Run(model, rows, info, path)


def _was_ended_too_soon(row: Row, info: RunInfo) -> bool:
    """Release 0.1 did not confirm a refusal. Up to 0.2, a cut reply was dropped if wrong, and not asked again."""
    if row.status == "cut_off":
        return (info.plugin_version or "0.1") < "0.3"
    return row.state is State.TOO_LONG and row.max_tokens is None


def _design(header: dict[str, Any], rows: list[Row]) -> DesignName:
    if any(row.condition for row in rows):
        return "audit"
    return header.get("settings", {}).get("search", "grid")


def _spec(header: dict[str, Any], rows: list[Row], path: Path | None) -> Spec:
    identity, grading = header.get("identity", {}), header.get("grading", {})
    fields = _spec_in_rows(rows) if "subset_list" not in identity else _spec_in_identity(header, rows)
    fields |= {name: identity[name] for name in _SAME_IN_THE_SPEC.split() if name in identity}
    fields["simulated"] = header.get("simulated", False)
    if "generation_config" in identity:
        fields["generation_config"] = masked(identity["generation_config"], "***")  # Credentials were in the clear.
    if "tokenizer" in identity:
        name = (header.get("tokenizer") or identity["tokenizer"]).removesuffix(", calibrated to the server")
        fields["tokenizer"] = Content(sha256=identity["tokenizer"], name=name)
    if identity.get("audit"):
        fields["unique_prompts"] = True
    if grading:
        graders = grading.get("by") or []
        fields |= {"scorer": grading["scorer"], "graded_by": [graders] if isinstance(graders, str) else graders}
        fields["answers"] = by_subset(grading.get("answers", {}), fields.get("needles", ()))
    reading = ResolvedSource(first_format=True, other_encodings=_ENCODINGS_OF_0_1)
    if header and header.get("reading_version", 1) == 1:
        reading.literal, reading.ignored_columns = True, _LATER_COLUMNS.split()
    return Spec(**fields, setup=_setup(header, path), sources=ResolvedSources(default=reading))


def _spec_in_identity(header: dict[str, Any], rows: list[Row]) -> dict[str, Any]:
    identity = header["identity"]
    subsets, tasks = identity["subset_list"], identity.get("task", {})
    shared = {row.task for row in rows if row.shared_text is not None}
    fields: dict[str, Any] = {
        "wording": tasks,
        "task": sorted(tasks) or None,
        "audit": identity.get("audit", False),
        "shared_haystack": {task: task in shared for task in tasks},
        "haystack": {
            key: Content(sha256=digest, name=header.get("haystacks", {}).get(key.partition("/")[0], digest))
            for key, digest in identity.get("haystack", {}).items()
        },
    }
    names = ["system_prompt", "prompt_template", "distractors"]
    if "needle" in tasks:
        names += ["needles", "retrieval_question"]
    return fields | {name: by_subset(identity[name], subsets) for name in names if name in identity}


def _spec_in_rows(rows: list[Row]) -> dict[str, Any]:
    """The spec, as far as the rows tell it. Its keys are not a stored spec's, as a row holds the defaults in full."""
    fields: dict[str, Any] = defaultdict(dict)
    for row in rows:
        if row.variant or not row.was_sent:
            continue
        key, recipe = f"{row.subset}/{row.task}", row.recipe or {}
        fields["shared_haystack"][row.task] = row.shared_text is not None
        if row.task == "needle" and row.question:
            fields["needles"][key] = [needle.text for needle in row.needles]
            fields["retrieval_question"][key] = row.question
        if "template" in recipe and row.item is None:
            fields["system_prompt"][key], fields["prompt_template"][key] = recipe.get("system"), recipe["template"]
        if (source := recipe.get("haystack", {})).get("kind") not in (None, "none", "task"):
            digest = source.get("sha256") or f"{source['kind']}-{source.get('version', 1)}"
            fields["haystack"][key] = Content(sha256=digest, name=source.get("location") or source["kind"])
        if row.scorer:
            fields["scorer"] = row.scorer
        if "tokenizer" in recipe:
            fields["tokenizer"] = recipe["tokenizer"]
    return dict(fields)


def _setup(header: dict[str, Any], path: Path | None) -> dict[str, Any]:
    """The run's setup, which was only in the config that EvalScope saved with it."""
    setup: dict[str, Any] = {}
    if path and header:
        with suppress(InputError):
            setup = setup_of(read_config(path.resolve().parent.parent.parent / "configs" / "task_config.yaml"))
    if header.get("address_checksum"):  # The saved address is then masked.
        setup["api_url"] = header["address_checksum"]
    return setup


def _server(header: dict[str, Any]) -> ServerProfile:
    server = ServerProfile.model_validate(header.get("server") or {})
    server.set_window(server.window or header.get("window"), "published")
    server.thinking_tokens = header.get("thinking_tokens", 0)
    server.thinks = bool(server.thinking_tokens)
    server.renamed_fields = header.get("renamed_fields", {})
    # A curve ended in a far point that stood for its slope. One with no seed was the mean of the others.
    curves = header.get("calibration", {})
    server.calibration = {key: list(map(tuple, curve[:-1])) for key, curve in curves.items() if key.count("/") == 2}
    server.sizing = header.get("sizing") or ("calibration" if curves else None)
    if "plugin_version" not in header and header.get("identity") and not header["identity"].get("calibrate"):
        server.sizing = server.sizing or "tokenizer"
    return server


def _spent(header: dict[str, Any], rows: list[Row]) -> Spent:
    probes, try_out = (Usage.model_validate(header.get(name, {})) for name in ("probe_usage", "judge_probe_usage"))
    counted_by_us = sum(row.billed.input_tokens or 0 for row in rows if not row.usage.input_tokens)
    return Spent(
        model=Account(
            reported=Usage.total([probes, *(row.usage for row in rows)]), unreported=Usage(input_tokens=counted_by_us)
        ),
        judge=Account(reported=Usage.total([try_out, *(row.judge.usage for row in rows if row.judge)])),
    )


def _notices(header: dict[str, Any]) -> list[Notice]:
    stored = header["notices"] if "notices" in header else _notices_of_0_1(header)
    return [
        Notice(
            code=notice["code"],
            text=notice["text"],
            subset=notice.get("subset"),
            fallback=notice.get("substitution"),
            lasting=notice["code"] in _LASTING,
            fails_gate=notice["code"] == "weak_judge",  # Release 0.2 went on after a failed try-out.
        )
        for notice in stored
    ]


def _notices_of_0_1(header: dict[str, Any]) -> list[dict[str, Any]]:
    phrases, notices = header.get("substitutions") or [], []
    for text in header.get("notes") or []:
        known = (entry for start, entry in _NOTES_OF_0_1.items() if text.startswith(start))
        code, start = next(known, ("note", None))
        phrase = next((phrase for phrase in phrases if start and phrase.startswith(start)), None)
        notices.append({"code": code, "text": text, "substitution": phrase})
    explained = {notice["substitution"] for notice in notices}
    others = [phrase for phrase in phrases if phrase not in explained]
    return notices + [{"code": "note", "text": f"Fallback: {phrase}.", "substitution": phrase} for phrase in others]
