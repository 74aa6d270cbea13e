"""Blocks as Markdown, for a model card or a pull request."""

import re
from collections.abc import Iterable
from typing import Any

from evalscope_niah.core.models import Table
from evalscope_niah.report.blocks import Block, Command, Line, Quote
from evalscope_niah.report.wording import table_value
from evalscope_niah.text.printable import printable

_MARKUP = re.compile(r"[\\`*\[\]<>|&~!#@$]|:(?=\S)|(?<![^\W_])_|_(?![^\W_])")


def markdown(blocks: Iterable[Block]) -> str:
    return "\n\n".join(filter(None, map(_block, blocks))) + "\n"


def _block(block: Block) -> str:
    match block:
        case Line() if block.text:
            text = f"**{_text(block.text)}**" if block.style == "headline" else _text(block.text)
            text = f"{_code(block.label)}: {text}" if block.label else text
            return f"- {text}" if block.style == "item" else text
        case Command():
            return f"{_text(block.purpose)}:\n\n    {printable(str(block))}"
        case Table():
            rows = [list(map(_text, block.columns)), ["---"] * len(block.columns)]
            for row in block.rows:
                rows.append(list(map(_entry, row)) if len(row) > 1 else [f"**{_text(row[0])}**"])
            lines = (f"| {' | '.join(row + [''] * (len(block.columns) - len(row)))} |" for row in rows)
            return f"{_text(block.title)}\n\n".lstrip() + "\n".join(lines)
    return ""


def _entry(value: Any) -> str:
    return _code(value.text) if isinstance(value, Quote) else _text(table_value(value))


def _text(text: str) -> str:
    """Escapes markup as character references, from which Markdown reads none."""
    return _MARKUP.sub(lambda found: f"&#{ord(found[0])};", " ".join(printable(text).split()))


def _code(text: str) -> str:
    """Text in a code tag, inside which a forge makes no link of an address and notifies nobody."""
    return f"<code>{_text(text)}</code>"
