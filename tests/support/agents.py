"""Solves the agentic tasks from the request alone, with none of the package's code."""

import json
import re

from tests.support.server import completion

ORDINALS = ["first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", *"一二三四五六七八"]
ACTIONS = {"cancel": "cancel", "ship": "ship", "refund": "refund", "取消": "cancel", "发货": "ship", "退款": "refund"}


def candidates(messages):
    """Every answer that the request offers, in its order, and the place of the right one."""
    last = messages[-1]["content"]
    if asked := re.search(r"the (\w+) time that I asked for a (.+) about (.+?)\. Write (\w+)", last):
        return _replies(messages, asked[1], f"Write a {asked[2]} about {asked[3]}.", asked[4])
    if asked := re.search("第(.)次让你写主题是“(.+)”的(.+)时.*先写 (\\w+?)，", last):
        return _replies(messages, asked[1], f"请写一篇{asked[3]}，主题是“{asked[2]}”。", asked[4])
    if asked := re.search(r"`(\w+)`[^`]*\Z", last):
        functions = re.findall(r"^(?:@.*\n)*def .*(?:\n+[ )].*)+", last, re.MULTILINE)
        return functions, next(at for at, code in enumerate(functions) if f"def {asked[1]}(" in code)
    if asked := re.search(r"balance of (\S+) at its end|账户“(\w+)”的余额是多少", last):
        values, lasting = [], []
        for line in last.split("\n"):
            if (asked[1] or asked[2]) in line and (value := re.search(r"\d{7}", line)):
                lasting.append(len(values))
                values.append(value[0])
            elif (asked[1] or asked[2]) in line and line.startswith(("Undo", "撤销")):
                lasting.pop()
        return values, lasting[-1]
    tool = next(name for word, name in ACTIONS.items() if word in last) + "_order"
    results = "\n".join(message["content"] for message in messages if message["role"] == "tool")
    orders = re.findall(r'"customer": "(\S+)", "order_id": "(\d{7})"', results)
    [right] = [at for at, (customer, _) in enumerate(orders) if customer in last]
    return [(tool, json.dumps({"order_id": order})) for _, order in orders], right


def _replies(messages, ordinal, request, prefix):
    replies = [messages[at + 1]["content"] for at, message in enumerate(messages) if message["content"] == request]
    return [f"{prefix} {reply}" for reply in replies], ORDINALS.index(ordinal) % 8


def solver(request):
    if request.is_probe:
        return "OK"
    answers, right = candidates(request.messages)
    if isinstance(answers[right], str):
        return answers[right]
    function = dict(zip(("name", "arguments"), answers[right], strict=True))
    return completion(None, request.tokens, "tool_calls", tool_calls=[{"id": "1", "function": function}])
