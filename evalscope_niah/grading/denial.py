"""What a reply asserts: its tokens without the echoed question and without what it denies."""

import re
from collections.abc import Collection, Sequence

from evalscope_niah.grading import lexicon
from evalscope_niah.grading.tokens import Token

# The patterns run over tokens that are joined by single spaces.
_NEGATION = re.compile(
    r""" (?<!\ why)(?<!\ while)(?<!though)(?<!whether\ or)
         \ (?:not|no|never|neither|nor|nothing|cannot|unable|unclear|rather\ than|instead\ of|whether(?!\ or)
             |不\ (?:是|能|会|要|在|叫|含|包|知|清|确|应|该|存|涉|等|对|喜)|没|并\ 非|而\ 非|无\ (?:法|从|关)|未(?!\ 来)
             |是\ 否|找\ 不\ 到)(?=\ )
         (?!\ (?:only|just|doubt|better|beats?|miss|forget|surprisingly|wonder|go\ wrong|other|more|less|later|fewer
                |错|别\ 的|有\ 比|(?:有\ )?什\ 么\ 比)\ )""",
    re.VERBOSE,
)
_SCOPE_END = re.compile(
    r""" \ (?:[.,;:!?。\n(—-]|but|except|besides|beyond|apart|aside|than|however|although|though|because|only|since|why
             |and\ (?:it|the|i|is|says|states)|而\ 是|但|除\ 了|只|不\ 过)(?=\ )""",
    re.VERBOSE,
)
_LIST_GOES_ON = re.compile(r"(?: ,(?: [^ .,;:!?\n]+){1,3}?){0,6}(?: ,)? n?or(?= )")
_DISOWNED = re.compile(
    r" (?:(?:is|are|was|were) (?:not|never|(?=wrong|incorrect))|(?:do|does|did) not(?= appear| occur)"
    r"|(?:并 )?不 (?:是|(?=对|正 确))|并 非|是(?= 错))((?: [^ .,;:!?。\n]+){0,5})"
)
_VERDICTS = re.compile(r"mention|state|correct|answer|wrong|right|appear|occur|listed|答 案|正 确|错|^ 对")
_ABOUT_THE_TEXT = re.compile(r"(?: \S+){0,2} (?:mention|say|state|specif|find|information|提 [到及]|找 到)")
_INVITES_DENIAL = re.compile(
    r"exclu|forbid|prohibit|avoid|ban(?:ned)?$|allerg|missing|lack|without|except|[不没未禁忌缺敏]"
)
_CLAUSE_START = re.compile(r".* (?:[.,;:!?。\n(—-]|but|which|that|而|但)(?= )", re.DOTALL)


YES_OR_NO = dict.fromkeys(["yes", "true", "是", "是的", "对"], True) | dict.fromkeys(
    ["no", "false", "否", "不是", "不"], False
)
_YES_OR_NO = re.compile(
    r"(?:^|[.,:\n。] |is |是 )(yes|true|no|false|是 的|是|对|否|不 是|不)(?: 的)?"
    r"(?: [.,;:!。\n(—-]|$| (?=(?:it|they|he|she) ))"
)


def is_negative(tokens: Sequence[Token]) -> bool:
    return any(token.text in lexicon.NEGATORS for token in tokens)


def invites_denial(question: Sequence[Token]) -> bool:
    """Whether a right reply may be a denial, as "It does not cover floods" is to "What is excluded?"."""
    return is_negative(question) or any(_INVITES_DENIAL.match(token.text) for token in question)


def yes_or_no(tokens: Sequence[Token]) -> bool | None:
    """The reply's first yes or no that stands by itself, unlike that of "no mention"."""
    verdict = _YES_OR_NO.search(" ".join(token.text for token in tokens if token.text != '"'))
    return YES_OR_NO[verdict[1].replace(" ", "")] if verdict else None


def asserted(
    tokens: Sequence[Token], question: Sequence[Token] = (), asked: Collection[str] = (), keep_denied: bool = False
) -> list[Token]:
    """The tokens, with those that are not asserted made blank. `asked` holds the question's content words.

    With `keep_denied`, only a denial that the text says something is dropped.
    """
    text = " " + " ".join(token.text for token in tokens) + " "
    spans = _echoes(text, question)
    if keep_denied:
        spans += [span for span in _negated(text) if _ABOUT_THE_TEXT.match(text, span[0])]
    else:
        spans += _negated(text) + _disowned(text, asked)
    if not spans:
        return list(tokens)
    dropped = bytearray(len(text))
    for start, end in spans:
        dropped[start:end] = b"\1" * (end - start)
    kept, position = [], 1
    for token in tokens:
        kept.append(token._replace(text="", kind="mark") if dropped[position] else token)
        position += len(token.text) + 1
    return kept


def _echoes(text: str, question: Sequence[Token]) -> list[tuple[int, int]]:
    echo = " ".join(token.text for token in question).strip(" ?.。\n")
    if len(question) < 3 or echo not in text:
        return []
    return [match.span() for match in re.finditer(f" {re.escape(echo)}(?= )", text)]


def _negated(text: str) -> list[tuple[int, int]]:
    spans, position = [], 0
    while negation := _NEGATION.search(text, position):
        end = _SCOPE_END.search(text, negation.end())
        if end and end.start() > negation.end() and (rest := _LIST_GOES_ON.match(text, end.start())):
            end = _SCOPE_END.search(text, rest.end())
        position = end.start() if end else len(text)
        spans.append((negation.end(), position))
    return spans


def _disowned(text: str, asked: Collection[str]) -> list[tuple[int, int]]:
    """The subjects of "7421 is not the code" and "figs are not mentioned"."""
    spans = []
    for match in _DISOWNED.finditer(text):
        if (
            text.startswith("not .", match.end(1) - 3)
            or _VERDICTS.search(match[1])
            or any(word in asked for word in match[1].split())
        ):
            reach = max(match.start() - 120, 0)
            clause = _CLAUSE_START.match(text, reach, match.start() + 1)
            spans.append((clause.end() if clause else reach, match.start()))
    return spans
