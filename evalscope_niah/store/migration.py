"""Reads what earlier releases wrote: notices with no codes, and replies that wait for a grade."""

from typing import Any

from evalscope_niah.core.notices import Notice
from evalscope_niah.core.rows import Row, RunInfo

# How release 0.1 began the notes that need a code, and the substitution that each explains.
_RELEASED_NOTES = {
    "Token counts come from the built-in estimate": ("tokenizer_substituted", "token counts are estimated"),
    "Tokens are counted with": ("tokenizer_substituted", "tokens counted with"),
    "The hub corpus is": ("haystack_substituted", "generated haystack"),
    "The judge scorer failed": ("scorer_failed", "rule scores where"),
    "The semantic scorer failed": ("scorer_failed", "rule scores where"),
    "A probe request failed": ("truncation_unchecked", None),
    "The server's token usage does not grow": ("truncation_unchecked", None),
}


def with_todays_status(row: Row) -> Row:
    """Before there was `ungraded`, such a reply was stored as skipped or failed, or had the rule's score."""
    if row.status in ("skipped", "error") and row.response is not None:
        return row.unscored("ungraded", row.reason)
    if row.status == "ok" and row.judge and row.judge.error:
        return row.unscored("ungraded", row.judge.error).with_(rule_score=row.rule_score)
    return row


def read_run_info(stored: dict[str, Any]) -> RunInfo:
    fields = dict(stored)
    notes, phrases = fields.pop("notes", None) or [], list(fields.pop("substitutions", None) or [])
    if "notices" not in fields:
        notices = []
        for text in notes:
            known = (entry for start, entry in _RELEASED_NOTES.items() if text.startswith(start))
            code, start = next(known, ("note", None))
            phrase = next((phrase for phrase in phrases if start and phrase.startswith(start)), None)
            notices.append(Notice(code=code, text=text, substitution=phrase))
        for phrase in phrases:
            if all(notice.substitution != phrase for notice in notices):
                notices.append(Notice(code="note", text=f"Substitution: {phrase}.", substitution=phrase))
        fields["notices"] = notices
    return RunInfo.model_validate(fields)
