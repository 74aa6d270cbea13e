"""Solves the synthetic tasks from the prompt alone, with none of the package's code."""

import re
from collections import Counter

UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"

# The common knowledge that the latent task asks for: the question's topic, and what gives it away.
KNOWLEDGE = dict(
    pair.split("=")
    for pair in """
    France=Eiffel Peru=Machu Egypt=Sphinx Australia=Sydney Japan=Fuji Russia=Kremlin Greece=Parthenon Cambodia=Angkor
    Brazil=Copacabana Germany=Brandenburg Spain=Sagrada dentist=cavities pilot=jumbo astronaut=orbit lawyer=accused
    firefighter=burning vet=vaccinates instrument=cello chess=checkmate tennis=Wimbledon basketball=dunk bees=hives
    grandparent=daughter twin=identical diabetes=insulin vegetarian=meat December=Christmas Shakespeare=Hamlet
    陕西=兵马俑 西藏=布达拉宫 上海=外滩 北京=天坛 杭州=西湖 厦门=鼓浪屿 甘肃=莫高窟 武汉=黄鹤楼 广西=漓江 济南=趵突泉
    法国=埃菲尔 日本=富士山 埃及=狮身人面 牙医=智齿 飞行员=波音 航天员=空间站 律师=辩护 消防员=火场 兽医=小猫 乐器=二胡
    象棋=马后炮 孙辈=女儿 双胞胎=一模一样 糖尿病=胰岛素 色盲=红和绿 端午=粽子 鲁迅=呐喊 李白=蜀道难
    """.split()  # noqa: SIM905
)


def split(prompt: str) -> tuple[str, str]:
    """The text and the question."""
    match = re.fullmatch(r"(?s).*?\n\n(.*)\n\n(?:Question: |问题：)(.*)\n(?:Answer:|回答：)", prompt)
    assert match, "not the default template"
    return match[1], match[2]


def solve(prompt: str) -> str:
    text, question = split(prompt)
    for cue, solver in _SOLVERS:
        if re.search(cue, question):
            return ", ".join(solver(text, question))
    raise AssertionError(f"no solver for {question!r}")


def candidates(prompt: str) -> list[str]:
    """Everything in the text that is of the answer's kind, in order and with repeats."""
    text, question = split(prompt)
    if re.search("code|口令", question):
        return [code for _, code in _codes(text)]
    if re.search("lead to|出发", question):
        return [value for link in _links(text) for value in link]
    if re.search("variables|变量", question):
        return re.findall(r"[A-Z]{5}", text)
    if re.search("Who|谁", question):
        return [name for cue in KNOWLEDGE.values() for name in _people_with(cue, text)]
    return [line for line in text.split("\n") if line and line != "..."]


def _codes(text: str) -> list[tuple[str, str]]:
    return re.findall(r"codes? for (\S+) is (\S+)\.", text) + re.findall(r"“([^“”]+)”的口令(?:之一)?是 ?(\S+?)。", text)


def _lookup(text: str, question: str) -> list[str]:
    keys = re.findall(r"\w+(?:-\w+)+" if question.isascii() else "“(.+?)”", question.split("如果")[0])
    codes = _codes(text)
    found = [code for asked in keys for key, code in codes if key == asked]
    return found or ["none" if question.isascii() else "无"]


def _links(text: str) -> list[tuple[str, str]]:
    value = r"[0-9a-z-]+|“\w+”"
    return re.findall(rf"({value}) ?(?:points to|指向) ?({value})", text)


def _follow(text: str, question: str) -> list[str]:
    links = dict(_links(text))
    value = next(start for start in links if start in question)
    while value in links:
        value = links[value]
    return [value]


def _run_assignments(text: str, question: str) -> list[str]:
    values: dict[str, str] = {}
    for name, source in re.findall(r"([A-Z]{5}) = ([\w-]+)", text):
        values[name] = values.get(source, source)
    return [name for name, value in values.items() if value in question]


def _people_with(cue: str, text: str) -> list[str]:
    """An insert may land inside another sentence, so a name is known by its shape."""
    name = (
        r"\b[A-Z][a-z]+(?= [a-z])"
        if cue.isascii()
        else "[林陈赵周吴郑孙冯蒋沈韩杨朱秦许何吕施曹严魏陶姜谢邹苏潘范彭袁]\\w\\w"
    )
    before = rf"({name})[a-z ]*(?:Mount )?" if cue.isascii() else rf"({name})[\w，、《》]{{0,20}}?"
    return re.findall(before + cue, text)


def _infer(text: str, question: str) -> list[str]:
    return _people_with(next(cue for topic, cue in KNOWLEDGE.items() if topic in question), text)


def _above(text: str, question: str) -> list[int]:
    bound = int(re.findall(r"\d+", question)[0])
    return [number for number in map(int, text.split()) if number > bound]


def _most_common(text: str, question: str) -> list[str]:
    count = int(re.findall(r"\d+", question)[0])
    ranking = Counter(word for word in text.split() if word.strip(".")).most_common()
    assert ranking[count - 1][1] > ranking[count][1], "the ranking is tied"
    return [word for word, _ in ranking[:count]]


_SOLVERS = [
    ("code|口令", _lookup),
    ("lead to|出发", _follow),
    ("variables|变量", _run_assignments),
    ("Who|谁", _infer),
    ("first number|第一个", lambda text, question: [str(_above(text, question)[0])]),
    ("sum of|之和", lambda text, question: [str(sum(_above(text, question)))]),
    ("most often|最多", _most_common),
]
