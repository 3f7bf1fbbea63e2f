from zoneinfo import ZoneInfo, available_timezones

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from botyard.core.fields import EncryptedTextField, validate_name

# Much more than this, and the date to keep things from cannot be computed.
_CENTURY = MaxValueValidator(36500)


def validate_time_zone(name: str) -> None:
    if name != "UTC" and name not in available_timezones():
        raise ValidationError("Use a time zone name such as Europe/Lisbon.")


class Tenant(models.Model):
    name = models.CharField(
        max_length=60,
        unique=True,
        validators=[validate_name],
        help_text="A short name for the organisation, also used on the command line.",
    )
    time_zone = models.CharField(
        max_length=60,
        default="UTC",
        validators=[validate_time_zone],
        help_text="Budgets reset and schedules run by this clock, such as Europe/Lisbon.",
    )
    max_bots = models.PositiveIntegerField(
        "most bots", null=True, blank=True, help_text="Leave empty for no limit."
    )
    max_turns = models.PositiveIntegerField(
        "most turns at once",
        null=True,
        blank=True,
        help_text="Further turns wait for their place. Leave empty for no limit.",
    )
    transcript_days = models.PositiveIntegerField(
        "keep transcripts for",
        default=365,
        validators=[_CENTURY],
        help_text="Days after a session's last turn. 0 keeps them for ever.",
    )
    update_days = models.PositiveIntegerField(
        "keep raw updates for",
        default=7,
        validators=[MinValueValidator(2), _CENTURY],
        help_text="Days that Telegram's updates and our sent messages are kept; at least 2.",
    )
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.time_zone)


class Member(models.Model):
    class Role(models.TextChoices):
        OWNER = "owner"
        ADMIN = "admin"
        VIEWER = "viewer"

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="members")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="memberships")
    role = models.CharField(
        max_length=10,
        choices=Role,
        default=Role.VIEWER,
        help_text="Viewers look, admins also run the bots, and owners also manage members.",
    )
    reads_transcripts = models.BooleanField(
        default=False, help_text="May read what people and agents wrote. Each read is audited."
    )

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "user"], name="one_membership")]

    def __str__(self) -> str:
        return f"{self.user} in {self.tenant}"


class Credential(models.Model):
    class Provider(models.TextChoices):
        ANTHROPIC = "anthropic", "Anthropic"
        OPENAI = "openai", "OpenAI"

    tenant = models.ForeignKey(
        Tenant, models.CASCADE, related_name="credentials", help_text="Whose agents use it."
    )
    name = models.CharField(max_length=60, help_text="Whatever tells this key from your others.")
    provider = models.CharField(
        max_length=20,
        choices=Provider,
        default=Provider.ANTHROPIC,
        help_text="Anthropic for Claude Agent, OpenAI for Codex.",
    )
    key = EncryptedTextField("API key", help_text="Stored encrypted, and never shown again.")
    url = models.URLField(
        "custom API URL",
        blank=True,
        help_text="A compatible API's root, without /v1. Only the operator may set it.",
    )
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["tenant", "name"], name="credential_name")]

    def __str__(self) -> str:
        return self.name

    @property
    def api_url(self) -> str:
        return self.url.rstrip("/") or settings.MODEL_URLS[self.provider]
