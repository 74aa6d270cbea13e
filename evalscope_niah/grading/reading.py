"""Takes the answer from a reply: its `Answer:` line if it has one, else the whole reply. Every task reads this way."""

import re
from typing import NamedTuple

from evalscope_niah.core.rows import ReadBy
from evalscope_niah.grading.thinking import without_thinking
from evalscope_niah.text.normalise import without_markup

_NOUN = r"(?:(?:the\ |my\ )?(?:final\ |correct\ )?answers?|(?:最终|正确)?答案)"
_OTHER_NOUNS = r"(?:label|output|回答|答|标签|输出)"
_MARKER = re.compile(
    rf"""(?<![a-z"]){_NOUN}[\]】]?\ ?(?:is|are|[是为])?\ ?[:=]|"{_NOUN}"\ ?:
      |【{_NOUN}】|<answer>
      |^[\W\d]*(?:{_OTHER_NOUNS}"?\ ?:|{_NOUN}\ *$)
      |(?:\b(?:so|thus|therefore|but|hence),?\ the|\b(?:final|correct))\ answer\ is\b
      |(?:所以|因此|但|最终|正确),?\ ?答案[是为]
    """,
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_PLACEHOLDER = re.compile(r"<(?:[a-z ]{3,}|[\u4e00-\u9fff]{1,4})>|</\w+>")
_LIST_ITEM = re.compile(r"\s*(?:[-•|\"]|\d+[.)、]|\S+(?<!ote): ?\S+\s*$|\S+\s*$)")
# A base model answers, and then goes on with the prompt's pattern.
_NEXT_QUESTION = re.compile(
    r"(?:^|(?<=[.\d] )|(?<=。))\W{0,8}(?:(?:Question|Q|User|Human|Input|问题|问|用户|输入) ?\d{0,2}:"
    r"|Read the text below|请阅读下面的文本).*",
    re.MULTILINE,
)


class Reading(NamedTuple):
    whole: str
    """The reply in plain form, without its thinking, an echo of the question, or questions that it made up."""
    lines: list[str]
    """What follows each `Answer:`. The last one counts."""
    goes_on: bool
    """Whether it went on to another question, so that more tokens would not change its answer."""

    @property
    def read_by(self) -> ReadBy:
        return "answer_line" if self.lines else "whole_reply"


def read(reply: str, question: str) -> Reading:
    text, asked = without_markup(without_thinking(reply)[0].replace("\\boxed", " Answer: ")), without_markup(question)
    own = _before_further_questions(text, asked)
    whole = own
    for sentence in re.findall(r"[^.?。\n]{5,}[.?。]", asked):
        whole = re.sub(re.escape(sentence.strip()), "\n", whole, flags=re.IGNORECASE)
    _, *marked = _MARKER.split(whole)
    lines = [line for rest in marked if re.search(r"\w", line := _line_and_its_list(_PLACEHOLDER.sub("", rest)))]
    return Reading(whole.strip(), lines, own != text)


def _before_further_questions(text: str, asked: str) -> str:
    """A reply may also restate our question first. It has then said nothing yet, or only announced its answer."""
    start = 0
    for further in _NEXT_QUESTION.finditer(text):
        said = text[start : further.start()].strip()
        restates = asked.strip()[:60].casefold() in further[0].casefold()
        if (
            re.search(r"\w", said)
            and not said.endswith(":")
            and (not restates or " " not in said or _MARKER.search(said))
        ):
            return text[: further.start()]
        start = further.end()
    return text


def _line_and_its_list(text: str) -> str:
    """An answer of several parts may go on below the marker's line."""
    first, *below = text.lstrip(" :\n").split("\n")
    kept, is_open = [first], text.lstrip(" :").startswith("\n")
    for line in below:
        if line.strip() and not (_LIST_ITEM.match(line) or is_open or kept[-1].rstrip().endswith((":", ",", "["))):
            break
        kept += [line] if line.strip() else []
        is_open = is_open and bool(line.strip())
    return "\n".join(kept)
