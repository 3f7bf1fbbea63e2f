"""Claude, through claude-agent-sdk and the CLI that it bundles."""

from sessions.agents.claude.agent import ClaudeAgent
from sessions.agents.claude.options import terminal_command
from sessions.agents.protocol import AgentKind

KIND = AgentKind(ClaudeAgent, terminal_command)
