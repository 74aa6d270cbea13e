"""How demonstrations and the query are written."""

import re
from collections.abc import Sequence

from evalscope_niah.core.cell import Language
from evalscope_niah.tasks.many_shot.data import Example

_FIELDS = {
    ("english", False): ("Input: ", "Label: "),
    ("english", True): ("Input: ", "Output: "),
    ("chinese", False): ("输入：", "标签："),
    ("chinese", True): ("输入：", "输出："),
}
_INSTRUCTIONS = {
    ("english", False): "Label the last input as the examples do.",
    ("english", True): "Give the output for the last input as the examples do.",
    ("chinese", False): "请仿照示例，给出最后一条输入的标签。",
    ("chinese", True): "请仿照示例，给出最后一条输入的输出。",
}
# Without a question at the end, small chat models go on with the list and name no label.
_REQUESTS = {
    ("english", False): "Which of the labels above fits this input? Reply with the label alone.",
    ("english", True): "What is the output for this input? Reply with the output alone.",
    ("chinese", False): "上面哪个标签适合这条输入？只回答标签。",
    ("chinese", True): "这条输入的输出是什么？只回答输出。",
}
_LABELS = {"english": "\nThe labels are: ", "chinese": "\n可选的标签有："}


def template(language: Language, free_form: bool, instruction: str | None, labels: Sequence[str]) -> str:
    opening = instruction or _INSTRUCTIONS[language, free_form]
    if labels:
        opening += _LABELS[language] + ", ".join(labels)
    query = demonstration(language, free_form, Example("{question}\n" + _REQUESTS[language, free_form], "")).rstrip()
    return opening.replace("{", "{{").replace("}", "}}") + "{context}" + query


def demonstration(language: Language, free_form: bool, example: Example) -> str:
    """The blank line leads, since tokenizers count one at the end of a text differently."""
    asked, answered = _FIELDS[language, free_form]
    return f"\n\n{asked}{example.input}\n{answered}{example.label}"


def without_echo(reply: str, query: str) -> str:
    """The query may hold a label's name."""
    return re.sub(rf"(?:Input|输入)\W{{1,5}}{re.escape(query)}", "", reply, count=1)
