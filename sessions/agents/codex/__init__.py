"""Codex, through the app server that openai-codex installs."""

from sessions.agents.codex.agent import CodexAgent
from sessions.agents.codex.config import terminal_command
from sessions.agents.protocol import AgentKind

KIND = AgentKind(CodexAgent, terminal_command)
