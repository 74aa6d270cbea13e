"""Which choice a record marks as right: by its text, its letter or its number."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise, product
from string import ascii_lowercase, ascii_uppercase

from evalscope_niah.core.errors import InputError
from evalscope_niah.sources.tables.table import Record, SourceTable
from evalscope_niah.text.normalise import canonical

Choices = Sequence[str]
_AT_A_LINES_START, _WITHIN_A_LINE = r"(?<=\n)[ \t]*", r"(?<![0-9A-Za-z(（.])"
_FIRST_CHOICE = re.compile(r"(?<![0-9A-Za-z(（])(?:(?<=\n)[ \t]+)?([(（\[][Aa][)）\]]\.?|A[).、:：）．]|a\))")
_ANSWER_PROMPT = re.compile(r"(?:answer|答案)\s*[:：]\s*\Z", re.IGNORECASE)


def right_choice_finder(
    table: SourceTable, choices: Sequence[Choices], index_key: str | None, answer_key: str | None, base: int | None
) -> Callable[[Record, Choices], int]:
    """Gives a record's right choice by its position. `choices` are those of every record."""
    marked = (
        (_answer(table, record, answer_key), options)
        for record, options in zip(table.records, choices, strict=True)
        if options and not table.text(record, index_key)
    )
    answers = [(answer, options) for answer, options in marked if answer]
    # `2` may be a choice's text or its number. A file uses one way throughout, so the whole column decides.
    numbered = all(_number(answer) is not None for answer, _ in answers)
    numbered = numbered and (base is not None or not all(_by_text(*answer) is not None for answer in answers))
    lettered = all(_by_letter(*answer) is not None for answer in answers)
    answer_base = base
    if base is None and any(_number(answer) == 0 for answer, _ in answers):
        answer_base = 0

    def right(record: Record, options: Choices) -> int:
        answer = _answer(table, record, answer_key)
        by_text, by_letter = _by_text(answer, options), _by_letter(answer, options)
        if table.text(record, index_key):
            position = _by_number(table, record, index_key, options, base or 0)
            if by_text is not None and options[by_text] != options[position]:
                problem = (
                    f"it points at {options[position]!r}, but the answer is {answer!r}. Check task_args.index_base."
                )
                raise table.fault(record, index_key, problem, InputError)
            return position
        if not answer:
            raise table.fault(record, answer_key or index_key, "the record has choices, but none is marked as right.")
        if numbered:
            if answer_base is None:
                problem = f"{answer!r} may count the choices from 0 or from 1. Set task_args.index_base."
                raise table.fault(record, answer_key, problem, InputError)
            return _by_number(table, record, answer_key, options, answer_base)
        if lettered and by_text is not None and by_text != by_letter:
            problem = f"{answer!r} is one choice's letter and another's text. Give an answer_index column."
            raise table.fault(record, answer_key, problem, InputError)
        if (marked := by_letter if by_text is None else by_text) is None:
            raise table.fault(record, answer_key, f"{answer!r} is no choice's text or letter: {str(options)[:200]}.")
        return marked

    return right


def split_choices(question: str) -> tuple[str, list[str]]:
    """A question without the lettered choices that stand in it, and those. Words after the last one stay with it."""
    firsts = list(_FIRST_CHOICE.finditer(question))
    # Where the choices have a line each, a letter within a line is none, as in "Susan B. Anthony".
    for before, first in product((_AT_A_LINES_START, _WITHIN_A_LINE), reversed(firsts)):
        if not re.compile(before).match(question, first.start()):
            continue
        marks, own = [first], first[1].strip("(（[")[0]
        for letter in ascii_uppercase[1:] if own == "A" else ascii_lowercase[1:]:
            pattern = re.compile(before + re.escape(first[1].replace(own, letter)))
            if not (mark := pattern.search(question, marks[-1].end())):
                break
            marks.append(mark)
        texts = [question[mark.end() : following.start()] for mark, following in pairwise(marks)]
        last, _, rest = question[marks[-1].end() :].strip().partition("\n")
        choices = [" ".join(text.split()).rstrip(",;，；") for text in (*texts, last)]
        if texts and all(choices) and (asked := question[: first.start()].strip()):
            return f"{asked}\n{_ANSWER_PROMPT.sub('', rest).strip()}".strip(), choices
    return question, []


def names_a_choice(answer: str, options: Choices) -> bool:
    return _by_letter(answer, options) is not None or _by_text(answer, options) is not None


def _answer(table: SourceTable, record: Record, key: str | None) -> str:
    answers = table.texts(record, key)
    if len(answers) > 1:
        raise table.fault(record, key, "a multiple-choice record takes one right choice, not several.")
    return answers[0] if answers else ""


def _number(text: str) -> int | None:
    match = re.fullmatch(r"(\d{1,6})(?:[.,]0+)?", text)
    return int(match[1]) if match else None


def _by_number(table: SourceTable, record: Record, key: str | None, options: Choices, base: int) -> int:
    text = table.text(record, key)
    number = _number(text)
    if number is None or not 0 <= number - base < len(options):
        problem = f"{text!r} is not a number from {base} to {len(options) - 1 + base}."
        raise table.fault(record, key, f"{problem} task_args.index_base is the number of the first choice.", InputError)
    return number - base


def _by_text(answer: str, options: Choices) -> int | None:
    answer = " ".join(answer.split())
    same = [index for index, option in enumerate(options) if option.casefold() == answer.casefold()]
    return options.index(answer) if answer in options else next(iter(same), None)


def _by_letter(answer: str, options: Choices) -> int | None:
    match = re.fullmatch(r"[(（\[]?([A-Za-z])(?:[)）\].、．:：]\.?\s*(.*))?", answer, re.DOTALL)
    position = ord(match[1].upper()) - ord("A") if match else len(options)
    if match and position < len(options) and (not match[2] or _is_same(match[2], options[position])):
        return position
    return None


def _is_same(first: str, second: str) -> bool:
    return canonical(first).rstrip(".。,;") == canonical(second).rstrip(".。,;")
