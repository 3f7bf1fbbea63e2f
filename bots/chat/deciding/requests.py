"""Shows what an agent is waiting for, to whoever may answer."""

import re
from typing import Any

from django.dispatch import receiver

from access import audit
from access.actions import allowlist
from bots import outbox
from bots.models import Bot
from bots.outbox import Keyboard, button
from bots.telegram.address import Address
from bots.telegram.rendering import Part, bold, italic, pre, render
from botyard.core.redaction import redact
from botyard.core.text import clip, count, one_line
from sessions import grants
from sessions.actions import approvals
from sessions.models import Approval
from sessions.signals import approval_changed

# Even as emoji, which count double, this much stays within one message.
SHOWN = 1700
MAX_OPTIONS = 12
NO_OWNER = "This bot has no owner to approve that."
# The audit trail needs this part of an actor's name, and a chat does not.
_TELEGRAM_ID = re.compile(r"( \(\d+\))? on Telegram\Z")

OUTCOMES: dict[str, str] = {
    Approval.State.ALLOWED: "Allowed by {who}.",
    Approval.State.DENIED: "Denied by {who}.",
    Approval.State.EXPIRED: "Denied: nobody answered in time.",
    Approval.State.WITHDRAWN: "No longer needed.",
}


def key_of(approval: Approval) -> str:
    return f"approval:{approval.pk}"


@receiver(approval_changed)
def show(approval: Approval, **kwargs: Any) -> None:
    if not (bot := approval.session.bot):
        return
    if approval.state != Approval.State.PENDING:
        for address in outbox.addresses_of(bot.pk, key_of(approval)):
            parts = _text(approval, address)
            outbox.say(bot.pk, address, *parts, "\n", _outcome(approval), key=key_of(approval))
        return
    here, places = Address.parse(approval.session.address), _places(bot, approval)
    if approval.kind == Approval.Kind.PLAN:
        outbox.send(bot.pk, here, render(approval.detail), silent=True)
    for address in places:
        put(bot.pk, address, approval)
    if not places:
        approvals.settle(audit.BOTYARD, approval, Approval.State.DENIED, NO_OWNER)
    if here not in places and not (approval.turn and approval.turn.quiet):
        waiting = f"Waiting for an owner to allow {approval.tool}."
        outbox.say(bot.pk, here, waiting if places else NO_OWNER, silent=True)


def put(bot_id: int, address: Address, approval: Approval) -> None:
    parts = _text(approval, address)
    if approval.grant:
        whose = "this person's" if address != Address.parse(approval.session.address) else "your"
        covered = f"{grants.describe(approval.grant)}, in {whose} turns"
        parts.append(italic(f"\n“For this session” covers {covered}."))
    outbox.say(bot_id, address, *parts, key=key_of(approval), buttons=_keyboard(approval))


def whole_detail(approval: Approval) -> str:
    """With secrets masked, and characters that could disguise a command spelled out."""
    text = redact(approval.detail or approval.summary)
    if text.replace("\n", "").replace("\t", "").isprintable():
        return text
    return "".join(c if c.isprintable() or c in "\n\t" else f"<U+{ord(c):04X}>" for c in text)


def _outcome(approval: Approval) -> str:
    who, reply = _TELEGRAM_ID.sub("", approval.decided_by), one_line(approval.reply, 100)
    match approval.kind, approval.state:
        case Approval.Kind.QUESTION, Approval.State.ALLOWED:
            return f"→ {reply}"
        case Approval.Kind.PLAN, Approval.State.ALLOWED:
            return f"Approved by {who}."
        case Approval.Kind.PLAN, Approval.State.DENIED if reply:
            return f"To change, says {who}: {reply}"
    return OUTCOMES[approval.state].format(who=who)


def _places(bot: Bot, approval: Approval) -> list[Address]:
    """The chat itself, unless a tool needs an owner and none of them asked there."""
    here, owners = Address.parse(approval.session.address), list(allowlist.owners(bot.policy_id))
    asker = approval.turn.person if approval.turn else None
    in_private = [Address(owner.telegram_id) for owner in owners]
    if (
        approval.kind != Approval.Kind.TOOL
        or asker in owners
        or Address(here.chat_id) in in_private
    ):
        return [here]
    return in_private


def _text(approval: Approval, address: Address) -> list[Part]:
    pending = approval.state == Approval.State.PENDING
    if approval.kind == Approval.Kind.PLAN:
        return [bold("Go ahead with this plan?"), "\nOr write what to change." if pending else ""]
    if approval.kind == Approval.Kind.QUESTION:
        notes = [f"\n• {label}: {note}" for label, note in approval.options if note]
        return [
            bold(clip(approval.summary, 700)),
            clip("".join(notes), 900),
            "\nOr type an answer." if pending else "",
        ]
    detail, asker = whole_detail(approval), approval.turn.person if approval.turn else None
    name = clip(approval.tool.rpartition("__")[2], 60)
    whose = asker.name if asker and asker.telegram_id != address.chat_id else ""
    parts: list[Part] = [bold(f"Allow {name}?"), f" For {clip(whose, 60)}\n" if whose else "\n"]
    parts.append(pre(detail[:SHOWN], "diff" if detail.startswith("--- ") else ""))
    if len(detail) > SHOWN:
        parts.append(bold(f"\nNot shown: {count(len(detail) - SHOWN, 'more character')}."))
    return parts


def _keyboard(approval: Approval) -> Keyboard:
    pk = approval.pk
    if approval.kind == Approval.Kind.PLAN:
        return [[button("Approve", "plan", pk, "approve"), button("Revise", "plan", pk, "revise")]]
    if approval.kind == Approval.Kind.QUESTION:
        rows = [
            [button(("☑ " if n in approval.ticked else "") + label, "option", pk, n)]
            for n, (label, _) in enumerate(approval.options[:MAX_OPTIONS])
        ]
        return [*rows, [button("Done", "ticked", pk)]] if approval.multiple else rows
    rows = [[button("Allow", "approval", pk, "allow"), button("Deny", "approval", pk, "deny")]]
    if approval.grant:
        rows.append([button("Allow for this session", "approval", pk, "session")])
    if len(whole_detail(approval)) > SHOWN:
        rows.append([button("Show all", "approval", pk, "show")])
    return rows
