import uuid

from django.conf import settings
from django.db import models
from django.urls import reverse

from access.models import Person, Tenant
from bots.models.bots import Bot, Chat
from botyard.core.fields import EncryptedTextField, validate_name
from sessions.models import Turn

MAX_PROMPT = 4000


class Trigger(models.Model):
    """Something that starts turns with nobody at the keyboard."""

    bot = models.ForeignKey(
        Bot, models.CASCADE, related_name="%(class)ss", help_text="Whose agent does the work."
    )
    chat = models.ForeignKey(
        Chat,
        models.CASCADE,
        null=True,
        blank=True,
        related_name="+",
        help_text="Where it runs and answers. Empty is the private chat of the first owner.",
    )

    class Meta:
        abstract = True


class Schedule(Trigger):
    """A prompt that runs at a set time, once or again and again."""

    when = models.CharField(
        max_length=100,
        help_text="By the tenant's clock: daily 09:00, weekdays 09:00, a cron expression such as "
        "0 9 * * 1, or once: 2030-01-31 09:00, in 2h.",
    )
    prompt = models.TextField(max_length=MAX_PROMPT, help_text="What the agent is asked.")
    person = models.ForeignKey(
        Person, models.CASCADE, null=True, editable=False, related_name="+", verbose_name="for"
    )
    next_at = models.DateTimeField(
        null=True, editable=False, db_index=True, help_text="Empty while it is paused."
    )
    last_turn = models.ForeignKey(
        Turn, models.SET_NULL, null=True, editable=False, related_name="+"
    )
    problem = models.TextField(blank=True, editable=False)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"Schedule {self.pk}"


class Hook(Trigger):
    """A URL at which another service starts a turn."""

    name = models.CharField(
        max_length=60, validators=[validate_name], help_text="Shown in the chat when it fires."
    )
    template = models.TextField(
        max_length=MAX_PROMPT,
        default="Summarise this event in a few lines.\n\n{{ payload }}",
        help_text="The prompt. {{ payload }} is the request's body, {{ payload.issue.title }} a "
        "part of it, and {{ event }} GitHub's name for the event.",
    )
    events = models.CharField(
        max_length=500,
        blank=True,
        help_text="GitHub events to act on, such as push, issues.opened. Empty means all.",
    )
    enabled = models.BooleanField(default=True, help_text="When off, deliveries are refused.")
    key = models.UUIDField(default=uuid.uuid4, unique=True, editable=False)
    secret = EncryptedTextField(editable=False)

    class Meta:
        verbose_name = "webhook"
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @property
    def url(self) -> str:
        return f"{settings.SITE_URL}{reverse('hook', args=[self.key])}"


class HookDelivery(models.Model):
    """A request that was accepted, remembered so that a repeat of it is not."""

    hook = models.ForeignKey(Hook, models.CASCADE, related_name="deliveries", db_index=False)
    digest = models.CharField(max_length=64)
    prompt = models.TextField(blank=True, help_text="Kept only while it waits for the bot.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["hook", "digest"], name="one_delivery")]
        indexes = [models.Index(fields=["hook", "created_at"], name="recent_deliveries")]

    def __str__(self) -> str:
        return f"Delivery {self.pk}"


class Mailer(models.Model):
    """How a tenant's agents send email."""

    class Provider(models.TextChoices):
        SMTP = "smtp", "SMTP"
        RESEND = "resend"

    class Security(models.TextChoices):
        STARTTLS = "starttls", "STARTTLS, usually on port 587"
        TLS = "tls", "TLS, usually on port 465"
        NONE = "none", "None: only for a host that the operator set"

    tenant = models.OneToOneField(Tenant, models.CASCADE, related_name="mailer")
    provider = models.CharField(
        max_length=10, choices=Provider, default=Provider.SMTP, help_text="Who carries the mail."
    )
    sender = models.EmailField("from", help_text="The address that mail is sent from.")
    secret = EncryptedTextField(
        "password or API key", blank=True, help_text="Stored encrypted, and never shown again."
    )
    host = models.CharField(max_length=253, blank=True, help_text="Such as smtp.example.com.")
    port = models.PositiveIntegerField(default=587, help_text="As your provider gives it.")
    security = models.CharField(
        max_length=10,
        choices=Security,
        default=Security.STARTTLS,
        help_text="The server's certificate is always checked.",
    )
    username = models.CharField(
        max_length=254, blank=True, help_text="Empty if the server needs no sign-in."
    )
    private = models.BooleanField(
        default=False,
        editable=False,
        help_text="The operator chose the host, so it may be a private address.",
    )

    class Meta:
        verbose_name = "email account"

    def __str__(self) -> str:
        return self.sender
