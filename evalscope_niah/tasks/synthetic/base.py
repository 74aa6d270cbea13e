"""What the synthetic tasks share: their grading, their keys and values, and the depths of their decoys."""

from collections.abc import Callable, Iterable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from itertools import permutations
from typing import Any, Literal

from pydantic import create_model

from evalscope_niah.core.cell import Cell, Language
from evalscope_niah.core.randomness import Rng
from evalscope_niah.grading.grade import Grade
from evalscope_niah.grading.reading import read
from evalscope_niah.grading.values import grade_values, whole
from evalscope_niah.tasks.base import Decoy, Problem, Task, TaskArgs
from evalscope_niah.text.grammar import phrases

ValueType = Literal["number", "word", "uuid"]

# Loose enough that a miscopied value is read as a wrong answer, not as no answer.
_NUMBER = whole(r"\d{5,}(?:\.0+)?")
_UUID = whole(r"[0-9a-f]{6,10}(?:-[0-9a-f]{2,16}){3,5}|[0-9a-f]{32}")
_JOINT = {"english": "-", "chinese": ""}
_QUALITIES = {
    "english": phrases(
        """amber|azure|black|blue|bronze|brown|coral|crimson|golden|green|indigo|ivory|olive|pink|purple|scarlet
        silver|violet|white|yellow|ancient|arctic|autumn|bright|clever|cosmic|curious|dusty|eastern|fancy|frozen|gentle
        giant|graceful|hidden|humble|jolly|little|lonely|lucky|magic|marble|mighty|misty|noble|northern|painted|polar
        proud|rapid|royal|rustic|shiny|silent|sleepy|spotted|striped|sturdy|swift|tiny|tropical|velvet|western|wild"""
    ),
    "chinese": phrases(
        """金色|银色|红色|蓝色|绿色|白色|黑色|紫色|灰色|黄色|橙色|青色|棕色|粉色|琥珀|翡翠
        水晶|玛瑙|珊瑚|珍珠|青铜|白玉|琉璃|黄金|东方|西域|南国|北极|高原|海岛|沙漠|草原
        森林|雪山|江南|塞外|春日|夏夜|秋风|冬雪|清晨|午夜|月光|星空|彩虹|闪电|云端|烟雨
        神秘|幸运|快乐|安静|古老|小巧|巨型|迷你|魔法|梦幻|皇家|传奇|条纹|斑点|七彩|勇敢"""
    ),
}
_ANIMALS = {
    "english": phrases(
        """badger|beaver|bison|camel|cheetah|cobra|condor|coyote|dolphin|eagle|falcon|ferret|gazelle|gecko|giraffe|heron
        hornet|iguana|jackal|jaguar|koala|lemur|leopard|lizard|llama|lobster|lynx|magpie|marmot|moose|ostrich|otter
        panda|panther|parrot|pelican|penguin|puffin|rabbit|raven|salmon|tiger|toucan|turtle|walrus|weasel|whale|zebra"""
    ),
    "chinese": phrases(
        """猎鹰|海豚|骆驼|熊猫|老虎|狮子|斑马|羚羊|孔雀|鹦鹉|企鹅|天鹅|喜鹊|鸵鸟|仙鹤|杜鹃
        水獭|河马|犀牛|大象|袋鼠|考拉|狐狸|刺猬|兔子|猎豹|野狼|棕熊|牦牛|驯鹿|鲸鱼|鲨鱼
        鲤鱼|章鱼|龙虾|螃蟹|乌龟|蜥蜴|壁虎|鳄鱼|青蛙|蝴蝶|蜻蜓|蟋蟀|螳螂|蜗牛|蝙蝠|猩猩"""
    ),
}
_OBJECTS = {
    "english": phrases(
        """anvil|balloon|banner|barrel|bicycle|bottle|bracelet|bugle|cabinet|canoe|carpet|castle|chariot|cradle|crown
        cushion|dagger|drum|engine|feather|flute|goblet|hammock|harp|helmet|jacket|kite|locket|magnet|mask|medal|mitten
        napkin|pebble|pillow|prism|puppet|rocket|sandal|shield|sledge|spoon|statue|teapot|thimble|trumpet|violin|wallet"""
    ),
    "chinese": phrases(
        """灯笼|风筝|茶壶|花篮|屏风|折扇|算盘|毛笔|印章|棋盘|琵琶|笛子|铃铛|腰鼓|号角|吉他
        城堡|宝塔|帆船|马车|火箭|气球|雪橇|摇篮|王冠|手镯|项链|戒指|头盔|盾牌|弓箭|面具
        枕头|斗篷|披肩|草鞋|书包|钱袋|酒杯|汤勺|闹钟|台灯|沙发|衣柜|陀螺|积木|木偶|奖牌"""
    ),
}


