"""How a case is asked, and how an echo of that is told from an answer."""

import re

from evalscope_niah.core.cell import Language
from evalscope_niah.tasks.cases.records import Case
from evalscope_niah.text.templates import TEMPLATES, WITHOUT_TEXT

HOW_TO_CHOOSE = {
    "english": "Reason step by step, then end with a last line of the form `ANSWER: <letter>`.",
    "chinese": "请逐步推理，并在最后一行按 `ANSWER: <字母>` 的格式给出答案。",
}
_QUESTION = {"english": "Question: ", "chinese": "问题："}
_LONGEST_QUOTATION = 400


def question(case: Case, language: Language) -> str:
    """An instruction travels with the question, so that the user's own template keeps it."""
    return f"{case.instruction}\n{_QUESTION[language]}{case.question}" if case.instruction else case.question


def without_instruction(text: str) -> str:
    return re.split("|".join(f"\n{label}" for label in _QUESTION.values()), text)[-1]


def template(case: Case, language: Language, blind: bool) -> str:
    text = WITHOUT_TEXT[language] if blind else TEMPLATES[language]
    if case.choices:  # The default template ends in "Answer:", which invites an answer with no reasoning.
        text = text.partition("{question}")[0] + "{question}"
    return text.replace(_QUESTION[language], "") if case.instruction else text


def without_echo(reply: str, case: Case) -> str:
    """A copy of the prompt, or of all of a long context, holds the answer without giving it."""
    if reply.lstrip().startswith(tuple(template[:10] for template in TEMPLATES.values())):
        _, asked, answer = reply.rpartition(case.question)
        return answer if asked else ""
    before, copied, after = reply.partition(case.context) if case.context else (reply, "", "")
    if copied and case.question in after:
        return before + after.partition(case.question)[2]
    if len(copied) > max([_LONGEST_QUOTATION, *(4 * len(answer) for answer in case.answers)]):
        return before + after
    return reply
