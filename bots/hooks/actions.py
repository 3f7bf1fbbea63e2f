import secrets
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.dispatch import receiver
from django.utils import timezone

from access import audit
from access.audit import Actor
from bots.chat import buttons, unattended
from bots.hooks import prompts
from bots.models import Bot, Hook, HookDelivery
from bots.signals import bot_opened
from botyard.core.chores import chore
from botyard.core.errors import Refused
from botyard.core.text import storable
from sessions.models import Turn

PER_MINUTE = 20
MAX_WAITING = 20
REMEMBER = timedelta(days=30)


class TooMany(Refused):
    pass


@transaction.atomic
def save_hook(actor: Actor, hook: Hook) -> None:
    unattended.check(hook)
    prompts.check(hook.template)
    action = "webhook.changed" if hook.pk else "webhook.added"
    hook.secret = hook.secret or secrets.token_urlsafe(32)
    hook.save()
    audit.record(actor, hook.bot.tenant_id, action, hook, f"on {hook.bot}")


@transaction.atomic
def replace_secret(actor: Actor, hook: Hook) -> None:
    hook.secret = secrets.token_urlsafe(32)
    hook.save(update_fields=["secret"])
    audit.record(actor, hook.bot.tenant_id, "webhook.secret_replaced", hook)


@transaction.atomic
def accept(hook: Hook, digest: str, prompt: str) -> str:
    """Store a delivery, and start its turn if the bot can work. Returns what became of it."""
    # The lock orders this against a repeat, and against the bot being woken or connected.
    hook.bot = Bot.objects.select_for_update(no_key=True).get(pk=hook.bot_id)
    if hook.deliveries.filter(digest=digest).exists():
        return "duplicate"
    if hook.bot.mode == Bot.Mode.LOCKED:
        raise Refused(buttons.LOCKED)
    recent = hook.deliveries.filter(created_at__gt=timezone.now() - timedelta(minutes=1))
    if recent.count() >= PER_MINUTE:
        raise TooMany(f"A webhook takes {PER_MINUTE} deliveries a minute; send it again later.")
    if Hook.objects.filter(unattended.READY, pk=hook.pk).exists():
        hook.deliveries.create(digest=digest)
        _start(hook, prompt)
        return "started"
    if hook.deliveries.exclude(prompt="").count() >= MAX_WAITING:
        raise TooMany(f"{MAX_WAITING} deliveries already wait for the bot; wake or connect it.")
    hook.deliveries.create(digest=digest, prompt=storable(prompt))
    return "waiting"


@receiver(bot_opened)
def start_waiting(bot_id: int, **kwargs: Any) -> None:
    hooks = Hook.objects.filter(unattended.READY, bot=bot_id, enabled=True)
    for delivery in HookDelivery.objects.filter(hook__in=hooks).exclude(prompt="").order_by("pk"):
        hook = delivery.hook
        try:
            with transaction.atomic():
                _start(hook, delivery.prompt)
        except Refused as refusal:
            audit.record(audit.BOTYARD, hook.bot.tenant_id, "webhook.dropped", hook, refusal)
            delivery.delete()  # So that its sender can deliver it again.
        else:
            delivery.prompt = ""
            delivery.save(update_fields=["prompt"])


def _start(hook: Hook, prompt: str) -> None:
    unattended.start(hook, prompt, Turn.Origin.WEBHOOK, f"the webhook {hook}")


@chore(every=timedelta(hours=6))
def forget_old_deliveries() -> None:
    HookDelivery.objects.filter(created_at__lt=timezone.now() - REMEMBER).delete()
