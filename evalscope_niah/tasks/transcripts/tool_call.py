"""An agent's transcript, whose next call needs an id from one of its tool results."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import cycle
from typing import Any, NamedTuple

from pydantic import Field

from evalscope_niah.core.cell import Cell, Language
from evalscope_niah.core.messages import Tool, ToolCall, call_turn, turn
from evalscope_niah.core.models import Insights
from evalscope_niah.core.randomness import Rng
from evalscope_niah.core.rows import Row
from evalscope_niah.grading.grade import Grade
from evalscope_niah.tasks.base import Problem, Task, TaskArgs
from evalscope_niah.tasks.optional import Explanation
from evalscope_niah.tasks.synthetic.base import distinct, draw_value, key_words, scattered
from evalscope_niah.tasks.transcripts import turns_in
from evalscope_niah.text.templates import escaped


class _Wording(NamedTuple):
    system: str
    task: str
    page: str
    ready: str
    listing: str
    actions: dict[str, tuple[str, str]]
    """By tool: its description, and the user's request for it."""


_WORDING = {
    "english": _Wording(
        "You manage the orders of a shop. Use the tools to do what the user asks.",
        "Load all the open orders.",
        "Open orders, page {}:",
        "I have loaded all the open orders. What would you like me to do?",
        "Lists one page of the open orders.",
        {
            "cancel_order": ("Cancels an order.", "Please cancel the order of the customer {}."),
            "ship_order": ("Ships an order.", "Please ship the order of the customer {}."),
            "refund_order": ("Refunds an order.", "Please refund the order of the customer {}."),
        },
    ),
    "chinese": _Wording(
        "你负责管理一家网店的订单。请调用工具来完成用户的要求。",
        "请把所有待处理的订单都调出来。",
        "待处理订单，第 {} 页：",
        "所有待处理的订单都已调出，接下来需要我做什么？",
        "列出一页待处理的订单。",
        {
            "cancel_order": ("取消一笔订单。", "请取消客户“{}”的订单。"),
            "ship_order": ("为一笔订单发货。", "请给客户“{}”的订单发货。"),
            "refund_order": ("为一笔订单退款。", "请给客户“{}”的订单办理退款。"),
        },
    ),
}
_TOKENS_PER_PAGE, _TOKENS_PER_LINE = 600, 24


class ToolCallArgs(TaskArgs):
    decoys: int = Field(5, ge=0, le=100, description="Added customers whose name shares a half with the asked one.")


class CallInsights(Insights):
    points_at_the_server = True

    calls_as_text: int
    malformed_calls: int

    def lines(self) -> list[str]:
        faults = {"wrote the call as plain text": self.calls_as_text, "hold a malformed call": self.malformed_calls}
        return [
            f"{count:,} of the replies {fault}. Check the server's tool-call parser."
            for fault, count in faults.items()
            if count
        ]


