from django.db import models

from access.models import Tenant
from bots.models.bots import Bot


class Manager(models.Model):
    """A bot through which Telegram lets people make other bots, and hands over their tokens."""

    bot = models.OneToOneField(Bot, models.CASCADE, related_name="manager")
    shared = models.BooleanField(default=False, help_text="Every tenant may make bots through it.")

    def __str__(self) -> str:
        return f"@{self.bot.username}"


class Order(models.Model):
    """A member's request for a one-tap bot. It outlives the making, so the token can follow."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="+")
    manager = models.ForeignKey(Manager, models.CASCADE, related_name="orders")
    name = models.CharField(max_length=60)
    ordered_by = models.CharField(max_length=255)
    digest = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()

    creator = models.BigIntegerField(null=True, help_text="The account that opened the link.")
    telegram_id = models.BigIntegerField(null=True, help_text="The bot that they then made.")
    username = models.CharField(max_length=64, blank=True)
    changes = models.PositiveIntegerField(default=0, help_text="To its token, not yet fetched.")
    bot = models.OneToOneField(Bot, models.CASCADE, null=True, related_name="+")
    problem = models.TextField(blank=True)

    class Meta:
        verbose_name = "one-tap bot"

    def __str__(self) -> str:
        return self.name
