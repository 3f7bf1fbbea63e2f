"""Bringing in bots from other Telegram bridges: find, read into plans, then apply."""
