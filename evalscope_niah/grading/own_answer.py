"""Cuts off the further questions that a base model makes up, and answers, once it has answered ours."""

import re

QUESTION_FIELDS = "Question|Q|User|Human|问题|问|用户"
_ANSWERED = re.compile(
    r"(?:^|\n)\W*(?:(?:final )?answer|label|output|回答|答案?|标签|输出)\W{0,2}[:：]\W*\w", re.IGNORECASE
)
_LEADS_IN = re.compile(
    r"\A\W*(?:sure|okay|certainly|of course|let me|let's|i'll|i will|i need|we need|to answer|step 1"
    r"|好的|让我|我们?[来先需])"
    r"|(?:[:：]\W*|^#.*|^\W*(?:context|text|passage|given|文本|原文|已知)\W{0,2}[:：].*)\Z",
    re.IGNORECASE | re.MULTILINE,
)
_BARE = re.compile(r"\S{1,40}(?: \S+){0,2}")
TEMPLATE_OPENING = "Read the text below, then answer|请阅读下面的文本"


def own_answer(reply: str, question: str, fields: str = QUESTION_FIELDS) -> str:
    """The reply up to where it goes on with the template. One that first restates the question has not yet answered."""
    asked, start = _letters(question), 0
    for field in re.finditer(_next_question(fields), reply):
        line = _letters(field["line"])
        restates = bool(line) and (line in asked or asked in line)
        said = reply[start : field.start()].strip()
        if _ANSWERED.search(said) or (
            _letters(said) and not _LEADS_IN.search(said) and (not restates or _BARE.fullmatch(said))
        ):
            return reply[: field.start()].rstrip()
        start = field.end()
    return reply


def _next_question(fields: str) -> str:
    opening = r"(?m:^)[^\w\n]{0,8}|(?<=[.\d] )|(?<=。)"
    field = rf"(?:{fields}|{fields.upper()})(?: ?\d{{1,2}})?\*{{0,2}} ?[:：]"
    return rf"(?:{opening})(?:{field}|{TEMPLATE_OPENING})[\s*]*(?P<line>[^\n?？]*)"


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.casefold())
