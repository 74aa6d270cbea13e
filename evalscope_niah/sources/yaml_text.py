"""YAML in which users' text stays as typed. By its own rules `0451` is 297, `12:30` is 750 and `NO` is false."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import yaml

from evalscope_niah.core.errors import InputError

_TEXT = "tag:yaml.org,2002:str"


def load_yaml(text: str, path: Path, text_under: Collection[str] | None) -> Any:
    """`text_under` are the keys below which that holds. None: everywhere."""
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
        loader = yaml.SafeLoader(text)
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
