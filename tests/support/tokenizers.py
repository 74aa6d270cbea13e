"""Real tokenizers, and counts that share no code with the product."""

import json
from functools import cache
from importlib.util import find_spec
from pathlib import Path

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
ON_THE_HUB = [
    SMOL,
    "openai-community/gpt2",
    "FacebookAI/xlm-roberta-base",
    "google-t5/t5-small",
    "google-bert/bert-base-multilingual-cased",
]
_QWEN_PATTERN = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
_CHAT_ML = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content | trim }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


def write_qwen(folder):
    """Qwen's vocabulary ships in its makers' `dashscope` package, so no hub is needed."""
    from transformers.convert_slow_tokenizer import TikTokenConverter

    vocabulary = Path(find_spec("dashscope").origin).parent / "resources" / "qwen.tiktoken"
    tokenizer = TikTokenConverter(
        vocab_file=str(vocabulary), pattern=_QWEN_PATTERN, extra_special_tokens=[]
    ).converted()
    tokenizer.add_special_tokens(["<|endoftext|>", "<|im_start|>", "<|im_end|>"])
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    tokenizer.save(str(folder / "tokenizer.json"))
    config = {"tokenizer_class": "PreTrainedTokenizerFast", "chat_template": _CHAT_ML}
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    return str(folder)


@cache
def reference(name):
    from transformers import AutoTokenizer, PreTrainedTokenizerFast

    # Transformers 5 rebuilds SmolLM2's as GPT-2's, and so loses the rule for digits that its tokenizer.json has.
    return (PreTrainedTokenizerFast if name == SMOL else AutoTokenizer).from_pretrained(name)


def count_text(name, text):
    return len(reference(name).encode(text, add_special_tokens=False, verbose=False))


def count_chat(name, messages):
    tokenizer = reference(name)
    if tokenizer.chat_template:
        return count_text(name, tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True))
    return sum(count_text(name, message["content"]) for message in messages)


def measured_depths(name, context, needles):
    """Each needle's depth, and how many points it may be off."""
    counts = []
    for needle in needles:
        before, found, context = context.partition(needle)
        assert found, f"{needle!r} is missing, broken or out of order"
        counts.append(count_text(name, before))
    total = sum(counts) + count_text(name, context)
    return [100 * sum(counts[: number + 1]) / total for number in range(len(counts))], max(1, 2500 / total)


def smol_checkpoint():
    from evalscope_niah.sources import hubs

    return str(hubs.download("Hugging Face", SMOL, ["*.json", "*.txt", "*.safetensors"]))


if __name__ == "__main__":
    import sys

    # As a script, this file would stand in for the `tokenizers` package.
    sys.path = [entry for entry in sys.path if Path(entry).resolve() != Path(__file__).resolve().parent]
    print(write_qwen(sys.argv[1]))
