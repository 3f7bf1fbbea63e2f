from django.db import models

from access.models import Tenant
from bots.models.bots import Bot, Chat
from bots.models.mail import Incoming
from botyard.core.fields import EncryptedTextField
from botyard.core.models import Leased
from sessions.models import Turn


class Download(models.Model):
    """A message whose files the bot's node has yet to fetch, and the turn that waits for them."""

    bot = models.ForeignKey(Bot, models.CASCADE, related_name="+")
    incoming = models.ForeignKey(Incoming, models.CASCADE, related_name="downloads")
    turn = models.OneToOneField(Turn, models.CASCADE, related_name="+")

    def __str__(self) -> str:
        return f"Download {self.pk}"


class VoiceJob(Leased):
    """A message to transcribe or, with none, an answer to speak. A terminal's has no turn."""

    chat = models.ForeignKey(Chat, models.CASCADE, related_name="+")
    turn = models.ForeignKey(Turn, models.CASCADE, null=True, related_name="+")
    incoming = models.ForeignKey(Incoming, models.CASCADE, null=True, related_name="voice_jobs")
    audio = models.BinaryField(null=True)
    answer = models.TextField(blank=True)
    attempts = models.PositiveSmallIntegerField(default=0)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"Voice job {self.pk}"


class SpeechEndpoint(models.Model):
    """Where a tenant's voice notes are transcribed, in place of this service's own model."""

    tenant = models.OneToOneField(Tenant, models.CASCADE, related_name="speech_endpoint")
    url = models.URLField(
        "API URL",
        default="https://api.openai.com",
        help_text="The root of an OpenAI-compatible API, without /v1.",
    )
    key = EncryptedTextField("API key", help_text="Stored encrypted, and never shown again.")
    model = models.CharField(max_length=100, default="whisper-1", help_text="As the API names it.")
    private = models.BooleanField(
        default=False,
        editable=False,
        help_text="The operator chose the URL, so it may be a private address.",
    )

    def __str__(self) -> str:
        return f"Transcription for {self.tenant}"
