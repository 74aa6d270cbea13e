"""Reads which label a reply gives."""

import re
from collections.abc import Iterable

from evalscope_niah.grading.announcements import announcements, conclusion
from evalscope_niah.grading.tokens import normalise

_NOUNS = "label|answer|category|class|intent|output|标签|类别|答案|分类"
_REASONS = re.compile(r"[.;]\s|[(。]| because | since |因为")
_BOLD = re.compile(r"\*\*([^*\n]+)\*\*")
_DENIAL = re.compile(
    r"(?:\bnot|n't|\bthan|instead of|不是|不属于|而非|并非|不|非)(?: an?| the)?[ \"'(]*$", re.IGNORECASE
)
_LATIN = "A-Za-z0-9\u0370-\u052f"


def label_key(label: str) -> str:
    """`Card arrival` and `card_arrival` are one label, while `A+` and `A-` are two."""
    text = re.sub(r"(?<=\w)-(?=[^\W\d])|[\s_]+", " ", _clean(label).casefold()).strip()
    return text.strip(" ?!.。\"'") or text or label.strip()


def _clean(text: str) -> str:
    return re.sub(r"[*`]|(?<!\w)_{1,3}|_{1,3}(?!\w)", "", normalise(text).replace("\\_", "_"))


class LabelReader:
    def __init__(self, labels: Iterable[str]) -> None:
        self._labels = {label_key(label): label for label in labels}
        # The longest comes first, so that a label never matches inside a longer one.
        keys = sorted(self._labels, key=len, reverse=True)
        self._pattern = re.compile("|".join(map(_pattern, keys)), re.IGNORECASE)

    def read(self, reply: str) -> str | None:
        """The one label that the reply settles on. A list of several is none."""
        if whole := self._labels.get(label_key(reply)):
            return whole
        text = _clean(reply).strip()
        lines = text.split("\n")
        for rest in announcements(text, _NOUNS).firm:
            if found := self._mentions(_REASONS.split(rest.partition("\n")[0])[0]):
                return found[0] if len(found) == 1 else None
        bare = [
            label
            for line in lines
            if (label := self._labels.get(label_key(line.lstrip("-• "))) or self._labels.get(label_key(line)))
        ]
        if bare:
            return bare[0] if len(set(bare)) == 1 else None
        found = self._mentions(text)
        if len(found) > 1:
            # Of several, the one that stands out: in bold, in the conclusion, or as a verdict before its reasons.
            parts = " , ".join(_BOLD.findall(reply)), _REASONS.split(text)[0], conclusion(text)
            bold, opening, concluded = (self._mentions(_clean(part)) for part in parts)
            is_verdict = label_key(parts[1]) in self._labels
            ranked = (opening,) if is_verdict else (bold, concluded, opening)
            found = next((labels for labels in ranked if len(labels) == 1), [])
        return found[0] if len(found) == 1 else None

    def _mentions(self, text: str) -> list[str]:
        found = (
            self._labels.get(label_key(match[0]))
            for match in self._pattern.finditer(text)
            if not _DENIAL.search(text[max(0, match.start() - 20) : match.start()])
        )
        return [label for label in dict.fromkeys(found) if label]


def _pattern(key: str) -> str:
    body = r"[\s_-]".join(map(re.escape, key.split(" ")))
    if len(key) == 1 and key.isascii():  # The label A is not the article.
        body = f"(?-i:{re.escape(key.upper())})"
    opening = rf"(?<![{_LATIN}_-])(?<!\d\.)" if re.match(f"[{_LATIN}]", key) else ""
    closing = rf"(?![{_LATIN}_+]|-[{_LATIN}]|\.\d)" if re.match(f"[{_LATIN}]", key[-1]) else ""
    return opening + body + closing
