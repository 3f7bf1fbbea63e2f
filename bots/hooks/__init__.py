"""Signed requests from other services, each of which starts a turn."""
