from datetime import timedelta

from django.db import models
from django.utils import timezone

from access.models import ApiToken


class Terminal(models.Model):
    """One run of `botyard mcp`. It outlives its sockets, so a reconnection keeps its claims."""

    HEARTBEAT = timedelta(seconds=5)

    token = models.ForeignKey(ApiToken, models.CASCADE, related_name="terminals")
    key = models.UUIDField(help_text="Chosen by the terminal, to be known again.")
    label = models.CharField(max_length=60)
    directory = models.CharField(max_length=300)
    socket = models.UUIDField(null=True, help_text="Names its open socket. The newest one wins.")
    seen_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["token", "key"], name="one_terminal")]

    def __str__(self) -> str:
        return f"terminal {self.label} in {self.directory}"

    @property
    def stale(self) -> bool:
        """Its socket closed, or the node that held the socket died."""
        return self.socket is None or timezone.now() - self.seen_at > 3 * self.HEARTBEAT


class Notice(models.Model):
    """Something that a terminal is to be told, kept until it acknowledges it."""

    terminal = models.ForeignKey(Terminal, models.CASCADE, related_name="notices")
    bot_name = models.CharField(max_length=60)
    text = models.TextField()

    def __str__(self) -> str:
        return self.text


class Heard(models.Model):
    """What was said in a recording that is for a terminal. Empty if that is not known."""

    incoming = models.OneToOneField("bots.Incoming", models.CASCADE, related_name="heard")
    words = models.TextField()

    def __str__(self) -> str:
        return f"Words of update {self.incoming_id}"


class PermissionPrompt(models.Model):
    """A terminal's own permission dialog, put to a bot's owners as well."""

    class Verdict(models.TextChoices):
        ALLOW = "allow", "Allowed"
        DENY = "deny", "Denied"

    terminal = models.ForeignKey(Terminal, models.CASCADE, related_name="prompts")
    bot = models.ForeignKey("bots.Bot", models.CASCADE, related_name="+")
    request_id = models.CharField(max_length=100)
    tool = models.CharField(max_length=200)
    detail = models.TextField()
    verdict = models.CharField(max_length=5, choices=Verdict, blank=True)

    def __str__(self) -> str:
        return f"Prompt {self.request_id}"
