"""The agents that Botyard can run, by name."""

from importlib import import_module
from importlib.util import find_spec

from sessions.agents.events import Fault
from sessions.agents.protocol import AgentError, AgentKind

# For each agent: the package that carries its binary, and how to get that package.
REQUIREMENTS = {
    "claude": ("claude_agent_sdk", "Reinstall Botyard to get claude-agent-sdk."),
    "codex": ("codex_cli_bin", "Run `pip install 'botyard[codex]'`, then restart Botyard."),
}


def installed(name: str) -> bool:
    return name in REQUIREMENTS and find_spec(REQUIREMENTS[name][0]) is not None


def load(name: str) -> AgentKind:
    """Import an adapter. The first call can take a second, so keep it off the event loop."""
    if name not in REQUIREMENTS:
        choices = " or ".join(REQUIREMENTS)
        raise AgentError(Fault.NOT_INSTALLED, f"There is no agent {name!r}. Choose {choices}.")
    if not installed(name):
        advice = REQUIREMENTS[name][1]
        raise AgentError(Fault.NOT_INSTALLED, f"{name.title()} is not installed. {advice}")
    kind: AgentKind = import_module(f"sessions.agents.{name}").KIND
    return kind