class ToolCallTask(Task):
    """Make an agent's next tool call, with an id from a long tool result."""

    name = "tool_call"
    skill = "tool use"
    Args = ToolCallArgs
    has_base = True

    def make(self, cell: Cell, rng: Rng) -> Problem:
        words, names = _WORDING[cell.subset], key_words(cell.subset)
        customer, action = names.draw(rng), rng.choice(list(words.actions))
        customers = [customer, *distinct(lambda: names.look_alike(customer, rng), self.args.decoys, [customer])]
        ids = distinct(lambda: draw_value("number", cell.subset, rng), len(customers))
        needle, *alike = map(_order, customers, ids)
        first, *pages = (
            call_turn(ToolCall(f"call{page:05}", "list_orders", json.dumps({"page": page})))
            + turn("tool", words.page.format(page))
            for page in range(1, 2 + turns_in(cell.context_length, _TOKENS_PER_PAGE))
        )
        opening = escaped(words.task + first)
        return Problem(
            question=words.actions[action][1].format(customer),
            needles=[needle],
            expected=ids[:1],
            decoys=[*scattered(pages, rng), *scattered(alike, rng)],
            filler={"seed": rng.below(2**32), "avoid": [customer, ids[0]]},
            layout="lines",
            template=opening + "\n{context}" + turn("assistant", words.ready) + turn("user", "{question}"),
            in_turns=True,
            system=words.system,
            tools=[
                _tool("list_orders", words.listing, "page", "integer"),
                *(_tool(name, text, "order_id", "string") for name, (text, _) in words.actions.items()),
            ],
            chance=1 / max(len(customers), cell.context_length // _TOKENS_PER_LINE),
            details={"tool": action},
        )

    def filler(self, language: Language, spec: dict[str, Any]) -> Iterator[str]:
        rng = Rng("tool_call", spec["seed"])
        for customer in cycle(rng.shuffled(key_words(language).all())):
            order = draw_value("number", language, rng)
            if customer not in spec["avoid"] and order not in spec["avoid"]:
                yield _order(customer, order) + "\n"

    def grade(self, problem: Problem, reply: str) -> Grade:
        """For a reply with no call. An agent's loop would do nothing with it, however right its words."""
        names = "|".join(tool.name for tool in problem.tools)
        as_text = re.search(
            rf"(?:{names})(?:\(|\W*[{{<]|\W*(?:arguments|parameters|order_id))|[{{<].*(?:{names})", reply
        )
        named = {tool.name for tool in problem.tools if tool.name in reply}, set(re.findall(r"\d{5,}", reply))
        is_right = bool(as_text) and named == ({problem.details["tool"]}, {problem.expected[0]})
        return Grade(0.0, answered=False, details={"call_as_text": bool(as_text)}, is_unparsed_call=is_right)

    def grade_calls(self, problem: Problem, calls: Sequence[ToolCall], reply: str) -> Grade:
        try:
            made = [
                (call.name, {name: str(value) for name, value in json.loads(call.arguments).items()}) for call in calls
            ]
        except (ValueError, AttributeError):
            made = []
        if not made or {call.name for call in calls} - {tool.name for tool in problem.tools}:
            return Grade(0.0, answered=False, details={"malformed_call": True})
        right = made == [(problem.details["tool"], {"order_id": problem.expected[0]})]
        ids = [arguments.get("order_id") for _, arguments in made]
        return Grade(
            float(right),
            [problem.expected[0] in ids],
            wrong=[each for each in ids if each and each != problem.expected[0]],
        )

    @staticmethod
    def explain(row: Row) -> Explanation:
        tool, order = row.details.get("tool"), row.expected[0]
        reason = None if row.score is None or row.score == 1 else _what_is_wrong(row, str(tool), order)
        return Explanation(f"{tool}({json.dumps({'order_id': order})})", reason)

    @staticmethod
    def insights(rows: Sequence[Row]) -> CallInsights:
        as_text, malformed = (
            sum(bool(row.details.get(key)) for row in rows) for key in ("call_as_text", "malformed_call")
        )
        return CallInsights(calls_as_text=as_text, malformed_calls=malformed)


def _what_is_wrong(row: Row, tool: str, order: str) -> str:
    calls = row.tool_calls or []
    if row.details.get("call_as_text"):
        return "The call is written as plain text, so an agent would not run it. Check the server's tool-call parser."
    if row.details.get("malformed_call"):
        return "The call names no known tool, or its arguments are not a JSON object."
    if len(calls) != 1:
        return f"It makes {len(calls)} calls, where one was asked for." if calls else "It makes no call."
    arguments = json.loads(calls[0].arguments)
    faults = [f"calls {calls[0].name}, and not {tool}"] if calls[0].name != tool else []
    if "order_id" not in arguments:
        faults.append("gives no order_id")
    elif str(arguments["order_id"]) != order:
        faults.append(f"gives the order_id {arguments['order_id']}, and not {order}")
    if others := [name for name in arguments if name != "order_id"]:
        faults.append(f"has an argument that the tool does not take: {', '.join(others)}")
    return f"It {'. It '.join(faults)}."


def _order(customer: str, order: str) -> str:
    return json.dumps({"customer": customer, "order_id": order}, ensure_ascii=False)


def _tool(name: str, description: str, argument: str, kind: str) -> Tool:
    schema = {"type": "object", "properties": {argument: {"type": kind}}, "required": [argument]}
    return Tool(name, description, {**schema, "additionalProperties": False})
