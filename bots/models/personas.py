from django.core.validators import RegexValidator
from django.db import models

from access.models import Tenant
from bots.voice.speaking import VOICE_NAME
from botyard.core.fields import validate_name


def voice_field() -> "models.CharField[str, str]":
    # A name only: Piper would also take the path of any file on the host.
    name = RegexValidator(rf"^{VOICE_NAME.pattern}\Z", "Use a name such as en_GB-cori-high.")
    return models.CharField(
        max_length=100,
        blank=True,
        validators=[name],
        help_text="The Piper voice for spoken replies, such as en_GB-cori-high.",
    )


class Persona(models.Model):
    """A named way for the agent to work, which a chat picks with /persona."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="personas")
    name = models.CharField(max_length=40, validators=[validate_name], help_text="Typed in chat.")
    prompt = models.TextField(blank=True, help_text="Added to the workspace's instructions.")
    model = models.CharField(max_length=100, blank=True, help_text="Empty keeps the workspace's.")
    effort = models.CharField(max_length=20, blank=True, help_text="A level that /effort lists.")
    voice = voice_field()

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["tenant", "name"], name="persona_name")]

    def __str__(self) -> str:
        return self.name
