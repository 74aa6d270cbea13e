"""Installs the plugin right after `evalscope` is imported.

Every Python start runs this through `evalscope_niah.pth`, so it imports only what is loaded already.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType


def _install() -> None:
    try:
        from evalscope_niah.host.registration import install

        install()
    except Exception:
        import logging

        logging.getLogger("evalscope").exception(
            "evalscope-niah could not be loaded, so needle_haystack is EvalScope's built-in version."
        )


class _AfterEvalScope:
    def find_spec(
        self, name: str, path: "Sequence[str] | None" = None, target: "ModuleType | None" = None
    ) -> "ModuleSpec | None":
        if name != "evalscope" or os.environ.get("EVALSCOPE_NIAH", "").strip().lower() in ("0", "false", "off", "no"):
            return None
        others = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec is None or spec.loader is None:
            return spec
        execute = spec.loader.exec_module

        def execute_then_install(module: "ModuleType") -> None:
            execute(module)
            if module.__name__ == "evalscope":
                _install()

        spec.loader.exec_module = execute_then_install  # type: ignore[method-assign]
        return spec


sys.meta_path.insert(0, _AfterEvalScope())
