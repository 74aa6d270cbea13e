"""Association: a fact answers the question through one step of common knowledge, and shares no word with it."""

from collections.abc import Sequence
from typing import NamedTuple

from pydantic import Field

from evalscope_niah.core.cell import Cell, Language
from evalscope_niah.core.randomness import Rng
from evalscope_niah.grading.values import AnswerPattern, one_of
from evalscope_niah.tasks.base import Problem, TaskArgs
from evalscope_niah.tasks.synthetic.base import DrawnTogether, scattered
from evalscope_niah.text.grammar import phrases

_FACT = {"english": "{} {}", "chinese": "{}{}"}
_QUESTION = {
    "english": "{} Infer it from the text, and give that person's name.",
    "chinese": "{}请根据文中内容推断，写出这个人的姓名。",
}


class Pair(NamedTuple):
    fact: str
    """It follows a name."""
    question: str
    topic: str
    """The word of the question that a reply would repeat."""


def _pairs(table: str) -> list[Pair]:
    """A line is `fact | question`, with the topic in square brackets."""
    pairs = []
    for line in table.strip().splitlines():
        fact, question = phrases(line)
        topic = question[question.index("[") + 1 : question.index("]")]
        pairs.append(Pair(fact, question.replace("[", "").replace("]", ""), topic))
    return pairs


# No fact answers the question of another.
PAIRS: dict[Language, list[Pair]] = {
    "english": _pairs(
        """
        once climbed to the top of the Eiffel Tower. | Who has been to [France]?
        spent a whole day wandering around Machu Picchu. | Who has been to [Peru]?
        rode a camel past the Sphinx last winter. | Who has been to [Egypt]?
        saw a ballet at the Sydney Opera House. | Who has been to [Australia]?
        watched the sunrise from the summit of Mount Fuji. | Who has been to [Japan]?
        got lost on a guided tour of the Kremlin. | Who has been to [Russia]?
        ate lunch in the shade of the Parthenon. | Who has been to [Greece]?
        cycled around Angkor Wat on a rented bike. | Who has been to [Cambodia]?
        got badly sunburnt on Copacabana beach. | Who has been to [Brazil]?
        posed for a photograph under the Brandenburg Gate. | Who has been to [Germany]?
        queued for hours to get into the Sagrada Familia. | Who has been to [Spain]?
        fills cavities and pulls wisdom teeth all week. | Who works as a [dentist]?
        lands a jumbo jet full of passengers twice a day. | Who works as a [pilot]?
        spent six months in orbit aboard a space station. | Who is an [astronaut]?
        earns a living defending the accused in court. | Who works as a [lawyer]?
        is paid to rush into burning buildings with a hose. | Who works as a [firefighter]?
        vaccinates kittens and operates on sick hamsters. | Who works as a [vet]?
        practises the cello for an hour every evening. | Who plays a musical [instrument]?
        won yesterday by giving up a rook to force checkmate. | Who plays [chess]?
        served three aces in a row at Wimbledon. | Who plays [tennis]?
        finished the final quarter with a slam dunk. | Who plays [basketball]?
        collects honey from the hives behind the house. | Who keeps [bees]?
        has a daughter who just gave birth to a boy. | Who is a [grandparent]?
        arrived in the world ten minutes before an identical sibling. | Who is a [twin]?
        injects insulin before every meal. | Who has [diabetes]?
        has not touched meat or fish for twenty years. | Who is a [vegetarian]?
        celebrates every birthday on Christmas Day. | Who was born in [December]?
        knows Hamlet and Macbeth almost by heart. | Who is familiar with [Shakespeare]?
        """
    ),
    "chinese": _pairs(
        """
        去年在兵马俑的展厅里逛了一整天。 | 谁到过[陕西]？
        曾经一口气爬上布达拉宫的台阶。 | 谁到过[西藏]？
        在外滩看了一晚上的夜景。 | 谁到过[上海]？
        在天坛的回音壁前拍了不少照片。 | 谁到过[北京]？
        沿着西湖的苏堤骑了一下午车。 | 谁到过[杭州]？
        在鼓浪屿的小巷里迷了路。 | 谁到过[厦门]？
        排了很久的队才走进莫高窟。 | 谁到过[甘肃]？
        登上黄鹤楼时正赶上一场大雨。 | 谁到过[武汉]？
        坐着竹筏在漓江上漂了半天。 | 谁到过[广西]？
        在趵突泉边喝了一壶茶。 | 谁到过[济南]？
        曾经登上埃菲尔铁塔的顶层。 | 谁到过[法国]？
        在富士山顶冻得直打哆嗦。 | 谁到过[日本]？
        骑着骆驼从狮身人面像前经过。 | 谁到过[埃及]？
        每天上班都在给人补龋洞、拔智齿。 | 谁是[牙医]？
        每周都要驾驶波音客机起降好几趟。 | 谁是[飞行员]？
        在空间站里连续工作了半年。 | 谁是[航天员]？
        靠出庭替被告辩护为生。 | 谁是[律师]？
        一听到警铃就扛起水枪冲向火场。 | 谁是[消防员]？
        每天上班都在给小猫小狗打针、做手术。 | 谁是[兽医]？
        每天晚饭后都要拉一个钟头的二胡。 | 谁会演奏[乐器]？
        昨天用一招马后炮将死了对手。 | 谁会下[象棋]？
        的女儿上个月生了个胖小子。 | 谁已经有了[孙辈]？
        只比长得一模一样的弟弟早出生十分钟。 | 谁是[双胞胎]？
        每顿饭前都得注射胰岛素。 | 谁患有[糖尿病]？
        天生就分不清红和绿。 | 谁是[色盲]？
        出生那天，全村正在赛龙舟、包粽子。 | 谁的生日在[端午]节？
        把《呐喊》和《彷徨》翻来覆去看了好几遍。 | 谁读过[鲁迅]的作品？
        能把《将进酒》和《蜀道难》倒背如流。 | 谁熟悉[李白]的诗？
        """
    ),
}

