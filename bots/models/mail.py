from django.db import models

from bots.models.bots import Bot


class Incoming(models.Model):
    """The inbox: an update from someone who is allowed in, stored before Telegram is told."""

    class State(models.TextChoices):
        WAITING = "waiting"  # For a claim, or for the bot to be woken.
        HELD = "held"  # Too old to run without a tap.
        DONE = "done"

    bot = models.ForeignKey(Bot, models.CASCADE, related_name="inbox", db_index=False)
    update_id = models.BigIntegerField()
    chat_id = models.BigIntegerField()
    payload = models.JSONField()
    state = models.CharField(max_length=10, choices=State, default=State.DONE)
    created_at = models.DateTimeField(auto_now_add=True, db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["bot", "update_id"], name="stored_once")]
        indexes = [models.Index(fields=["state", "bot"], name="inbox_by_state")]

    def __str__(self) -> str:
        return f"Update {self.update_id}"


class Outgoing(models.Model):
    """The outbox: a call to Telegram, kept until it has been made."""

    class State(models.TextChoices):
        PENDING = "pending"
        SENT = "sent"
        PARKED = "parked"  # Until the chat is open again.
        FAILED = "failed"

    class Priority(models.IntegerChoices):
        URGENT = 0
        NORMAL = 1
        PREVIEW = 2  # An edit that a later one may replace. It never holds up anything else.

    bot = models.ForeignKey(Bot, models.CASCADE, related_name="outbox", db_index=False)
    chat_id = models.BigIntegerField()
    thread_id = models.BigIntegerField(default=0)
    method = models.CharField(max_length=40, default="sendMessage")
    params = models.JSONField()
    file_name = models.CharField(max_length=255, blank=True)
    file = models.BinaryField(null=True)
    parcel = models.UUIDField(null=True, help_text="Names the pieces of a file that is not here.")

    key = models.CharField(max_length=100, blank=True, help_text="Names a message that is edited.")
    final = models.BooleanField(default=True, help_text="No preview may overwrite it.")
    version = models.PositiveIntegerField(default=0)
    priority = models.PositiveSmallIntegerField(choices=Priority, default=Priority.NORMAL)
    state = models.CharField(max_length=10, choices=State, default=State.PENDING)
    message_id = models.BigIntegerField(null=True)
    created_at = models.DateTimeField(auto_now_add=True, db_index=True)

    class Meta:
        indexes = [
            models.Index(fields=["state", "bot", "chat_id"], name="outbox_by_state"),
            models.Index(fields=["bot", "key"], name="outbox_by_key"),
        ]

    def __str__(self) -> str:
        return f"{self.method} to {self.chat_id}"


class Piece(models.Model):
    """Part of a large file in the outbox."""

    parcel = models.UUIDField()
    start = models.PositiveIntegerField()
    created_at = models.DateTimeField(auto_now_add=True)
    data = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["parcel", "start"], name="one_piece")]

    def __str__(self) -> str:
        return f"Piece {self.pk}"
