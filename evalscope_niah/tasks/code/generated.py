"""Seeded Python functions, whose numbers and names cannot be guessed from their first lines."""

from itertools import product

from evalscope_niah.core.cell import Language
from evalscope_niah.core.randomness import Rng
from evalscope_niah.text.grammar import phrases

_VERBS = {
    "estimate": "估算", "adjust": "调整", "compute": "计算", "scale": "换算",
    "total": "汇总", "limit": "限制", "correct": "校正", "forecast": "预测",
}  # fmt: skip
_OWNERS = {
    "batch": "批次", "route": "线路", "sensor": "传感器", "invoice": "发票", "pump": "水泵", "shift": "班次",
    "parcel": "包裹", "battery": "电池", "server": "服务器", "harvest": "收成", "cable": "电缆", "depot": "仓库",
}  # fmt: skip
_QUANTITIES = {
    "cost": "成本", "delay": "延迟", "load": "负载", "margin": "余量",
    "drift": "偏差", "score": "得分", "quota": "配额", "loss": "损耗",
}  # fmt: skip
_INPUTS = phrases("values | samples | readings | amounts | weights | prices")
_VARIABLES = phrases("base | offset | factor | ceiling | floor | bonus | step | spread | bias | rate | reserve | slack")
_STATEMENTS = (
    "{new} = {old} * {small} + {large}",
    "{new} = max({old}, {large}) - {small}",
    "{new} = ({old} + {large}) // {small}",
    "{new} = round({old} / {small}.{large}, 2)",
    "{new} = {old} + len({items}) % {large}",
    "{new} = {old} - {small} if {old} > {large} else {small}",
)


NAMES = ["_".join(words) for words in product(_VERBS, _OWNERS, _QUANTITIES)]


def function(name: str, language: Language, rng: Rng) -> str:
    verb, owner, quantity = name.split("_")
    purpose = {
        "english": f"{verb.title()} the {quantity} of one {owner}.",
        "chinese": f"{_VERBS[verb]}{_OWNERS[owner]}的{_QUANTITIES[quantity]}。",
    }
    items, names = rng.choice(_INPUTS), rng.sample(_VARIABLES, rng.between(4, 6))
    body = [f'"""{purpose[language]}"""', f"{names[0]} = sum({items}[:{rng.between(2, 99)}])"]
    for index, new in enumerate(names[1:]):
        numbers = {"small": rng.between(2, 97), "large": rng.between(100, 9999)}
        body.append(rng.choice(_STATEMENTS).format(new=new, old=names[index], items=items, **numbers))
    body.append(f"return {names[-1]} + {rng.choice(names[:-1])}")
    return "\n    ".join([f"def {name}({items}):", *body])


def path_of(name: str) -> str:
    verb, owner, quantity = name.split("_")
    return f"{owner}/{quantity}/{verb}.py"
