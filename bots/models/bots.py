from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator
from django.db import models

from access.models import Policy, Tenant
from bots.models.personas import Persona, voice_field
from bots.models.terminals import Terminal
from bots.telegram.address import Address
from botyard.core.fields import EncryptedTextField, validate_name
from botyard.core.models import Leased
from sessions.models import Session, Workspace


def validate_reaction(emoji: str) -> None:
    from telegram.constants import ReactionEmoji  # A fifth of a second that commands do without.

    if emoji not in list(ReactionEmoji):
        raise ValidationError("Telegram allows only some emoji as reactions; try 👀, 👍 or 👌.")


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
    fallback = models.ForeignKey(
        Workspace,
        models.SET_NULL,
        null=True,
        blank=True,
        related_name="+",
        verbose_name="fall back to",
        help_text="Takes its messages when a terminal lets go of it, or stops answering.",
    )
    ack_reaction = models.CharField(
        "acknowledge with",
        max_length=16,
        blank=True,
        validators=[validate_reaction],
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

    memory = models.BooleanField(
        default=False,
        help_text="Distil each closing session into notes that the chat's later sessions read.",
    )
    announce_return = models.BooleanField(
        "say when back", default=True, help_text="Tell owners when the service has been down."
    )
    lock_on_stranger = models.BooleanField(
        default=False, help_text="Lock the bot and alert its owners when a stranger writes to it."
    )
    lock_on_report = models.BooleanField(
        default=False, help_text="Give the agent a tool that locks the bot on a malicious request."
    )
    language = models.CharField(
        max_length=3,
        blank=True,
        validators=[RegexValidator(r"^[a-z]{2,3}\Z", "Use a language code such as en or de.")],
        help_text="Of voice notes, as a code such as en or de. Empty detects it.",
    )
    vocabulary = models.TextField(
        blank=True, max_length=1000, help_text="Names and jargon to listen for, one a line."
    )
    voice = voice_field()

    skills = models.JSONField(default=list, editable=False, help_text="Offered in the menu.")
    revision = models.PositiveIntegerField(
        default=0, editable=False, help_text="Raised to make its node start it afresh."
    )
    webhook = models.BooleanField(
        default=False, editable=False, help_text="It receives by webhook, and not by polling."
    )
    hooked = models.BooleanField(
        default=False, editable=False, help_text="Telegram may have a webhook for it."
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
    def webhook_url(self) -> str:
        return f"{settings.PUBLIC_URL}/telegram/{self.telegram_id}"

    @property
    def holder(self) -> "Claim | None":
        return getattr(self, "claim", None)

    @property
    def workspace(self) -> Workspace | None:
        return self.holder.workspace if self.holder else None

    @property
    def terminal(self) -> Terminal | None:
        return self.holder.terminal if self.holder and not self.workspace else None


class Claim(models.Model):
    """Who receives a bot's messages now. With no claim, they wait.

    One that names both is a terminal's, for which the workspace stands in until it is back.
    """

    bot = models.OneToOneField(Bot, models.CASCADE, related_name="claim")
    workspace = models.ForeignKey(Workspace, models.CASCADE, null=True, related_name="claims")
    terminal = models.ForeignKey(Terminal, models.CASCADE, null=True, related_name="claims")
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        if self.terminal is None:
            return str(self.workspace)
        terminal = f"{self.terminal} (stale)" if self.terminal.stale else str(self.terminal)
        return f"{self.workspace}, standing in for {terminal}" if self.workspace else terminal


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

    # Chosen with commands, and carried from one session to the next.
    persona = models.ForeignKey(
        Persona, models.SET_NULL, null=True, editable=False, related_name="+"
    )
    agent = models.CharField(max_length=10, blank=True, editable=False)
    model = models.CharField(max_length=100, blank=True, editable=False)
    effort = models.CharField(max_length=20, blank=True, editable=False)
    verbose = models.CharField(max_length=10, default="normal", editable=False)
    transcribe = models.CharField(max_length=10, default="good", editable=False)
    voice = models.CharField(max_length=10, default="off", editable=False)
    nudges = models.PositiveSmallIntegerField(
        default=0, editable=False, help_text="How many more times autopilot may continue."
    )
    notes = models.TextField(blank=True, editable=False, help_text="Its memory.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["bot", "chat_id", "thread_id"], name="one_chat")
        ]

    def __str__(self) -> str:
        return self.title or str(self.chat_id)

    @property
    def address(self) -> Address:
        return Address(self.chat_id, self.thread_id)


class Alarm(models.Model):
    """A tripwire that locked a bot."""

    bot = models.ForeignKey(Bot, models.CASCADE, related_name="alarms")
    reason = models.TextField()
    reported = models.BooleanField(default=False, help_text="The agent raised it.")
    false_alarm = models.BooleanField(
        default=False, help_text="The agent is told not to report the like of it again."
    )
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"Alarm {self.pk}"
