"""Rows for a comparison, in a third of the memory: what they have in common is held once."""

from typing import Any

from evalscope_niah.core.rows import Needle, Row, Usage

_OF_THE_WHOLE_PROMPT = ("start", "end", "inserts", "question")
_ALL_FIELDS = set(Row.model_fields)


class Abridger:
    def __init__(self) -> None:
        self._recipe: dict[str, Any] = {}
        self._needles: dict[str, Needle] = {}
        self._usages: dict[tuple[Any, ...], Usage] = {}

    def __call__(self, record: dict[str, Any]) -> Row:
        needles = record.get("needles")
        if isinstance(needles, list) and all(isinstance(needle, dict) for needle in needles):
            record["needles"] = [self._needle(str(needle.get("text", ""))) for needle in needles]
        row = Row.model_validate(record)
        fields = row.__dict__
        if row.recipe:
            recipe = {name: value for name, value in row.recipe.items() if name not in _OF_THE_WHOLE_PROMPT}
            self._recipe = fields["recipe"] = self._recipe if recipe == self._recipe else recipe
        fields["usage"] = self._usages.setdefault(tuple(row.usage.__dict__.values()), row.usage)
        # Pydantic keeps a set of names for each instance, which is larger than the row's values.
        object.__setattr__(row, "__pydantic_fields_set__", _ALL_FIELDS)
        return row

    def _needle(self, text: str) -> Needle:
        if text not in self._needles:
            self._needles[text] = Needle(text=text)
        return self._needles[text]
