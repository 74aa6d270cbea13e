"""Aggregation: the words that a list holds most often. The answer is the same wherever the list is cut."""

from bisect import bisect
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

from pydantic import Field

from evalscope_niah.core.cell import Cell, Language
from evalscope_niah.core.randomness import Rng
from evalscope_niah.grading.values import AnswerPattern, whole
from evalscope_niah.tasks.base import Problem, TaskArgs
from evalscope_niah.tasks.synthetic.base import SyntheticTask, distinct, list_words, spread

_QUESTION = {
    "english": "Which {} words appear most often in the list?",
    "chinese": "列表中出现次数最多的 {} 个词是哪些？",
}
_MADE_UP = {"english": "The words in the list are made up. ", "chinese": "这些词都是编造的。"}
_SKIP_DOTS = {"english": " Ignore the lines of dots.", "chinese": "省略号不算在内。"}
_THE_MOST = whole("most|top") + "|最多|最高|最常|最频繁"
# Roughly; it sets how thinly words are spread and the chance score, never the answer.
_TOKENS_PER_LINE, _TOKENS_PER_LONG_LINE = 5, 7

_SYLLABLES = {
    "english": [consonant + vowel for consonant in "bdfgklmnprtvz" for vowel in "aiou"],
    "chinese": list("卡洛米塔莎鲁尼娅佩索瓦迪莫菲伦兹帕蒂库玛吉诺萨维奥布雷托琳戈"),
}
_SYLLABLES_PER_WORD = 3
_DOTS = "..."


class _WordCountTask(SyntheticTask):
    skill = "global"
    uses_depth = False
    has_base = False  # The haystack is the list that it counts in.


class CommonWordsArgs(TaskArgs):
    count: int = Field(5, ge=2, le=20, description="Common words.")
    repeats: int = Field(30, ge=2, le=1000, description="About how often each common word appears.")
    ratio: int = Field(10, ge=2, le=50, description="How many times more often than any other word.")


class CommonWordsTask(_WordCountTask):
    """Name the words that are repeated most in a list."""

    name = "common_words"
    Args = CommonWordsArgs
    args: CommonWordsArgs

    def make(self, cell: Cell, rng: Rng) -> Problem:
        args, words, lines = self.args, list_words(cell.subset), cell.context_length // _TOKENS_PER_LINE
        # A list that would use up the two-part words, and so repeat them more often, takes three-part ones.
        long = lines // args.repeats * args.ratio > len(words.firsts) * len(words.seconds)
        if long:
            words, lines = list_words(cell.subset, long), cell.context_length // _TOKENS_PER_LONG_LINE
        common = distinct(lambda: words.draw(rng), args.count)
        available = len(words.firsts) * len(words.seconds) - args.count
        rare = min(max(lines // args.repeats - args.count, 3 * args.count), available // args.ratio)
        # Twice as needles: ahead of every other word even in the shortest list.
        needles = common * 2
        return Problem(
            question=_QUESTION[cell.subset].format(args.count),
            needles=needles,
            expected=common,
            depths=spread(len(needles), rng),
            filler={"seed": rng.below(2**32), "common": common, "rare_per_round": rare, "ratio": args.ratio}
            | ({"long": True} if long else {}),
            layout="lines",
            chance=args.count / (args.count + min(lines, rare * args.ratio)),
            private=AnswerPattern(words.pattern, args.count, _THE_MOST),
        )

    def filler(self, language: Language, spec: dict[str, Any]) -> Iterator[str]:
        """Every round holds each common word once. Each rare word comes once in `ratio` rounds."""
        rng, common, size = Rng("common_words", spec["seed"]), spec["common"], spec["rare_per_round"]
        words = list_words(language, spec.get("long", False)).all()
        rare = rng.sample([word for word in words if word not in common], size * spec["ratio"])
        while True:
            rare = rng.shuffled(rare)
            for start in range(0, len(rare), size):
                yield from (f"{word}\n" for word in rng.shuffled([*common, *rare[start : start + size]]))


class FrequentWordsArgs(TaskArgs):
    count: int = Field(3, ge=2, le=10, description="Words that are asked for.")
    alpha: float = Field(1.5, ge=1, le=3, description="The Zipf exponent. Lower is harder: the counts are closer.")
    vocabulary: int = Field(500, ge=30, le=5000, description="Made-up words to draw from.")
    dots: bool = Field(False, description="The first rank goes to lines of dots, which do not count.")


class FrequentWordsTask(_WordCountTask):
    """Name the 3 most frequent of made-up words that follow a Zipf law."""

    name = "frequent_words"
    Args = FrequentWordsArgs
    args: FrequentWordsArgs

    def make(self, cell: Cell, rng: Rng) -> Problem:
        args, language, seed = self.args, cell.subset, rng.below(2**32)
        top = _made_up_words(language, seed, args.count)
        seen = min(args.vocabulary, (cell.context_length / _TOKENS_PER_LINE) ** (1 / args.alpha))
        word = f"(?:{'|'.join(_SYLLABLES[language])}){{{_SYLLABLES_PER_WORD}}}"
        question = _MADE_UP[language] + _QUESTION[language].format(args.count)
        return Problem(
            question=question + (_SKIP_DOTS[language] if args.dots else ""),
            needles=top,
            expected=top,
            depths=spread(len(top), rng),
            filler={"seed": seed, **args.model_dump()},
            layout="lines",
            chance=round(args.count / max(seen, args.count), 4),
            private=AnswerPattern(whole(word) if language == "english" else word, args.count, _THE_MOST),
        )

    def filler(self, language: Language, spec: dict[str, Any]) -> Iterator[str]:
        rng = Rng("frequent_words", spec["seed"])
        words = _made_up_words(language, spec["seed"], spec["vocabulary"])
        top, ranked = words[: spec["count"]], ([_DOTS] if spec["dots"] else []) + words
        # Whole weights, so that the last digit of a power cannot differ between platforms.
        bounds = list(accumulate(round(1e9 / rank ** spec["alpha"]) for rank in range(1, len(ranked) + 1)))
        counts: Counter[str] = Counter()
        while True:
            word = ranked[bisect(bounds, rng.below(bounds[-1]))]
            if word != _DOTS and word not in top:
                # Luck must not let another word catch up with the top ones.
                weakest = min(top, key=counts.__getitem__)
                word = word if counts[word] < counts[weakest] * 0.8 else weakest
            counts[word] += 1
            yield f"{word}\n"


def _made_up_words(language: Language, seed: int, count: int) -> list[str]:
    """Made-up words in the order of their rank. They are equally long, so one that is cut short is no other."""
    rng = Rng("made_up_words", seed)
    return distinct(lambda: "".join(rng.sample(_SYLLABLES[language], _SYLLABLES_PER_WORD)), count)
