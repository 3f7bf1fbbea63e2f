import pytest

from sessions.agents import registry
from sessions.confinement.gateway import Gateway
from tests.agents.rig import DeadEnd, Rig
from tests.doubles.anthropic import FakeAnthropic
from tests.doubles.openai import FakeOpenAI

APIS = {"claude": FakeAnthropic, "codex": FakeOpenAI}


@pytest.fixture(params=APIS)
def agent_name(request):
    return request.param


@pytest.fixture
async def rig(agent_name, tmp_path, monkeypatch):
    if registry.missing(agent_name):
        pytest.skip(f"needs the {agent_name} extra")
    (tmp_path / "operator").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "operator"))
    gateway = Gateway()
    await gateway.start()
    async with APIS[agent_name]() as api, DeadEnd().listening() as proxy:
        rig = Rig(agent_name, api, gateway, proxy, tmp_path)
        yield rig
        await rig.close()
        await gateway.stop()
    assert proxy.requests == [], "the agent called something other than its model"


@pytest.fixture(params=["host", "sandbox"])
def sandbox(request):
    if request.param == "sandbox":
        request.getfixturevalue("needs_sandbox")
    return request.param == "sandbox"
