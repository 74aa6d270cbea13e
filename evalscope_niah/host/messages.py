"""Our requests in the host's types."""

from typing import Any

from evalscope.api.messages import dict_to_chat_message
from evalscope.api.tool import ToolInfo

from evalscope_niah.core.messages import Request


def host_messages(request: Request) -> list[Any]:
    return [dict_to_chat_message(message.as_chat()) for message in request.messages]


def host_tools(request: Request) -> list[ToolInfo]:
    return [
        ToolInfo(name=tool.name, description=tool.description, parameters=tool.parameters) for tool in request.tools
    ]
