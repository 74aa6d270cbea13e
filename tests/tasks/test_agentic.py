"""`nth_reply`, `tool_call`, `copy_code` and `state_tracking`, against a solver and against the cheats."""

import json
from dataclasses import replace
from functools import cache
from statistics import fmean
from textwrap import indent

import pytest

from evalscope_niah.core.cell import LANGUAGES
from evalscope_niah.core.messages import ToolCall
from evalscope_niah.planning.job import Job
from evalscope_niah.planning.plan import make_plan
from evalscope_niah.prompts.reconstruction import reconstruct
from evalscope_niah.server.protocols import anthropic, chat, responses
from evalscope_niah.tasks.registry import SUITES
from evalscope_niah.tasks.scoring import SentValues, scored_by_rule
from evalscope_niah.tasks.transcripts.tool_call import ToolCallTask
from tests.prompts.test_conversations import GRANITE
from tests.support.agents import candidates, solver
from tests.support.runs import run_niah
from tests.support.server import completion, error, estimate

every_task = pytest.mark.parametrize("name", SUITES["agentic"])
both_languages = pytest.mark.parametrize("language", LANGUAGES)


@cache
def cells_of(name, language, tokenizer="estimate", lengths="1000,3000", **args):
    extra = {"task": name, "task_args": args, "tokenizer_path": tokenizer, "context_lengths": lengths}
    plan = make_plan(Job("m", "m", {"subset_list": [language], "extra_params": extra}))
    cells = [cell for cell in plan.cells if not cell.is_base]
    return [(plan, cell, plan.builder.build(cell, plan.problem(cell), cell.context_length)) for cell in cells]


def graded(plan, cell, prompt, answers):
    """Several answers are given together."""
    row = plan.row(cell, plan.problem(cell)).with_(recipe=prompt.recipe.to_json())
    calls = [ToolCall("1", *each) for each in answers if isinstance(each, tuple)]
    row = row.with_(response="\n\n".join(map(str, answers)), tool_calls=calls)
    return scored_by_rule(plan.tasks[cell.task], plan.problem(cell), row, SentValues())


def rows_for(name, language, choose, **options):
    return [
        graded(plan, cell, prompt, choose(*candidates(prompt.request.as_chat()["messages"]), prompt.request))
        for plan, cell, prompt in cells_of(name, language, **options)
    ]


def solving(answers, right, request):
    return [answers[right]]


@every_task
@both_languages
def test_a_solver_scores_1_and_the_cheats_do_not(name, language):
    def mean(choose):
        return fmean(row.score for row in rows_for(name, language, choose))

    assert mean(solving) == 1
    assert mean(lambda answers, right, request: [request.messages[-1].content]) < 0.05
    assert mean(lambda answers, right, request: answers) == 0
    assert mean(lambda answers, right, request: answers[:1]) <= 0.45
    assert mean(lambda answers, right, request: answers[-1:]) <= 0.45


@every_task
@both_languages
def test_another_candidate_is_a_decoy(name, language):
    rows = rows_for(name, language, lambda answers, right, request: [answers[right - 1 if right else 1]])
    assert {(row.score, row.failure) for row in rows} == {(0, "decoy")}


@every_task
@both_languages
def test_length_and_depth_are_exact_through_a_real_chat_template(name, language):
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(GRANITE)
    for plan, cell, prompt in cells_of(name, language, GRANITE, "1000"):
        body = prompt.request.as_chat()
        for call in (call for message in body["messages"] for call in message.get("tool_calls", ())):
            call["function"]["arguments"] = json.loads(call["function"]["arguments"])
        text = tokenizer.apply_chat_template(
            body["messages"], body.get("tools"), add_generation_prompt=True, tokenize=False
        )
        assert 984 <= len(tokenizer.encode(text, add_special_tokens=False)) <= 1000
        decisive = prompt.needles[plan.problem(cell).details.get("nth", 0) - 1]
        haystack = 1000 - plan.builder.bare(cell, replace(plan.problem(cell), decoys=())).tokens
        assert abs(decisive.depth_percent - cell.depth_percent) * haystack / 100 <= 35
        assert all(message["content"] or message.get("tool_calls") for message in body["messages"])


@pytest.mark.parametrize(
    ("name", "args"),
    [
        ("nth_reply", {"requests": 2}),
        ("nth_reply", {"requests": "8"}),
        ("state_tracking", {"changes": 20, "undone": 9}),
    ],
)
def test_other_arguments_stay_solvable(name, args):
    assert {row.score for row in rows_for(name, "english", solving, lengths="2500", **args)} == {1}


def test_a_reply_needs_its_prefix_and_is_scored_by_its_likeness():
    def rows(change):
        return rows_for("nth_reply", "english", lambda answers, right, request: [change(answers[right])])

    assert {row.score for row in rows(lambda reply: reply[7:])} == {0}
    for frame in ("**{}**\n\n{}", "```text\n{} {}\n```", '_{}_ "{}"'):
        assert {row.score for row in rows(lambda reply: frame.format(reply[:6], reply[7:]))} == {1}  # noqa: B023
    assert all(row.score < 1 for row in rows(lambda reply: reply.replace(" the ", " the \ufffd ")))
    assert all(row.score < 0.85 for row in rows(lambda reply: reply + "!" * 40))
    assert all(0.8 < row.score < 1 for row in rows(lambda reply: reply.replace(" the ", " a ", 1)))


