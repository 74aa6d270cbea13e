"""A setting's name in advice: a flag for those who use our command, and a key for those who write a config."""

from collections.abc import Iterator
from contextlib import contextmanager

FLAGS = {
    "answers": "--answer",
    "api_url": "--api-url",
    "eval_batch_size": "--batch-size",
    "max_cost_usd": "--max-cost-usd",
    "max_input_tokens": "--max-input-tokens",
    "max_tokens": "--max-tokens",
    "price_input": "--price-input",
    "price_output": "--price-output",
    "rerun_review": "--rerun-review",
    "retrieval_question": "--question",
    "search": "--search",
    "subset_list": "--subsets",
    "task": "--task",
    "threshold_mode": "--threshold-mode",
    "tokenizer_path": "--tokenizer",
    "use_cache": "--use-cache",
}
# Not a context variable, which the threads of a run would not see.
_is_command = False


@contextmanager
def as_flags(are_flags: bool = True) -> Iterator[None]:
    global _is_command
    was, _is_command = _is_command, are_flags
    try:
        yield
    finally:
        _is_command = was


def is_command() -> bool:
    return _is_command


def setting(name: str, value: str | None = None) -> str:
    if not _is_command:
        key = f"generation_config.{name}" if name == "max_tokens" else name
        return key if value is None else f"{key}: {value}"
    if name in FLAGS:
        return FLAGS[name] if value is None else f"{FLAGS[name]} {value}"
    return f"--set {name}={value or 'N'}"
