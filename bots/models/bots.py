from django.db import models

from access.models import Policy, Tenant
from bots.telegram.address import Address
from botyard.core.fields import EncryptedTextField, validate_name
from botyard.core.models import Leased
from sessions.models import Session, Workspace


class Bot(Leased):
    """A Telegram token, a policy and its chat settings."""

    class Mode(models.TextChoices):
        AWAKE = "awake"
        ASLEEP = "asleep"  # Messages wait.
        LOCKED = "locked"  # Messages are refused.
        PAUSED = "paused"  # Nothing is received or sent.

    class Threading(models.TextChoices):
        GROUPS = "groups", "In groups"
        FIRST = "first", "Everywhere"
        ALL = "all", "Everywhere, in every part of a long answer"
        OFF = "off", "Never"

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="bots")
    name = models.CharField(
        max_length=60, validators=[validate_name], help_text="Your name for it, used in commands."
    )
    token = EncryptedTextField(help_text="From @BotFather. Stored encrypted, never shown again.")
    telegram_id = models.BigIntegerField("Telegram id", unique=True, editable=False)
    username = models.CharField(max_length=64, blank=True, editable=False)
    policy = models.OneToOneField(Policy, models.RESTRICT, related_name="bot", editable=False)
    mode = models.CharField(max_length=10, choices=Mode, default=Mode.AWAKE, editable=False)

    workspaces = models.ManyToManyField(
        Workspace,
        blank=True,
        related_name="+",
        verbose_name="other workspaces",
        help_text="Those that owners may switch a chat to with /workspace.",
    )
    ack_reaction = models.CharField(
        "acknowledge with",
        max_length=16,
        blank=True,
        help_text="A reaction, such as 👀, put on each message that is accepted.",
    )
    threading = models.CharField(
        "quote the request",
        max_length=10,
        choices=Threading,
        default=Threading.GROUPS,
        help_text="Where an answer is sent as a reply to the message that asked for it.",
    )
    fresh_after_hours = models.PositiveIntegerField(
        "new session after",
        default=24,
        help_text="Idle hours after which a chat starts a new session. 0 means never.",
    )

    revision = models.PositiveIntegerField(
        default=0, editable=False, help_text="Raised to make its node start it afresh."
    )
    offset = models.BigIntegerField(null=True, editable=False)
    menu_digest = models.CharField(max_length=64, blank=True, editable=False)
    polled_at = models.DateTimeField("last good poll", null=True, editable=False)
    problem = models.TextField(blank=True, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["tenant", "name"], name="bot_name")]

    def __str__(self) -> str:
        return self.name

    @property
    def holder(self) -> "Claim | None":
        return getattr(self, "claim", None)

    @property
    def workspace(self) -> Workspace | None:
        return self.holder.workspace if self.holder else None


class Claim(models.Model):
    """Who receives a bot's messages now. With no claim, they wait."""

    bot = models.OneToOneField(Bot, models.CASCADE, related_name="claim")
    workspace = models.ForeignKey(Workspace, models.CASCADE, null=True, related_name="claims")
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return str(self.workspace)


class Chat(models.Model):
    """A private chat, a group or one topic, with its current session and its settings."""

    bot = models.ForeignKey(Bot, models.CASCADE, related_name="chats")
    chat_id = models.BigIntegerField("chat id")
    thread_id = models.BigIntegerField("topic id", default=0)
    title = models.CharField(max_length=255, blank=True)
    session = models.ForeignKey(Session, models.SET_NULL, null=True, related_name="+")
    workspace = models.ForeignKey(
        Workspace,
        models.SET_NULL,
        null=True,
        blank=True,
        related_name="+",
        help_text="Empty follows the bot's connection.",
    )
    problem = models.TextField(blank=True, editable=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["bot", "chat_id", "thread_id"], name="one_chat")
        ]

    def __str__(self) -> str:
        return self.title or str(self.chat_id)

    @property
    def address(self) -> Address:
        return Address(self.chat_id, self.thread_id)