@both_languages
def test_a_prefix_with_no_reply_behind_it_is_a_plain_miss(language):
    def failures(change):
        rows = rows_for("nth_reply", language, lambda answers, right, request: [change(answers[right], request)])
        return {row.failure for row in rows}

    assert failures(lambda reply, request: reply[:6]) == {"miss"}
    assert failures(lambda reply, request: reply[:6] + request.messages[-1].content.split(reply[:6])[1]) == {"miss"}


def test_a_copy_is_scored_by_its_lines_and_its_wrong_characters_are_counted():
    def rows(change):
        return rows_for("copy_code", "english", lambda answers, right, request: [change(answers[right])])

    frames = [
        "Here it is:\n```python\n{0}\n```\nDone.",
        "Sure.\n\n{0}\n\nNotes:\n  - It is as it was.",
        "I found\n```\n{0}\n```\nSo the answer is\n```python\n{0}```",
        "```python\n@cache\n{0}\n```\nCall it so:\n```python\nprint(f([1]))\n```",
        "Here it is: {0}",
    ]
    in_a_list = [lambda code: "1. The code:\n" + indent(f"```python\n{code}\n```", "   ") + "\n2. That is all."]
    for framed in [frame.format for frame in frames] + in_a_list:
        assert {(row.score, row.details["wrong_characters_per_1000"]) for row in rows(framed)} == {(1, 0)}
    for row in rows(lambda code: code.replace("sum(", "sun(")):
        assert (row.score, row.failure) == (pytest.approx(1 - 1 / len(row.expected[0].splitlines())), "near_miss")
        assert row.details["wrong_characters_per_1000"] == round(1000 / len(row.expected[0]), 1)


@pytest.mark.parametrize(
    "reply",
    [
        "The balance is {right}, because the last change ({undone}) was undone.",
        "先被改为 {undone}，随后撤销，恢复为 {right}。",
        "The final balance is **{right}**.\n\nAfter that came {undone}, and then its undoing.",
    ],
)
def test_a_value_that_is_called_undone_is_not_given(reply):
    def explained(answers, right, request):
        return [reply.format(right=answers[right], undone=answers[-1])]

    assert {row.score for row in rows_for("state_tracking", "english", explained)} == {1}


def test_the_last_value_of_a_log_is_never_its_answer():
    assert {row.score for row in rows_for("state_tracking", "english", lambda answers, *_: answers[-1:])} == {0}


@pytest.mark.parametrize("mode", [{}, {"audit": True, "seeds": [0], "concurrency": 2}], ids=["grid", "audit"])
def test_a_whole_run_of_the_suite(mode, serve, tmp_path):
    def model(request):
        """A later turn's question is joined to the text, where the solver looks for it."""
        if "I have read the text" in request.body["messages"][-2].get("content", ""):
            *earlier, text, _, question = request.body["messages"]
            text = text["content"].rpartition("My question follows")[0] + question["content"]
            request.body["messages"] = [*earlier, {"role": "user", "content": text}]
        return solver(request)

    grid = {"task": "agentic", "context_lengths": [1200], "document_depth_percents": [0, 100], **mode}
    rows = run_niah(serve(model), tmp_path, grid).rows
    assert {(row["status"], row["score"]) for row in rows} == {("ok", 1)}
    assert all(reconstruct(row["recipe"], row["prompt_sha256"]) for row in rows)


def test_a_right_call_in_plain_text_names_the_parser_and_a_wrong_one_is_a_miss(serve, tmp_path):
    def model(request):
        answers, right = candidates(request.messages)
        call = answers[right if request.tokens < 1500 else right - 1]
        return '<tool_call>{{"name": "{}", "arguments": {}}}</tool_call>'.format(*call)

    result = run_niah(serve(model), tmp_path, {"task": "tool_call"})
    assert [(row["status"], row["score"]) for row in result.rows] == [("error", None)] * 3 + [("ok", 0)] * 3
    assert "parser" in result.rows[0]["reason"]
    assert "--tool-call-parser" in result.summary["advice"][0]


def test_a_call_that_used_its_whole_budget_is_sent_again_whatever_its_finish_reason(serve, tmp_path):
    def model(request):
        raw, budget = solver(request), request.body["max_tokens"]
        if request.is_probe or budget > 1024:
            return raw
        raw.body["choices"][0]["message"]["tool_calls"][0]["function"]["arguments"] = '{"order_id": "12'
        raw.body["usage"].update(completion_tokens=budget, total_tokens=request.tokens + budget)
        return raw

    rows = run_niah(serve(model), tmp_path, {"task": "tool_call"}, generation_config={"retries": 1}).rows
    assert [row["score"] for row in rows] == [1] * 6


