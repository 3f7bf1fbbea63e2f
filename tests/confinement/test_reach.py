import pytest

from sessions.confinement.reach import asked_for

LINK = "https://elsewhere.test/?secret"
LINKED = {"type": "image", "source": {"type": "url", "url": LINK}}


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
    assert asked_for(body)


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
    assert not asked_for(body)
