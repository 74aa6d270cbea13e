"""A request of several turns with tools, from its sizing to the server and back from its recipe."""

import hashlib
import json
from dataclasses import replace

import pytest

from evalscope_niah import Problem, Task, register_task
from evalscope_niah.cli.main import main
from evalscope_niah.core.messages import Message, Tool, ToolCall
from tests.support.runs import run_niah

GRANITE = "ibm-granite/granite-4.0-350m"
SCHEMA = {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]}


@register_task
class Conversation(Task):
    name = "conversation"

    def make(self, cell, rng):
        return replace(
            Problem("What is the code?", ["The code is 4821."], ["4821"]),
            earlier_turns=[
                Message("user", "Open my notes."),
                Message("assistant", "", (ToolCall("call_1", "open", '{"name": "notes"}'),)),
                Message("tool", "Done.", tool_call_id="call_1"),
            ],
            later_turns=[Message("assistant", "One moment."), Message("user", "Well?")],
            tools=[Tool("open", "Opens a file.", {**SCHEMA, "additionalProperties": False})],
        )


@pytest.mark.parametrize("tokenizer", [GRANITE, "estimate"])
def test_turns_and_tools_are_counted_sent_and_rebuilt(tokenizer, serve, tmp_path, capsysbinary):
    server = serve(lambda request: "4821")
    extra = {"task": "conversation", "tokenizer_path": tokenizer, "document_depth_percents": [50]}
    rows = run_niah(server, tmp_path, extra, eval_batch_size=1).rows
    cells = [request for request in server.prompts if "tools" in request.body][20:]  # After the base.
    for number, (row, sent) in enumerate(zip(rows, cells, strict=True)):
        roles = [message["role"] for message in sent.body["messages"]]
        assert roles == ["system", "user", "assistant", "tool", "user", "assistant", "user"]
        assert row["score"] == 1
        assert row["context_length"] - 16 <= row["prompt_tokens"] <= row["context_length"]
        capsysbinary.readouterr()
        assert main(["reconstruct", str(tmp_path), "--row", str(number)]) == 0
        printed = capsysbinary.readouterr().out
        assert hashlib.sha256(printed).hexdigest() == row["prompt_sha256"]
        assert json.loads(printed) == {name: sent.body[name] for name in ("messages", "tools")}
        if tokenizer == GRANITE:
            assert row["prompt_tokens"] == as_transformers_counts(sent.body)


def as_transformers_counts(body):
    from transformers import AutoTokenizer

    function = body["messages"][2]["tool_calls"][0]["function"]
    function["arguments"] = json.loads(function["arguments"])
    tokenizer = AutoTokenizer.from_pretrained(GRANITE)
    text = tokenizer.apply_chat_template(body["messages"], body["tools"], add_generation_prompt=True, tokenize=False)
    return len(tokenizer.encode(text, add_special_tokens=False))
