"""seaborn without its optional SciPy parts, which no heatmap needs and which cost a second and 55 MB to import."""

import sys
import threading
from importlib import import_module
from types import ModuleType

_OPTIONAL = ("scipy.stats", "scipy.cluster")


class _Absent:
    """Hides those parts from one thread alone."""

    def __init__(self) -> None:
        self._thread = threading.get_ident()

    def find_spec(self, name: str, *_: object) -> None:
        if name in _OPTIONAL and threading.get_ident() == self._thread:
            raise ModuleNotFoundError(name, name=name)


def _load() -> ModuleType:
    if "seaborn" in sys.modules:
        return import_module("seaborn")
    finder = _Absent()
    sys.meta_path.insert(0, finder)
    try:
        return import_module("seaborn")
    finally:
        sys.meta_path.remove(finder)
        # The copy is ours alone. Whoever imports seaborn later gets a whole one.
        for name in [name for name in list(sys.modules) if name.partition(".")[0] == "seaborn"]:
            del sys.modules[name]


seaborn = _load()
