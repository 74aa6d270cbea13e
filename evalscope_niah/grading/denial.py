"""Whether a mention is denied by the words beside it, and whether a reply is nothing but a denial."""

import re

_TELLING = (
    r"(?:mention|say|stat|specif|find|found|see|contain|includ|list|giv|provid|appear|refer|inform|think|confirm)\w*"
)
_LINKS = r"an?|the|any|be|it|is|in|at|on|to|\w+(?<!on)ly|\w+ or"
# What the text "does not mention" reaches to the end of the clause, or to an exception.
_CLAUSE = r"(?:(?!\b(?:but|except|than|besides|beyond|aside|apart|only|and|so|however)\b|但|除|只)[^.,;:!?。\n(—])*"
_BEFORE = re.compile(
    rf"(?:(?:\b(?:not|no|never|neither|nor|cannot|unable|rather than|instead of)|n't)(?: (?:{_LINKS}))*"
    rf"(?: {_TELLING}{_CLAUSE})?|不是|并非|而非|不属于|不选|没有?"
    rf"|(?:(?:没有?|未|无法)(?:提[到及供]|找到|给出|说明|确[定认]|出现|包含)|找不到){_CLAUSE})"
    r"[ \"'($€£¥]*\Z",
    re.IGNORECASE,
)
_AFTER = re.compile(
    rf"[\"')]* ?(?:(?:is|are|was|were|does|do) ?"
    rf"(?:(?:not|n't) (?:the |in the |it\b|correct|right|{_TELLING})|wrong|incorrect)"
    r"|\(no\)|(?:选?项)?(?:不对|不正确|错误|是错|不是(?:正确)?答案))",
    re.IGNORECASE,
)
_NO_ANSWER = re.compile(
    rf"\b(?:unknown|unanswerable|n/a|no (?:\w+ )?(?:idea|answer|information|mention))\b|\A\W*(?:none|nothing)\W*\Z"
    rf"|(?:\b(?:not|cannot|unable to)|n't) (?:\w+ly |be )?(?:{_TELLING}|said|know\w*|answer\w*|determin\w*|tell|sure"
    r"|have (?:\w+ ){0,2}(?:access|information|data|details|ability)|access"
    r"|help|assist|available|present|in the (?:\w+ )?(?:text|document|passage|context))"
    r"|不知道|不清楚|未知|找不到|无法\w{0,5}(?:回答|确定|找到|得知|帮)"
    r"|(?:没有?|未)(?:提[到及供]|找到|给出|说|相关|\w{0,4}(?:信息|答案|内容))",
    re.IGNORECASE,
)
_GOES_ON = re.compile(r"\b(?:but|however|though|although|except|only)\b|但|不过|只|[.!?。]\s*\S.{12}", re.IGNORECASE)
_LONGEST_DENIAL = 200


def is_plain_denial(reply: str) -> bool:
    """True of "unknown" and "The text does not say.", but not where an answer may follow."""
    found = _NO_ANSWER.search(reply) if len(reply) <= _LONGEST_DENIAL else None
    return found is not None and found.start() < 60 and not _GOES_ON.search(reply, found.end())


def opens_by_declining(reply: str) -> bool:
    """Whether its first sentence says that it has no answer."""
    return bool(_NO_ANSWER.search(re.split(r"(?<=\w{3})[.!?]\s|[。\n]", reply[:_LONGEST_DENIAL])[0]))


def is_denied(text: str, start: int, end: int) -> bool:
    """True of the 4821 in "it is not 4821" and "I cannot find 4821", but not in "if I am not mistaken it is 4821"."""
    return bool(_BEFORE.search(text[max(0, start - 120) : start]) or _AFTER.match(text, end))
