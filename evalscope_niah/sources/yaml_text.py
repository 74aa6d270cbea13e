"""YAML with its answers kept as text, and the limits on how far a user's data or config may nest and repeat."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import yaml

from evalscope_niah.core.errors import InputError

MOST_LEVELS = 50
TOO_DEEP = f"nested too deeply: the limit is {MOST_LEVELS} levels of lists and mappings"
_TEXT = "tag:yaml.org,2002:str"
_MOST_REPEATED_VALUES, _MOST_REPEATED_CHARACTERS = 250_000, 100_000_000


def is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MOST_LEVELS + 1):
        containers = {id(each): each for each in level if isinstance(each, dict | list | tuple)}.values()
        if not containers:
            return False
        level = [inner for each in containers for inner in (each.values() if isinstance(each, Mapping) else each)]
    return True


class _Size(NamedTuple):
    """The size of a node with its aliases written out."""

    values: int
    characters: int
    levels: int


class _BoundedLoader(yaml.SafeLoader):
    """Refuses YAML that nests or repeats too much. Aliases of aliases let a few lines stand for gigabytes."""

    def __init__(self, text: str, path: Path) -> None:
        super().__init__(text)
        self._path = path
        self._sizes: dict[int, _Size] = {}
        self._level = self._repeated_values = self._repeated_characters = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        event = self.peek_event()
        if self._level > MOST_LEVELS:
            self._refuse(event, TOO_DEEP)
        self._level += 1
        node = super().compose_node(parent, index)
        self._level -= 1
        if not isinstance(event, yaml.AliasEvent):
            self._sizes[id(node)] = self._size_of(node)
            return node
        size = self._sizes.get(id(node))
        if size is None:
            self._refuse(event, "an alias stands inside its own anchor, so it never ends")
        if self._level + size.levels > MOST_LEVELS:
            self._refuse(event, TOO_DEEP)
        self._repeated_values += size.values
        self._repeated_characters += size.characters
        if self._repeated_values > _MOST_REPEATED_VALUES or self._repeated_characters > _MOST_REPEATED_CHARACTERS:
            limit = f"{_MOST_REPEATED_VALUES:,} values and {_MOST_REPEATED_CHARACTERS:,} characters"
            self._refuse(event, f"its aliases repeat too much: the limit is {limit}")
        return node

    def _size_of(self, node: Any) -> _Size:
        if isinstance(node, yaml.ScalarNode):
            return _Size(1, len(node.value), 0)
        children = [each for pair in node.value for each in pair] if isinstance(node, yaml.MappingNode) else node.value
        sizes = [self._sizes[id(child)] for child in children]
        return _Size(
            values=1 + sum(size.values for size in sizes),
            characters=sum(size.characters for size in sizes),
            levels=1 + max((size.levels for size in sizes), default=0),
        )

    def _refuse(self, event: Any, cause: str) -> NoReturn:
        raise InputError(f"{self._path}, line {event.start_mark.line + 1}: {cause}.")


def load_yaml(text: str, path: Path, text_under: Collection[str] | None) -> Any:
    """Values such as 007 and no stay as typed below the keys in `text_under`, or everywhere if that is None."""
    seen: set[tuple[int, bool]] = set()

    def keep_text(node: yaml.Node, is_text: bool) -> None:
        if (id(node), is_text) in seen:
            return
        seen.add((id(node), is_text))
        if isinstance(node, yaml.MappingNode):
            for key, value in node.value:
                keep_text(value, is_text or (isinstance(key.value, str) and key.value in (text_under or ())))
        elif isinstance(node, yaml.SequenceNode):
            for item in node.value:
                keep_text(item, is_text)
        elif is_text and not node.tag.endswith(":null") and not _reads_back(node):
            node.tag = _TEXT

    try:
        loader = _BoundedLoader(text, path)
        root = loader.get_single_node()
        if root is None:
            return None
        keep_text(root, text_under is None)
        return loader.construct_document(root)
    except yaml.YAMLError as error:
        # The error's own text quotes the line, which may hold a key.
        mark = getattr(error, "problem_mark", None)
        line = f", line {mark.line + 1}" if mark else ""
        raise InputError(f"{path}{line}: not valid YAML: {getattr(error, 'problem', 'unreadable')}.") from None


def _reads_back(node: yaml.Node) -> bool:
    try:
        return bool(node.tag == _TEXT or str(yaml.safe_load(node.value)) == node.value)
    except (ValueError, yaml.YAMLError):
        return False
