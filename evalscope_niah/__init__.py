"""Up to what context length can you trust a model? A long-context benchmark plugin for EvalScope."""

# Every Python start runs this file through the import hook, so names load on first use.
_PUBLIC = {
    "Cell": "core.cell",
    "Decoy": "tasks.base",
    "Grade": "grading.grade",
    "InputError": "core.errors",
    "Problem": "tasks.base",
    "Rng": "core.randomness",
    "RunError": "core.errors",
    "Task": "tasks.base",
    "TaskArgs": "tasks.base",
    "register_task": "tasks.registry",
    "sweep": "host.sweep",
}
__all__ = list(_PUBLIC)
__version__ = "0.3.0"


def __getattr__(name: str) -> object:
    if name not in _PUBLIC:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"{__name__}.{_PUBLIC[name]}"), name)
