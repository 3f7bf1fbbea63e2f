"""Each is sent inside the transaction that makes the change."""

from django.dispatch import Signal

bot_opened = Signal()
"""With `bot_id`: it was connected or woken, so messages that waited may now be taken."""
