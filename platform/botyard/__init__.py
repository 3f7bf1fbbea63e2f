"""Many Telegram bots for many tenants, each a door to a coding agent."""

__version__ = "0.1.0"
