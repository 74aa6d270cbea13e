"""Reads a server's JSON, any part of which may be absent or of another type."""

from typing import Any


def dig(value: Any, *path: str | int) -> Any:
    for step in path:
        if isinstance(step, str):
            value = value.get(step) if isinstance(value, dict) else None
        else:
            value = value[step] if isinstance(value, list) and value else None
    return value


def text_at(value: Any, *path: str | int) -> str:
    return found if isinstance(found := dig(value, *path), str) else ""


def count_at(value: Any, *path: str | int) -> int | None:
    return int(found) if isinstance(found := dig(value, *path), int | float) and 0 <= found < 1e12 else None


def list_at(value: Any, *path: str | int) -> list[Any]:
    return found if isinstance(found := dig(value, *path), list) else []
