from django.db import models

from access.models.tenants import Tenant


class Role(models.TextChoices):
    OWNER = "owner"
    GUEST = "guest"


class Person(models.Model):
    """A Telegram account, as one tenant knows it."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="people")
    telegram_id = models.BigIntegerField("Telegram id")
    name = models.CharField(max_length=200, blank=True)
    username = models.CharField(max_length=64, blank=True)

    class Meta:
        verbose_name_plural = "people"
        constraints = [
            models.UniqueConstraint(fields=["tenant", "telegram_id"], name="one_person")
        ]

    def __str__(self) -> str:
        return f"{self.name} ({self.telegram_id})" if self.name else str(self.telegram_id)


class Policy(models.Model):
    """Who may reach a bot. An empty allowlist means nobody."""

    class Mode(models.TextChoices):
        PAIRING = "pairing", "Pairing: strangers get a code"
        ALLOWLIST = "allowlist", "Allowlist: strangers are ignored"
        DISABLED = "disabled", "Disabled: everyone is ignored"

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="policies")
    name = models.CharField(max_length=60, editable=False)
    dm_mode = models.CharField(
        "DM mode",
        max_length=10,
        choices=Mode,
        default=Mode.PAIRING,
        help_text="What happens to private messages. Disabled also silences groups.",
    )

    class Meta:
        verbose_name_plural = "policies"

    def __str__(self) -> str:
        return self.name


class Group(models.Model):
    """A Telegram group that the bot was added to. It is ignored until it is enabled."""

    policy = models.ForeignKey(Policy, models.CASCADE, related_name="groups")
    chat_id = models.BigIntegerField("chat id", help_text="Telegram's id for the group.")
    title = models.CharField(max_length=255, blank=True, help_text="As shown in Telegram.")
    enabled = models.BooleanField(
        default=False, help_text="The bot's people, and those listed for the group, are answered."
    )
    require_mention = models.BooleanField(
        default=True, help_text="Answer only commands, mentions and replies to the bot."
    )
    mention_patterns = models.TextField(
        blank=True, help_text="Regular expressions that also count as a mention, one a line."
    )
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["policy", "chat_id"], name="one_group")]

    def __str__(self) -> str:
        return self.title or str(self.chat_id)


class Allowed(models.Model):
    """One entry of an allowlist: the bot's own or, with `group`, that group's."""

    Role = Role

    policy = models.ForeignKey(Policy, models.CASCADE, related_name="allowlist")
    group = models.ForeignKey(
        Group,
        models.CASCADE,
        null=True,
        blank=True,
        related_name="allowlist",
        help_text="Admit this person in this group only, as a guest.",
    )
    person = models.ForeignKey(Person, models.CASCADE, related_name="allowed")
    role = models.CharField(
        max_length=10,
        choices=Role,
        default=Role.GUEST,
        help_text="Owners approve tool requests, their own and guests'.",
    )
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        verbose_name = "allowlist entry"
        verbose_name_plural = "allowlist"
        constraints = [
            models.UniqueConstraint(fields=["policy", "person", "group"], name="once_in_a_group"),
            models.UniqueConstraint(
                fields=["policy", "person"], condition=models.Q(group=None), name="allowed_once"
            ),
        ]

    def __str__(self) -> str:
        return f"{self.person}, {self.role} of {self.policy}"

    @property
    def is_owner(self) -> bool:
        return self.role == Role.OWNER and self.group_id is None


class Pairing(models.Model):
    """A stranger's request to be let in. Approving it deletes it, so a code works once."""

    policy = models.ForeignKey(Policy, models.CASCADE, related_name="pairings")
    code = models.CharField(max_length=6, unique=True)
    telegram_id = models.BigIntegerField("Telegram id")
    name = models.CharField(max_length=200, blank=True)
    username = models.CharField(max_length=64, blank=True)
    denied = models.BooleanField(default=False)
    messages = models.PositiveIntegerField(default=1)
    replies = models.PositiveSmallIntegerField(default=0)
    asked_at = models.DateTimeField(null=True, help_text="Set while a reply is owed.")
    expires_at = models.DateTimeField(db_index=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["policy", "telegram_id"], name="one_pairing")
        ]

    def __str__(self) -> str:
        return f"{self.name} ({self.telegram_id})"


class Invite(models.Model):
    """A link that pairs whoever opens it, once. Only a digest of its secret is kept."""

    policy = models.ForeignKey(Policy, models.CASCADE, related_name="invites")
    digest = models.CharField(max_length=64, unique=True, editable=False)
    role = models.CharField(
        max_length=10,
        choices=Role,
        blank=True,
        help_text="Empty in a link made for a first owner, which lapses once the bot has one.",
    )
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Invite to {self.policy}"