class SyntheticTask(Task):
    """`Problem.private` is the answer's `AnswerPattern`.

    No question says how to answer, as such a sentence costs small models right answers (benchmarks/wording.py).
    """

    version = 3
    has_base = True

    def grade(self, problem: Problem, reply: str) -> Grade:
        grade = grade_values(read(reply, problem.question), problem.private, problem.expected)
        return replace(grade, found=[*grade.found] * (len(problem.needles) // len(grade.found)))


class DrawnTogether(SyntheticTask):
    """A task that defines only `make_shared`. A cell with a haystack of its own is a group of one."""

    shares_haystack = True

    def make(self, cell: Cell, rng: Rng) -> Problem:
        return self.make_shared([cell], rng)[0]


def with_defaults(base: type[TaskArgs], **defaults: object) -> type[TaskArgs]:
    """The same arguments, limits and descriptions, with other defaults."""
    fields: dict[str, Any] = {}
    for name, default in defaults.items():
        field = copy(base.model_fields[name])
        field.default = default
        fields[name] = (field.annotation, field)
    return create_model(base.__name__, __base__=base, **fields)


def spread(count: int, rng: Rng) -> list[float]:
    """Ascending depths over the whole haystack, one in each of `count` equal stretches."""
    return [round((index + rng.random()) * 100 / count, 2) for index in range(count)]


def scattered(texts: Sequence[str], rng: Rng) -> list[Decoy]:
    """Decoys all over the haystack, in the given order."""
    return [Decoy(text, depth) for text, depth in zip(texts, spread(len(texts), rng), strict=True)]


@dataclass(frozen=True)
class Compounds:
    """Two-part words. No part starts or ends another, so a word that is cut short is no other word."""

    firsts: Sequence[str]
    seconds: Sequence[str]
    joint: str

    def draw(self, rng: Rng) -> str:
        return rng.choice(self.firsts) + self.joint + rng.choice(self.seconds)

    def all(self) -> list[str]:
        return [first + self.joint + second for first in self.firsts for second in self.seconds]

    def look_alike(self, word: str, rng: Rng) -> str:
        """Keeps one of the two parts."""
        first = next(part for part in self.firsts if word.startswith(part))
        if rng.below(2):
            return first + self.joint + rng.choice(self.seconds)
        return rng.choice(self.firsts) + word[len(first) :]

    @property
    def pattern(self) -> str:
        return rf"(?<![a-z])(?:{'|'.join(self.firsts)})[ 的-]?(?:{'|'.join(self.seconds)})(?![a-z])"


def key_words(language: Language) -> Compounds:
    return Compounds(_QUALITIES[language], _ANIMALS[language], _JOINT[language])


def _value_words(language: Language) -> Compounds:
    return Compounds(_QUALITIES[language], _OBJECTS[language], _JOINT[language])


def list_words(language: Language, long: bool = False) -> Compounds:
    """`long` words have two qualities."""
    firsts = [*map(_JOINT[language].join, permutations(_QUALITIES[language], 2))] if long else _QUALITIES[language]
    return Compounds(firsts, [*_ANIMALS[language], *_OBJECTS[language]], _JOINT[language])


def draw_value(kind: ValueType, language: Language, rng: Rng) -> str:
    if kind == "number":
        return str(rng.between(1_000_000, 9_999_999))
    return rng.uuid() if kind == "uuid" else _value_words(language).draw(rng)


def value_pattern(kind: ValueType, language: Language) -> str:
    return {"number": _NUMBER, "uuid": _UUID, "word": _value_words(language).pattern}[kind]


def distinct(draw: Callable[[], str], count: int, taken: Iterable[str] = ()) -> list[str]:
    seen, drawn = set(taken), list[str]()
    while len(drawn) < count:
        if (value := draw()) not in seen:
            seen.add(value)
            drawn.append(value)
    return drawn
