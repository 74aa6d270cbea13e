"""The wording around the haystack."""

import re
from string import Formatter

from evalscope_niah.core.cell import Language

SYSTEM_PROMPTS: dict[Language, str] = {
    "english": "You answer questions about the text that you are given. Be brief and direct.",
    "chinese": "你根据给出的文本回答问题，回答要简短、直接。",
}
# Small models echo a template that ends in tags or instructions, and answer one that ends in "Answer:".
TEMPLATES: dict[Language, str] = {
    "english": "Read the text below, then answer the question.\n\n{context}\n\nQuestion: {question}\nAnswer:",
    "chinese": "请阅读下面的文本，然后回答问题。\n\n{context}\n\n问题：{question}\n回答：",
}
WITHOUT_TEXT: dict[Language, str] = {
    "english": "No text comes with this question. Give your best answer.\n\n{context}Question: {question}",
    "chinese": "这个问题没有附带文本，请给出你认为最可能的答案。\n\n{context}问题：{question}",
}
BEFORE_A_LATER_TURN: dict[Language, tuple[str, str]] = {
    "english": ("My question follows in the next message.", "I have read the text. What is your question?"),
    "chinese": ("我的问题在下一条消息里。", "我已经读完了，请提问。"),
}


def frame(template: str, question: str) -> tuple[str, str]:
    """The text before and after `{context}`. The question is never read as a template."""
    sides = [""]
    for literal, field in _parts(template):
        sides[-1] += literal + (question if field == "question" else "")
        if field == "context":
            sides.append("")
    before, after = sides
    return before, after


def escaped(text: str) -> str:
    """The text as a part of a template, in which its braces name no field."""
    return text.replace("{", "{{").replace("}", "}}")


def fields(template: str) -> list[str]:
    return [field for _, field in _parts(template) if field]


def _parts(template: str) -> list[tuple[str, str | None]]:
    """The literal texts and fields of a template. Braces are plain text unless it is a valid format string."""
    try:
        parts = [(literal, field) for literal, field, _, _ in Formatter().parse(template)]
        if {field for _, field in parts} <= {"context", "question", None}:
            return parts
    except ValueError:
        pass
    pieces = re.split(r"\{(context|question)\}", template)
    return list(zip(pieces[::2], [*pieces[1::2], None], strict=True))
