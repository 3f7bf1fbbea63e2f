"""Shows an agent's requests to a bot's owners, and takes their answers."""

from typing import Any

from django.dispatch import receiver

from access.actions import allowlist
from bots import outbox
from bots.chat import buttons
from bots.chat.visit import Visit
from bots.models import Bot
from bots.outbox import button
from bots.telegram.address import Address
from bots.telegram.rendering import Part, bold, pre
from botyard.core.redaction import redact
from botyard.core.text import clip
from sessions.actions import approvals
from sessions.models import Approval
from sessions.signals import approval_changed

OUTCOMES: dict[str, str] = {
    Approval.State.ALLOWED: "Allowed by {who}.",
    Approval.State.DENIED: "Denied by {who}.",
    Approval.State.EXPIRED: "Denied: nobody answered in time.",
    Approval.State.WITHDRAWN: "No longer needed.",
}


@receiver(approval_changed)
def show(approval: Approval, **kwargs: Any) -> None:
    if not (bot := approval.session.bot):
        return
    key, request = f"approval:{approval.pk}", _request(approval)
    if approval.state != Approval.State.PENDING:
        outcome = OUTCOMES[approval.state].format(who=approval.decided_by)
        for address in outbox.addresses_of(bot.pk, key):
            outbox.say(bot.pk, address, *request, "\n", outcome, key=key)
        return
    choices = [
        button("Allow", "approval", approval.pk, "allow"),
        button("Deny", "approval", approval.pk, "deny"),
    ]
    for address in _deciders(bot, approval):
        outbox.say(bot.pk, address, *request, key=key, buttons=[choices])


def _request(approval: Approval) -> list[Part]:
    detail = clip(redact(approval.detail or approval.summary), 1500)
    return [bold(f"The agent asks to use {approval.tool or approval.kind}"), "\n", pre(detail)]


def _deciders(bot: Bot, approval: Approval) -> list[Address]:
    """The chat itself if an owner asked; otherwise each owner, in private."""
    owners = list(allowlist.owners(bot.policy_id))
    here = Address.parse(approval.session.address)
    if approval.turn and approval.turn.person in owners:
        return [here]
    return [Address(owner.telegram_id) for owner in owners]


@buttons.on_press("approval", owners_only=True)
def answer(visit: Visit, approval_id: int, choice: str) -> str:
    approval = Approval.objects.filter(pk=approval_id, session__bot=visit.bot).first()
    if approval and approvals.decide(visit.actor, approval, allowed=choice == "allow"):
        return ""
    return "That request was already settled."