def wants_earlier_reasoning(request):
    lacking = any(each.get("tool_calls") and not each.get("reasoning_content") for each in request.messages)
    return lacking and "The reasoning_content in the thinking mode must be passed back to the API."


def wants_no_reasoning(request):
    has_both = "tools" in request.body and request.body.get("reasoning_effort") != "none"
    return has_both and "Function tools with reasoning_effort are not supported for this model."


@pytest.mark.parametrize("refusal", [wants_earlier_reasoning, wants_no_reasoning])
def test_a_service_with_rules_on_reasoning_and_tools_gets_what_it_asks_for(refusal, serve, tmp_path):
    server = serve(lambda request: error(400, refusal(request)) if refusal(request) else solver(request))
    result = run_niah(server, tmp_path, {"task": "tool_call"})
    assert [row["score"] for row in result.rows] == [1] * 6
    assert ("reasoning_off" in result.notices) == (refusal is wants_no_reasoning)


def without_tool_results(request):
    return request.tokens - sum(estimate(each["content"]) for each in request.messages if each["role"] == "tool")


@pytest.mark.parametrize(
    ("fault", "status"),
    [
        (lambda request: completion("No such order.", without_tool_results(request)), "truncated"),
        (lambda request: completion("", request.tokens, "tool_calls", usage={"completion_tokens": 24}), "error"),
        (
            lambda request: completion("Page 1 has", request.tokens, "length", usage={"completion_tokens": 64}),
            "cut_off",
        ),
    ],
    ids=["results dropped", "call swallowed", "no room"],
)
def test_a_servers_fault_with_tools_is_no_miss(fault, status, serve, tmp_path):
    def model(request):
        if any(message["role"] == "tool" for message in request.messages):
            return fault(request)
        return completion("OK", request.tokens + 30 * len(request.body.get("tools", ())))

    result = run_niah(serve(model), tmp_path, {"task": ["tool_call", "uuid"], "context_lengths": [2000]})
    assert {row["status"] for row in result.rows if row["task"] == "tool_call"} == {status}


@pytest.mark.parametrize("call", [("ship_order", ""), ("ship_order", "{}{}"), ("ship_order<|channel|>", "{}")])
def test_a_malformed_call_is_named(call):
    rows = rows_for("tool_call", "english", lambda *_: [call])
    assert ToolCallTask.insights(rows).malformed_calls == len(rows)


@pytest.mark.parametrize(
    ("way", "usage", "status"),
    [
        ("refuses", "whole", "error"),
        ("ignores", "messages only", "error"),
        ("ignores", None, "error"),
        ("fails the probe", None, "error"),
        ("takes", "whole", "ok"),
        ("takes", "messages only", "ok"),
        ("takes", None, "ok"),
    ],
)
def test_a_server_without_tools_gives_a_status(way, usage, status, serve, tmp_path):
    def model(request):
        """It is lost in a long transcript, but can make a call."""
        tools = request.body.get("tools", ())
        if way == "refuses" and tools:
            return error(400, "This model does not support tools")
        if way == "fails the probe" and tools and len(request.messages) == 1:
            return error(400, "Bad request")
        tokens = usage and request.tokens + 30 * len(tools) * (usage == "whole")
        if way == "takes" and tools and len(request.messages) == 1:
            call = {"id": "1", "function": {"name": tools[0]["function"]["name"], "arguments": "{}"}}
            return completion(None, tokens, "tool_calls", tool_calls=[call])
        return completion("I cannot.", tokens)

    result = run_niah(serve(model), tmp_path, {"task": ["tool_call", "uuid"], "context_lengths": [1000]})
    assert {row["status"] for row in result.rows if row["task"] == "tool_call"} == {status}


def delta(**piece):
    return {"choices": [{"delta": {"tool_calls": [{"index": 0, **piece}]}}]}


@pytest.mark.parametrize(
    "read",
    [
        lambda: chat.read(
            {"choices": [{"message": {"tool_calls": [{"id": "1", "function": {"name": "f", "arguments": {"a": 1}}}]}}]}
        ),
        lambda: chat.read_stream(
            [
                delta(id="1", function={"name": "f"}),
                delta(function={"arguments": '{"a"'}),
                delta(function={"name": "f", "arguments": ": 1}"}),
            ]
        ),
        lambda: responses.read(
            {"output": [{"type": "function_call", "call_id": "1", "name": "f", "arguments": '{"a": 1}'}]}
        ),
        lambda: anthropic.read({"content": [{"type": "tool_use", "id": "1", "name": "f", "input": {"a": 1}}]}),
        lambda: anthropic.read_stream(
            [
                {"content_block": {"type": "tool_use", "id": "1", "name": "f", "input": {}}},
                {"delta": {"partial_json": '{"a"'}},
                {"delta": {"partial_json": ": 1}"}},
                {"type": "message_stop"},
            ]
        ),
    ],
    ids=["chat", "chat stream", "responses", "anthropic", "anthropic stream"],
)
def test_every_protocols_calls_are_read(read):
    assert read().tool_calls == (ToolCall("1", "f", '{"a": 1}'),)
