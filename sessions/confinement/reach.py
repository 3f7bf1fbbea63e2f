"""Spotting a model call that would have the provider reach the network for the agent."""

import re
from typing import Any

# Tools that the caller runs itself. Listed this way round, so that a new hosted one is refused.
_LOCAL_TOOL = re.compile(
    r"custom|function|namespace|local_shell|apply_patch|tool_search\w*"
    r"|(bash|text_editor|memory)_\d+"
)
# These bring tools that the request itself does not show.
_REMOTE_SETTINGS = ("mcp_servers", "container", "prompt", "web_search_options")
# Where blocks nest. A tool's arguments and schema are only data, and may hold anything.
_NESTED = ("system", "instructions", "messages", "content", "source", "output")


def asked_for(request: dict[str, Any]) -> str:
    """The first thing in a request that needs the provider's network, or nothing."""
    if name := next(filter(request.get, _REMOTE_SETTINGS), ""):
        return name
    pending = [request, request.get("input")]
    while pending:
        part = pending.pop()
        if isinstance(part, list):
            pending += part
        elif isinstance(part, dict):
            if _links_out(part):
                return "a file by its URL"
            tools = part.get("tools") or []
            for tool in tools if isinstance(tools, list) else [tools]:
                kind = str(tool.get("type") or "custom" if isinstance(tool, dict) else tool)
                if not _LOCAL_TOOL.fullmatch(kind):
                    return f"the tool {kind[:60]}"
                pending.append(tool)
            pending += [part[name] for name in _NESTED if name in part]
    return ""


def _links_out(block: dict[str, Any]) -> bool:
    links = [block.get("image_url"), block.get("file_url")]
    # Other blocks have a `url` too, such as the results of a search that ran earlier.
    if block.get("type") == "url":
        links.append(block.get("url"))
    return any(link and not str(link).startswith("data:") for link in links)
