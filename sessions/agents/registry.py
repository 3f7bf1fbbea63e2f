"""The agents that Botyard can run, by name."""

from importlib import import_module
from importlib.util import find_spec

from sessions.agents.events import Fault
from sessions.agents.protocol import AgentError, AgentKind

# For each agent: the package that carries its binary, and how to get that package.
REQUIREMENTS = {
    "claude": ("claude_agent_sdk", "Reinstall Botyard to get claude-agent-sdk."),
    "codex": (
        "codex_cli_bin",
        "In Botyard's folder, run `make setup` or `pip install '.[codex]'`, then restart it.",
    ),
}


def missing(name: str) -> str:
    """Why this agent cannot run here and what to do about it, or "". Imports nothing."""
    if name not in REQUIREMENTS:
        return f"There is no agent {name!r}. Choose {' or '.join(REQUIREMENTS)}."
    package, advice = REQUIREMENTS[name]
    return "" if find_spec(package) else f"{name.title()} is not installed. {advice}"


def load(name: str) -> AgentKind:
    """Import an adapter. The first call can take a second, so keep it off the event loop."""
    if problem := missing(name):
        raise AgentError(Fault.NOT_INSTALLED, problem)
    kind: AgentKind = import_module(f"sessions.agents.{name}").KIND
    return kind
