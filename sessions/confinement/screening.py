"""Refusing a model call that the ledger could not price, or that evades a restricted network."""

import json
import re
from collections.abc import Iterator

from sessions.confinement.counts import Json, json_object
from sessions.confinement.grants import Upstream
from sessions.confinement.metering import CallRefused

# Tools that the caller runs itself. Listed this way round, so that a new hosted one is refused.
_LOCAL_TOOL = re.compile(
    r"custom|function|namespace|local_shell|apply_patch|tool_search\w*"
    r"|(bash|text_editor|memory)_\d+"
)
# OpenAI's other hosted tools have fees of their own.
_METERED_TOOL = re.compile(r"web_search\w*|mcp")
# These bring tools that the request itself does not show.
_REMOTE_SETTINGS = ("mcp_servers", "container", "prompt", "web_search_options")
# Where blocks nest. A tool's arguments and schema are only data, and may hold anything.
_NESTED = ("system", "instructions", "messages", "content", "source", "output", "tools")


def passed(upstream: Upstream, body: bytes) -> bytes:
    """The body to forward. Raises `CallRefused`."""
    if upstream.online and upstream.provider == "anthropic":
        return body
    if not (request := json_object(body)):
        raise CallRefused("The request's body must be a JSON object.")
    if not upstream.online and (what := next(_networked(request), "")):
        raise CallRefused(
            f"This call asks the model's provider for {what}, and the workspace's network is "
            "restricted. Do without it, or make the network public in the admin."
        )
    if what := next(_unmetered(request), ""):
        raise CallRefused(f"The cost of {what} cannot be metered. Make the call without it.")
    # Written anew, or a key given twice could mean one thing here and another there.
    return body if upstream.online else json.dumps(request, separators=(",", ":")).encode()


def _networked(request: Json) -> Iterator[str]:
    yield from filter(request.get, _REMOTE_SETTINGS)
    for part in _parts(request):
        if _links_out(part):
            yield "a file by its URL"
        yield from (f"the tool {kind[:60]}" for kind in _hosted_tools(part))


def _unmetered(request: Json) -> Iterator[str]:
    if request.get("background"):
        yield "a background response"
    if request.get("prompt"):
        yield "a stored prompt"
    for part in _parts(request):
        for kind in _hosted_tools(part):
            if not _METERED_TOOL.fullmatch(kind):
                yield f"the tool {kind[:60]}"


def _parts(request: Json) -> Iterator[Json]:
    pending = [request, request.get("input")]
    while pending:
        part = pending.pop()
        if isinstance(part, list):
            pending += part
        elif isinstance(part, dict):
            yield part
            pending += [part[name] for name in _NESTED if name in part]


def _hosted_tools(part: Json) -> Iterator[str]:
    tools = part.get("tools") or []
    for tool in tools if isinstance(tools, list) else [tools]:
        kind = str(tool.get("type") or "custom" if isinstance(tool, dict) else tool)
        if not _LOCAL_TOOL.fullmatch(kind):
            yield kind


def _links_out(block: Json) -> bool:
    links = [block.get("image_url"), block.get("file_url")]
    # Other blocks have a `url` too, such as the results of a search that ran earlier.
    if block.get("type") == "url":
        links.append(block.get("url"))
    return any(link and not str(link).startswith("data:") for link in links)
