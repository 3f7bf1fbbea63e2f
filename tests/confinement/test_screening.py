import json

import pytest

from sessions.confinement import screening
from sessions.confinement.grants import Upstream
from sessions.confinement.metering import CallRefused

LINK = "https://elsewhere.test/?secret"
LINKED = {"type": "image", "source": {"type": "url", "url": LINK}}


def passed(body, *, online=False):
    upstream = Upstream("openai", "", "key", online)
    return json.loads(screening.passed(upstream, json.dumps(body).encode()))


def said(*blocks):
    return [{"role": "user", "content": list(blocks)}]


def added(*tools):
    """As Codex lists its tools for its newer models."""
    return [{"type": "additional_tools", "tools": [{"type": "namespace", "tools": list(tools)}]}]


@pytest.mark.parametrize(
    "body",
    [
        {"tools": [{"name": "Bash"}, {"type": "web_search_20250305", "name": "web_search"}]},
        {"tools": [{"type": "code_execution_20250825"}]},
        {"tools": [{"type": "not_invented_yet"}]},
        {"tools": {"type": "mcp"}},
        {"mcp_servers": [{"url": LINK}]},
        {"prompt": {"id": "stored"}},
        {"input": added({"type": "function"}, {"type": "web_search"})},
        {"messages": said({"type": "tool_result", "content": [LINKED]})},
        {"input": said({"type": "input_file", "file_url": LINK})},
        {"input": [{"type": "function_call_output", "output": [{"image_url": LINK}]}]},
    ],
)
def test_it_spots_a_call_that_needs_the_providers_network(body):
    with pytest.raises(CallRefused, match="network is restricted"):
        passed(body)


@pytest.mark.parametrize(
    "body",
    [
        {"tools": [{"name": "Bash", "input_schema": LINKED}], "mcp_servers": []},
        {"input": added({"type": "function"}, {"type": "custom"})},
        {"input": said({"type": "input_image", "image_url": "data:image/png;base64,AAAA"})},
        {"messages": said({"type": "tool_use", "input": LINKED}, {"type": "text", "text": LINK})},
        {"messages": said({"content": [{"type": "web_search_result", "url": LINK}]})},
    ],
)
def test_it_lets_an_agents_own_tools_and_data_pass(body):
    assert passed(body) == body


def test_it_lets_web_search_pass_on_a_public_network_but_no_tool_with_another_fee():
    searching = {"tools": [{"type": "web_search"}, {"type": "function"}]}
    assert passed(searching, online=True) == searching
    for body in (
        {"tools": [{"type": "image_generation"}]},
        {"input": added({"type": "code_interpreter"})},
        {"prompt": {"id": "stored"}},
    ):
        with pytest.raises(CallRefused, match="cannot be metered"):
            passed(body, online=True)
