"""Whether a reply's tokens hold an answer key's words close together, with nothing rival in their place."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from evalscope_niah.scoring import lexicon
from evalscope_niah.scoring.answer_key import AnswerKey, is_colour
from evalscope_niah.scoring.tokens import Token
from evalscope_niah.scoring.words import Word, stem

_REACH = 24
"""How many tokens may come between an answer's words, beyond its own length."""
_CLAUSE_ENDS = frozenset(".,;!?。\n")
_RIVALS = (lexicon.MONTHS, lexicon.WEEKDAYS)


def matches(
    key: AnswerKey, tokens: Sequence[Token], text: str, known: set[str], owners: set[str], strangers: set[str]
) -> bool:
    """`known` are the needle's and the question's tokens. `owners` name this needle, and `strangers` the others."""
    if not key.required:
        return False
    initials = {word.text[0] for word in (*key.required, *key.optional)} | {word.parts[0][0] for word in key.required}
    stems = [stem(t.text) if t.text[:1] in initials or t.text in lexicon.SAME_WORD else t.text for t in tokens]
    places = defaultdict(list)
    for at, token_stem in enumerate(stems):
        places[token_stem].append(at)
    absent = [word for word in key.optional if not any(_places(word, tokens, stems, places))]
    hits = sorted(
        (start, index)
        for index, word in enumerate(key.required)
        for start, end in _places(word, tokens, stems, places)
        if not _has_rival(word, absent, tokens, start, end, text, known)
        and not _is_misattributed(tokens, start, owners, strangers)
    )
    numbers = {index for index, word in enumerate(key.required) if word.kind == "number"}
    span = _REACH + 2 * sum(len(word.parts) for word in key.required)
    window: Counter[int] = Counter()
    oldest = 0
    for position, index in hits:
        window[index] += 1
        while hits[oldest][0] < position - span:
            window -= Counter([hits[oldest][1]])
            oldest += 1
        if len(window) >= key.needed and numbers <= window.keys():
            return True
    return False


def _places(
    word: Word, tokens: Sequence[Token], stems: list[str], places: dict[str, list[int]]
) -> Iterator[tuple[int, int]]:
    parts = word.parts
    if word.kind == "han" and len(parts) > 2 and parts[0] in lexicon.LIGHT_VERB_CHARACTERS:
        parts = parts[1:]
    elif word.kind == "han" and (is_colour(word) or len(parts) > 2) and parts[-1] in "色市省县镇村茶":
        parts = parts[:-1]
    for at in places.get(parts[0], ()):
        if tuple(stems[at : at + len(parts)]) == parts:
            yield at, at + len(parts)
    if word.kind == "word":  # "flower pot" for "flowerpot"
        for at in range(len(tokens) - 1):
            head = tokens[at].text
            if (
                head
                and head != word.text
                and word.text.startswith(head)
                and tokens[at + 1].text
                and stem(head + tokens[at + 1].text) == parts[0]
            ):
                yield at, at + 2


def _has_rival(
    word: Word, absent: list[Word], tokens: Sequence[Token], start: int, end: int, text: str, known: set[str]
) -> bool:
    """Whether the reply swaps a word beside this one: another unit, colour, first name or year."""
    near = [token for token in tokens[max(start - 3, 0) : end + 2] if token.text not in known]
    after = [token.text for token in tokens[end : end + 3]]
    if word.kind == "number" and after[:1] == ["or"] and tokens[end + 1 : end + 2] and tokens[end + 1].kind == "number":
        return after[1] not in known
    for dropped in absent:
        if dropped.text in lexicon.UNITS and word.kind == "number":
            unit = next((lexicon.UNITS[u] for n in (3, 2, 1) if (u := "".join(after[:n])) in lexicon.UNITS), None)
            if unit and unit != lexicon.UNITS[dropped.text]:
                return True
        elif is_colour(dropped):
            if any(token.text in lexicon.COLOURS for token in near):
                return True
        elif dropped.kind == "number" and dropped.text != "1":
            if any(token.kind == "number" for token in near):
                return True
        elif dropped.capital and word.capital and dropped.text not in lexicon.TITLES and start:
            before = tokens[start - 1]
            plain = lexicon.TITLES | lexicon.FUNCTION_WORDS | lexicon.PREPOSITIONS | known | {dropped.text[0]}
            if before.kind == "word" and text[before.start].isupper() and before.text not in plain:
                return True
    return False


def _is_misattributed(tokens: Sequence[Token], at: int, owners: set[str], strangers: set[str]) -> bool:
    """Whether the clause gives this answer to another needle's subject."""
    if not strangers:
        return False
    clause = set()
    for side in (reversed(tokens[max(at - _REACH, 0) : at]), tokens[at : at + _REACH]):
        for token in side:
            if token.text in _CLAUSE_ENDS:
                break
            clause.add(token.text)
    return bool(clause & strangers) and not clause & owners
