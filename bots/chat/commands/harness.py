from bots import watch
from bots.chat import buttons
from bots.chat.visit import Visit
from bots.models import Bot
from botyard.core.errors import Refused

MAX_NOTES = 500


def harness(visit: Visit, argument: str) -> None:
    if visit.bot.mode == Bot.Mode.LOCKED:
        raise Refused(buttons.LOCKED)
    if not argument:
        raise Refused("Send /harness and some text. A script reads it with `botyard inbox`.")
    if visit.bot.notes.filter(person=visit.person).count() >= MAX_NOTES:
        raise Refused(
            f"{MAX_NOTES} of your notes are unread, so this one was not kept. "
            "Send it again once `botyard inbox` has run."
        )
    visit.bot.notes.create(person=visit.person, from_owner=visit.is_owner, text=argument)
    watch.ring(watch.NOTES)
    visit.reply("Left in the inbox for scripts.", silent=True)
