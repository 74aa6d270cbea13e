"""The limit on how deeply a user's data or config may nest, so that no later step runs out of stack."""

from collections.abc import Mapping
from typing import Any

MOST_LEVELS = 50
TOO_DEEP = f"nested too deeply: the limit is {MOST_LEVELS} levels of lists and mappings"


def is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MOST_LEVELS + 1):
        containers = {id(each): each for each in level if isinstance(each, dict | list | tuple)}.values()
        if not containers:
            return False
        level = [inner for each in containers for inner in (each.values() if isinstance(each, Mapping) else each)]
    return True
