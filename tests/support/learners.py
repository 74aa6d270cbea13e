"""Simulated models for `many_shot`, which see only the prompt."""

import re
import zlib

_EXAMPLE = re.compile(r"\n\n(?:Input: |输入：)(.*?)\n(?:Label:|Output:|标签：|输出：) ?([^\n]*)", re.DOTALL)


def read_prompt(prompt):
    """The demonstrations as (input, label), and the query."""
    *shown, (query, _) = _EXAMPLE.findall(prompt)
    return shown, query.rpartition("\n")[0]


def nearest_neighbour(prompt):
    """Copies the label of the demonstration that shares the largest part of its words with the query."""
    shown, query = read_prompt(prompt)
    wanted = _words(query)
    return max(shown, key=lambda example: len((own := _words(example[0])) & wanted) / len(own | wanted))[1]


def ignores_examples(truth):
    """Knows two queries in three by heart, whatever it is shown."""

    def answer(prompt):
        _, query = read_prompt(prompt)
        return truth[query] if zlib.crc32(query.encode()) % 3 else "unknown"

    return answer


def _words(text):
    return set(re.findall(r"[a-z0-9]+|\w", text.lower()))
