from django.db import transaction

from access.actions import pairing
from bots import outbox
from bots.chat import pairings
from bots.telegram.address import Address
from bots.telegram.rendering import code


@transaction.atomic
def tell_next(bot_id: int, policy_id: int) -> bool:
    """Send one stranger their pairing code. False if nobody is owed one."""
    if owed := pairing.take_owed(policy_id):
        outbox.say(
            bot_id,
            Address(owed.telegram_id),
            "Your pairing code is ",
            code(owed.code),
            "\n\nGive it to whoever runs this bot, who can approve it in the admin or with ",
            code(f"botyard pair {owed.code}"),
            ". It is good for an hour. Your message was not passed on.",
        )
        if owed.replies == 1:
            pairings.tell_owners(bot_id, owed)
    return owed is not None
