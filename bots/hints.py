"""The doorbell topics of this app. Each takes a bot's id first."""

CHANGED = "bot.changed"
"""It was added, changed, removed or acquired."""
OUTBOX = "bot.outbox"
"""Then a chat's id: there is something to send."""
STRANGER = "bot.stranger"
"""Someone is owed a pairing code."""
