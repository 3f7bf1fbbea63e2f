from django.db import models

from access.models.tenants import Tenant


class Right(models.TextChoices):
    STATUS = "status", "Read the bots' status"
    USAGE = "usage", "Read usage"
    NOTIFY = "notify", "Send to a bot's owners"
    INBOX = "inbox", "Read what was sent with /harness"
    ASK = "ask", "Start turns and read their answers"
    CLAIMS = "claims", "Connect bots to workspaces, and release them"
    TERMINAL = "terminal", "Hold bots in a terminal, and write to their chats"


class ApiToken(models.Model):
    """Lets a script or a terminal act for one tenant. Only a digest of its secret is kept."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="api_tokens")
    name = models.CharField(max_length=60, blank=True, help_text="What it is for.")
    digest = models.CharField(max_length=64, unique=True, editable=False)
    rights = models.JSONField(default=list)
    made_by = models.CharField(max_length=255)
    created_at = models.DateTimeField(auto_now_add=True)
    used_at = models.DateTimeField(null=True)

    class Meta:
        verbose_name = "API token"

    def __str__(self) -> str:
        return f"API token {self.pk}" + (f" ({self.name})" if self.name else "")
