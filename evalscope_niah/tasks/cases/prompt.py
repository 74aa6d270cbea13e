"""How a case is asked, and how an echo of that is told from an answer."""

import re

from evalscope_niah.core.cell import Language
from evalscope_niah.grading.own_answer import TEMPLATE_OPENING
from evalscope_niah.tasks.cases.records import Case
from evalscope_niah.text.templates import TEMPLATES

HOW_TO_CHOOSE = {
    "english": "Reason step by step, then end with a last line of the form `ANSWER: <letter>`.",
    "chinese": "请逐步推理，并在最后一行按 `ANSWER: <字母>` 的格式给出答案。",
}
_QUESTION = {"english": "Question: ", "chinese": "问题："}
_NO_CONTEXT = {
    "english": "No text comes with this question. Give your best answer.\n\n{context}Question: {question}",
    "chinese": "这个问题没有附带文本，请给出你认为最可能的答案。\n\n{context}问题：{question}",
}
_LONGEST_QUOTATION = 400


def question(case: Case, language: Language) -> str:
    """An instruction travels with the question, so that the user's own template keeps it."""
    return f"{case.instruction}\n{_QUESTION[language]}{case.question}" if case.instruction else case.question


def template(case: Case, language: Language, blind: bool) -> str:
    text = _NO_CONTEXT[language] if blind else TEMPLATES[language]
    if case.choices:  # The default template ends in "Answer:", which invites an answer with no reasoning.
        text = text.partition("{question}")[0] + "{question}"
    return text.replace(_QUESTION[language], "") if case.instruction else text


def without_echo(reply: str, case: Case) -> str:
    """A copy of the prompt, or of all of a long context, holds the answer without giving it."""
    if re.match(rf"\W*(?:{TEMPLATE_OPENING})", reply):
        _, asked, answer = reply.rpartition(case.question)
        return answer if asked else ""
    before, copied, after = reply.partition(case.context) if case.context else (reply, "", "")
    if copied and case.question in after:
        return before + after.partition(case.question)[2]
    if len(copied) > max([_LONGEST_QUOTATION, *(4 * len(answer) for answer in case.answers)]):
        return before + after
    return reply