NAMES: dict[Language, list[str]] = {
    "english": phrases(
        """Anika|Bartek|Celeste|Darius|Elodie|Farid|Greta|Hamish|Imogen|Jonas|Keziah|Leander|Marisol|Nadia|Osric|Priya
        Quentin|Rosalind|Soren|Tamsin|Ulrich|Vesna|Wendell|Ximena|Yusuf|Zelda|Corwin|Delphine|Evander|Fenella"""
    ),
    "chinese": phrases(
        """林晓棠|陈思远|赵婉清|周启航|吴静宜|郑浩然|孙雨桐|冯子墨|蒋文博|沈若兰|韩志鹏|杨可欣|朱明轩|秦海燕|许嘉树
        何佩珊|吕振宇|施梦琪|曹立新|严慧敏|魏俊杰|陶心怡|姜永康|谢丽华|邹景行|苏映雪|潘国栋|范舒雅|彭书豪|袁秋萍"""
    ),
}


class LatentArgs(TaskArgs):
    decoys: int = Field(5, ge=0, le=25, description="Other named people, each with a fact of their own.")


class LatentTask(DrawnTogether):
    """Name the person whom a question is about, through one step of common knowledge."""

    name = "latent"
    skill = "association"
    Args = LatentArgs
    args: LatentArgs
    most_shared = min(min(len(PAIRS[language]), len(NAMES[language])) for language in PAIRS)

    def make_shared(self, cells: Sequence[Cell], rng: Rng) -> Sequence[Problem]:
        language, people = cells[0].subset, max(len(cells), self.args.decoys + 1)
        pairs, names = rng.sample(PAIRS[language], people), rng.sample(NAMES[language], people)
        facts = [_FACT[language].format(name, pair.fact) for name, pair in zip(names, pairs, strict=True)]
        decoys, any_name = scattered(facts[len(cells) :], rng), one_of(NAMES[language])
        return [
            Problem(
                question=_QUESTION[language].format(pair.question),
                needles=[facts[number]],
                expected=[names[number]],
                decoys=() if number else decoys,
                chance=1 / people if people > 1 else 0.0,
                private=AnswerPattern(
                    any_name, topic=one_of([pair.topic]), decoy_topic=one_of(p.topic for p in pairs if p is not pair)
                ),
            )
            for number, pair in enumerate(pairs[: len(cells)])
        ]
