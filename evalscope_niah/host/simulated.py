"""The simulated model of `demo --fake`. It is no language model: it copies the line that best matches the question."""

from typing import Any

from evalscope.api.model import ModelAPI, ModelOutput, ModelUsage

from evalscope_niah.core.randomness import Rng
from evalscope_niah.prompts.tokens.tokenizer import Tokenizer

# Characters that it reads without fail. Beyond that it loses the middle first.
_SPAN = {"english": 60_000, "chinese": 12_000}
_NOTHING = {"english": "The text does not say.", "chinese": "文中没有提到。"}


class SimulatedModel(ModelAPI):
    def generate(self, input: list[Any], **options: Any) -> ModelOutput:
        prompt = input[-1].text
        text, _, question = prompt.rpartition("\n\n")
        subset = "english" if question.isascii() else "chinese"
        wanted = {question[start : start + 4] for start in range(len(question) - 3)}
        line = max(text.split("\n"), key=lambda line: sum(piece in line for piece in wanted) / (100 + len(line)))
        centrality = 1 - abs(2 * text.find(line) / max(1, len(text)) - 1)
        miss_rate = (len(text) / _SPAN[subset] - 1) * (0.1 + centrality)
        reply = _NOTHING[subset] if Rng(prompt).random() < miss_rate else line
        output = ModelOutput.from_content(self.model_name, reply)
        count = Tokenizer().count
        output.usage = ModelUsage(
            input_tokens=sum(count(message.text) for message in input), output_tokens=count(reply)
        )
        return output
