"""What a question asks for."""

import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from evalscope_niah.grading import lexicon
from evalscope_niah.grading.tokens import normalise
from evalscope_niah.grading.words import Word, split_words

_WHICH = r"\b(?:what|which) "
_OPENS = r"(?:^|[,:] |and |(?:me|us|say|state) )"
_KINDS = {
    "year": rf"{_WHICH}year|哪一?年",
    "time": rf"{_WHICH}time|几点",
    "colour": rf"{_WHICH}(?:is the |was the )?colou?r|^what (?:is|was) .* colou?r\W*$|颜色",
    "amount": r"\bhow (?:many|much|soon|long|old|far|tall|high|heavy|deep|wide|fast|big|large)"
    rf"|{_WHICH}(?:temperature|age|price|speed|percentage)|多[少久长大高远重深]|几(?!点)",
    "when": rf"{_OPENS}when\b(?!.*, wh)|{_WHICH}(?:date|day|month)|什么时[候间]|何时|哪一?天",
    "who": rf"(?:{_OPENS}|to |by |with )whom?\b|{_WHICH}(?:person|character)|谁|哪一?位",
    "place": rf"{_WHICH}(?:city|town|country|village|state|island|region)|哪一?[个座](?:城市|国家)",
    "where": rf"{_OPENS}where\b|哪[里儿]|何处|什么地方|在哪\W*$",
    "why": rf"\bwhy\b|\breason\b|{_OPENS}how (?:do|does|did|can|should|is|was|to)\b|为什么|为何|原因|如何|怎[么样]",
}
# These refine "what", so they apply only where none of the above does.
_WHAT_KINDS = {
    "activity": r"\bto do\b|\b(?:should|can|does|did|do|will) .{1,40} do\b|\bway to\b|activity"
    r"|的事情?是|[做干]的事|[做干]什么|活动是|方式",
    "amount": r"\b(?:revenue|profit|price|cost|budget|salary|fee|population|total|dose|dosage)\b(?! (?:of|for) wh)"
    r"(?: (?:of|for|in|at|last|this|now|today)\b|\W*$)",
    "name": r"\bname\b|\bcalled\b|名字|叫什么",
    "code": r"\b(?:code|password|passcode|passphrase|pin|number|id)s?\b|密码|口令|编号|号码|代号|暗号|数字",
}
_TWO_QUESTIONS = re.compile(r"^what (?:is|was|did|are)\b.* and (?:wh|how)|and what (?:is|was|did|are)\b")
_ASKING = re.compile("(?:what|which|who|whom|many|much|什么|哪.?|多少|几.?|谁)$")
_GRAMMAR = lexicon.FUNCTION_WORDS | lexicon.COPULAS | lexicon.PREPOSITIONS | lexicon.CLAUSE_OPENERS


@dataclass(frozen=True)
class Question:
    kinds: tuple[str, ...]
    text: str
    is_negative: bool
    stems: frozenset[tuple[str, ...]]
    prepositions: frozenset[str]
    focus: tuple[tuple[str, ...], ...]
    """The words after "which" or "how many"."""
    first: tuple[str, ...]
    """The word that would follow the answer, were the question turned into a statement."""
    last: tuple[str, ...]
    """The word that would precede it."""

    def has(self, word: Word) -> bool:
        # jieba may cut the same characters differently in the question.
        return word.parts in self.stems or (word.kind == "han" and len(word.text) > 1 and word.text in self.text)


@lru_cache(maxsize=1024)
def read_question(question: str) -> Question:
    text = normalise(question).strip().lower()
    sentences = re.split(r"(?<=[?!。\n])|(?<=\w{3}\.) ", re.sub(r"\b(?:mrs|prof|capt)\.", "", text))
    asking = [sentence.strip() for sentence in sentences if sentence.endswith("?")] or [text]
    words = split_words(asking[0])
    content = [w for w in words if w.kind != "mark" and w.text not in _GRAMMAR and not _ASKING.match(w.text)]
    gap = next((word for word in words if _ASKING.match(word.text)), None)
    before = [word.parts for word in content if not gap or gap.kind != "han" or word.start < gap.start]
    after = [word.parts for word in content if gap and word.start > gap.start]
    inverted = re.search(r"\b(?:do|does|did|is the|was the|are the)\b", asking[0])
    return Question(
        kinds=_kinds(asking),
        text=text,
        is_negative=any(word.text in lexicon.NEGATORS for word in words),
        stems=frozenset(word.parts for word in split_words(text)),
        prepositions=frozenset(word.text for word in words) & lexicon.PREPOSITIONS,
        focus=tuple(right.parts for left, right in pairwise(words) if _ASKING.match(left.text) and right in content),
        first=after[0] if after and not inverted else (),
        last=before[-1] if before else (),
    )


def _kinds(asking: list[str]) -> tuple[str, ...]:
    kinds = [kind for kind, pattern in _KINDS.items() if any(re.search(pattern, part) for part in asking)]
    if not kinds or _TWO_QUESTIONS.search(asking[0]):
        kinds.append(next((kind for kind, pattern in _WHAT_KINDS.items() if re.search(pattern, asking[0])), "what"))
    return tuple(kinds)
