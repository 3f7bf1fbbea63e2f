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
from bots.terminals.presence import held_by
from botyard.core.redaction import redact
from botyard.core.text import count, one_line, storable

Verdict = PermissionPrompt.Verdict

# Fits one message even if each character is two of the units that Telegram counts.
SHOWN = 1600
WHOLE = "request.txt"


@transaction.atomic
def relay(terminal: Terminal, bot_name: str, request_id: str, tool: str, detail: str) -> None:
    """Through one bot only: the one that the terminal names, if it still holds it."""
    bots = held_by(terminal)
    if not (bot := bots.filter(name=bot_name).first() or bots.first()):
        return
    prompt, created = terminal.prompts.get_or_create(
        request_id=storable(request_id),
        tool=one_line(storable(tool), 200),
        detail=redact(storable(detail)),
        defaults={"bot": bot},
    )
    choices = [
        outbox.button("Allow", "prompt", prompt.pk, Verdict.ALLOW),
        outbox.button("Deny", "prompt", prompt.pk, Verdict.DENY),
    ]
    for owner in allowlist.owners(bot.policy_id) if created else ():
        address = Address(owner.telegram_id)
        if len(prompt.detail) > SHOWN:
            outbox.send_file(bot.pk, address, WHOLE, prompt.detail.encode())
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
    if (hidden := len(prompt.detail) - SHOWN) <= 0:
        return [bold(title), "\n", pre(prompt.detail)]
    # The end of a command matters as much as its start.
    gap = f"\n{count(hidden, 'more character')} here; read {WHOLE} first.\n"
    start, end = prompt.detail[: SHOWN // 2], prompt.detail[-SHOWN // 2 :]
    return [bold(title), "\n", pre(start), bold(gap), pre(end)]


def _key(prompt: PermissionPrompt) -> str:
    return f"prompt:{prompt.pk}"
