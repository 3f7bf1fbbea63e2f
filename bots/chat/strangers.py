from django.db import transaction

from access.actions import allowlist, pairing
from bots import outbox
from bots.chat import pairings
from bots.telegram.address import Address
from bots.telegram.rendering import code


@transaction.atomic
def tell_next(bot_id: int, policy_id: int) -> bool:
    """Send one stranger their pairing code. False if nobody is owed one."""
    if owed := pairing.take_owed(policy_id):
        command = "/pair" if allowlist.owners(policy_id).exists() else "botyard pair"
        outbox.say(
            bot_id,
            Address(owed.telegram_id),
            "Your pairing code is ",
            code(owed.code),
            "\n\nWithin the hour, give it to whoever runs this bot. They can let you in with ",
            code(f"{command} {owed.code}"),
            " or in the admin. Until then, what you write here is not kept.",
        )
        if owed.replies == 1:
            pairings.tell_owners(bot_id, owed)
    return owed is not None
