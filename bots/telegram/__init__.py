"""The Telegram wire. Knows nothing of agents."""
