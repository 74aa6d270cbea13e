"""Takes the answer from a reply: its `Answer:` line if it has one, else the whole reply. Every task reads this way."""

import re
from typing import NamedTuple

from evalscope_niah.core.rows import ReadBy
from evalscope_niah.grading.thinking import without_thinking
from evalscope_niah.text.normalise import without_markup

SENTENCE = re.compile(r".+?(?:[.!?](?=\s)|[。\n]|\Z)", re.DOTALL)
_NOUN = r"(?:(?:the\ |my\ )?(?:final\ |correct\ )?answers?|(?:最终|正确)?答案)"
_OTHER_NOUNS = r"(?:label|output|回答|答|标签|输出)"
_NOT_REJECTED = r"(?<!incorrect\ )(?<!wrong\ )(?<!other\ )(?<!错误)"
_MARKER = re.compile(
    rf"""(?<![a-z"]){_NOT_REJECTED}{_NOUN}[\]】]?\ ?(?:is|are|[是为])?\ ?[:=]|"{_NOUN}"\ ?:
      |【{_NOUN}】|<answer>
      |^(?:[^\w\n]|\d){{0,12}}(?:{_OTHER_NOUNS}"?\ ?:|{_NOUN}\ *$)
      |(?:\b(?:so|thus|therefore|but|hence),?\ the|\b(?:final|correct))\ answer\ is\b
      |(?:所以|因此|但|最终|正确),?\ ?答案[是为]
    """,
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_PLACEHOLDER = re.compile(r"<(?:[a-z ]{3,}|[\u4e00-\u9fff]{1,4})>|</\w+>")
_LIST_ITEM = re.compile(r"\s*(?:[-•|\"]|\d+[.)、])")
_BARE = re.compile(r"\s*(?:or )?[\w.-]+,?\s*", re.ASCII)
_POINTS_ELSEWHERE = re.compile(
    r"\W*(?:(?:\w+ly |[Aa]s |[Ss]ee )*(?:above|stated|mentioned|given|found|based|in the text)\b[a-z .]*"
    r"|[如见]上\w{0,2}。?)"
)
_ASIDE = re.compile(
    r'\((?!or\b|maybe|perhaps|possibly|或)(?=[^)]*[^\W\d]{2})|\b(?:because|since)\b|因为|由于|, ?"\w+" ?:'
)
# A base model answers, and then goes on with the prompt's pattern.
_NEXT_QUESTION = re.compile(
    r"(?:^|(?<=[.\d] )|(?<=。))\W{0,8}(?:(?:Question|Q|User|Human|Input|问题|问|用户|输入) ?\d{0,2}:"
    r"|Read the text below|请阅读下面的文本).*",
    re.MULTILINE,
)
_ANNOUNCES_WORK = re.compile(
    r"\W*(?:(?:ok(?:ay)?|alright|well|so|sure|hmm+|now)\W+)*"
    r"(?:let(?:'s| me| us)|(?:i|we)(?:'ll| will| need| must| should| have to| am going| can start)|i'm going"
    r"|first\b|step \d|to (?:answer|find|determine|solve|work)|the (?:user|question) (?:asks|is asking|wants))"
    r"|\W*(?:好的\W*)?(?:让我|我们?(?:先|来|需要|要)|首先|第一步|为了回答|要回答)",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"[^\W\d][\"')]?[.!?](?!\w)|\d[.!?]\s+\S|[。！？]|[^\s:,]\n")


class Reading(NamedTuple):
    whole: str
    """The reply in plain form, without its thinking, an echo of the question, or questions that it made up."""
    lines: list[str]
    """What follows each `Answer:`. The last one counts."""
    sections: list[str]
    """Each of `lines` with all that stands below it, where an answer of several parts may go on."""
    moved_on: bool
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
    sections = [_PLACEHOLDER.sub("", rest).lstrip(" :\n") for rest in marked]
    sections = [section for section in sections if _is_an_answer(_first_line(section))]
    return Reading(whole.strip(), list(map(_first_line, sections)), sections, own != text)


def _is_an_answer(line: str) -> bool:
    return bool(re.search(r"\w", line)) and not _POINTS_ELSEWHERE.fullmatch(line)


def opens_with_working(text: str) -> bool:
    """Whether it begins as "Let me look through the text" does, and so has its answer further on."""
    return bool(_ANNOUNCES_WORK.match(text))


def has_a_whole_statement(text: str) -> bool:
    return bool(_SENTENCE_END.search(text))


def before_aside(line: str) -> str:
    """An answer line up to a reason, a remark in brackets or the next field of its JSON."""
    return _ASIDE.split(line, 1)[0]


def _before_further_questions(text: str, asked: str) -> str:
    """The reply up to a question that it made up. Restating our question before it answers does not end it."""
    start = 0
    for further in _NEXT_QUESTION.finditer(text):
        said = text[start : further.start()].strip()
        restates = asked.strip()[:60].casefold() in further[0].casefold()
        has_spoken = re.search(r"\w", said) and not said.endswith(":")
        if has_spoken and (not restates or " " not in said or _MARKER.search(said)):
            return text[: further.start()]
        start = further.end()
    return text


def _first_line(section: str) -> str:
    """The section's first line with any list that it opens, so that listing every candidate is no answer."""
    first, *below = section.split("\n")
    kept, in_a_list = [first], bool(_LIST_ITEM.match(first))
    for line in below:
        is_open = kept[-1].rstrip().endswith((":", ",", "[", "{"))
        if not (is_open or _BARE.fullmatch(line) or (in_a_list and _LIST_ITEM.match(line))):
            break
        if line.strip():
            kept.append(line)
        in_a_list |= is_open
    return "\n".join(kept)
