"""A comparison as a short comment for a pull request."""

import re
from collections.abc import Iterable, Sequence

from evalscope_niah.report import wording
from evalscope_niah.report.comparison.view import View, flip_place, replies_line
from evalscope_niah.report.decision import headline
from evalscope_niah.text.printable import printable

MOST_FLIPS, MOST_CHARACTERS = 5, 120
_MARKUP = re.compile(r"[\\`*\[\]<>|&~!#@$]|:(?=\S)|(?<![^\W_])_|_(?![^\W_])")


def markdown(view: View) -> str:
    blocks = [
        f"{_code(label)} against {_code(view.labels[0])}. **{_text(headline(pair))}**"
        for _, label, pair in view.candidates
    ]
    rows = [
        [
            _code(label),
            _text(subset),
            *map(wording.table_value, (part.baseline, part.candidate, wording.span(part, "+"))),
            " to ".join(f"{effective.tokens or 0:,}" for effective in part.effective_length.values()),
        ]
        for _, label, pair in view.candidates
        for subset, part in pair.subsets.items()
    ]
    blocks.append(_table(["run", "subset", "baseline", "score", "difference, 95% interval", "effective length"], rows))
    for index, label, pair in view.candidates:
        lines = view.notes(index)
        if pair.replies:
            lines = [replies_line(pair) or "", *lines]
        if lines:
            blocks.append(f"{_code(label)}: {_text(' '.join(lines))}")
        flips = [flip for part in pair.subsets.values() for flip in part.flipped]
        shown = [
            [
                _text(f"{flip.subset}, {flip_place(flip)}"),
                str(flip.candidate_row),
                f"{_text(wording.table_value(flip.baseline))} {_code(flip.baseline_response or '')}",
                f"{_text(wording.table_value(flip.candidate))} {_code(flip.candidate_response or '')}",
            ]
            for flip in flips[:MOST_FLIPS]
        ]
        if flips:
            blocks.append(_table([f"flipped: {len(shown)} of {len(flips):,}", "row", "baseline", _code(label)], shown))
    return "\n\n".join(blocks)


def _table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (columns, ["---"] * len(columns), *rows))


def _text(text: str) -> str:
    """Markdown reads no markup from a character reference."""
    return _MARKUP.sub(lambda found: f"&#{ord(found[0])};", " ".join(printable(text).split()))


def _code(text: str) -> str:
    """Inside this tag, a forge makes no link of an address and notifies nobody."""
    return f"<code>{_text(wording.clipped(text, MOST_CHARACTERS))}</code>"
