"""An owner's two ways to answer a pairing from Telegram: a notice with buttons, and /pair."""

from datetime import timedelta

from django.utils import timezone

from access.actions import allowlist, pairing
from access.models import Allowed, Pairing
from bots import outbox
from bots.chat import buttons
from bots.chat.visit import Visit
from bots.models import Outgoing
from bots.outbox import button
from bots.telegram.address import Address
from bots.telegram.rendering import Part, code
from botyard.core.errors import Refused
from botyard.core.text import one_line, printable

NOTICES_AN_HOUR = 3
"""For each bot, however many strangers write. /pair works for the rest."""

_KEY = "pairing:"


def tell_owners(bot_id: int, asking: Pairing) -> None:
    since = timezone.now() - timedelta(hours=1)
    sent = Outgoing.objects.filter(bot=bot_id, key__startswith=_KEY, created_at__gt=since)
    if sent.values("key").distinct().count() >= NOTICES_AN_HOUR:
        return
    choices = [
        button("Let in as a guest", "pairing", asking.pk, "guest"),
        button("Turn away", "pairing", asking.pk, "deny"),
    ]
    text = (*_who(asking), " asks to use this bot. Anyone can take any name, so check the id.")
    for owner in allowlist.owners(asking.policy_id):
        to, key = Address(owner.telegram_id), f"{_KEY}{asking.pk}"
        outbox.say(bot_id, to, *text, key=key, buttons=[choices], silent=True)


def _who(asking: Pairing) -> list[Part]:
    # As code, which Telegram does not turn into a link or a command.
    handle = f"@{asking.username}, " if asking.username else ""
    return [
        code(printable(one_line(asking.name, 64)) or "?"),
        f" ({handle}id {asking.telegram_id})",
    ]


@buttons.on_press("pairing", owners_only=True, while_asleep=True)
def answer(visit: Visit, pairing_id: int, choice: str) -> str:
    if not (asking := pairing.waiting().filter(policy=visit.bot.policy_id, pk=pairing_id).first()):
        return "That request has expired or was answered."
    _settle(visit, asking, Allowed.Role.GUEST if choice == "guest" else "")
    return ""


def pair(visit: Visit, argument: str) -> None:
    words = argument.lower().split()
    role = words.pop() if words and words[-1] in Allowed.Role.values else Allowed.Role.GUEST
    if not words:
        raise Refused("Send /pair and the code that they were given. Add owner to make them one.")
    asking = pairing.by_code(pairing.waiting().filter(policy=visit.bot.policy_id), "".join(words))
    _settle(visit, asking, role)
    visit.reply(*_who(asking), f" is now {role} of this bot, and is being told.")


def _settle(visit: Visit, asking: Pairing, role: str) -> None:
    """No role turns them away."""
    if role:
        pairing.approve(visit.actor, asking, role)
    else:
        pairing.deny(visit.actor, asking)
    key, outcome = f"{_KEY}{asking.pk}", "let in" if role else "turned away"
    news = f" was {outcome} by {visit.person.name}."
    for address in outbox.addresses_of(visit.bot.pk, key):
        outbox.say(visit.bot.pk, address, *_who(asking), news, key=key)
