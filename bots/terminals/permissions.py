"""Relays a terminal's permission prompts to a bot's owners, and their answers back."""

from django.db import transaction

from access import audit
from access.actions import allowlist
from bots import outbox, watch
from bots.chat import buttons
from bots.chat.visit import Visit
from bots.models import PermissionPrompt, Terminal
from bots.telegram.address import Address
from bots.telegram.rendering import Part, bold, pre
from bots.terminals.deliveries import held_by
from botyard.core.redaction import redact
from botyard.core.text import clip, one_line, storable
from botyard.remote.wire import Permission

Verdict = PermissionPrompt.Verdict


@transaction.atomic
def relay(terminal: Terminal, request: Permission) -> None:
    """Through one bot only: the one that the terminal names, if it still holds it."""
    bots = held_by(terminal)
    if not (bot := bots.filter(name=request.bot).first() or bots.first()):
        return
    prompt, created = terminal.prompts.get_or_create(
        request_id=storable(request.request_id),
        tool=one_line(storable(request.tool), 200),
        detail=redact(storable(clip(request.detail, 3000))),
        defaults={"bot": bot},
    )
    choices = [
        outbox.button("Allow", "prompt", prompt.pk, Verdict.ALLOW),
        outbox.button("Deny", "prompt", prompt.pk, Verdict.DENY),
    ]
    for owner in allowlist.owners(bot.policy_id) if created else ():
        address = Address(owner.telegram_id)
        outbox.say(bot.pk, address, *_request(prompt), key=_key(prompt), buttons=[choices])


@buttons.on_press("prompt", owners_only=True, while_asleep=True)
def answer(visit: Visit, prompt_id: int, verdict: str) -> str:
    bot = visit.bot
    if bot.terminal is None or verdict not in Verdict.values:
        return buttons.STALE
    pending = bot.terminal.prompts.filter(pk=prompt_id, bot=bot, verdict="")
    if not ((prompt := pending.first()) and pending.update(verdict=verdict)):
        return "That request was already settled."
    outcome = Verdict(verdict).label
    audit.record(visit.actor, bot.tenant_id, f"prompt.{outcome.lower()}", bot, prompt.tool)
    for address in outbox.addresses_of(bot.pk, key := _key(prompt)):
        outbox.say(
            bot.pk, address, *_request(prompt), f"\n{outcome} by {visit.actor.name}.", key=key
        )
    watch.ring(watch.terminal(prompt.terminal_id))
    return ""


def _request(prompt: PermissionPrompt) -> list[Part]:
    title = f"Terminal {prompt.terminal.label} asks to use {prompt.tool}"
    return [bold(title), "\n", pre(prompt.detail)]


def _key(prompt: PermissionPrompt) -> str:
    return f"prompt:{prompt.pk}"
