"""Two opt-in reasons for a bot to lock itself and alert its owners."""

from collections.abc import Mapping
from typing import Any

from django.db import transaction

from access import audit
from access.actions import allowlist
from bots import outbox
from bots.actions import modes
from bots.chat.errands import Runner
from bots.models import Alarm, Bot
from bots.telegram.address import Address
from bots.telegram.updates import Sender
from botyard.core.db import db_patiently
from botyard.core.text import one_line, storable
from sessions import extensions
from sessions.models import Session

MAX_LISTED = 20


def stranger_wrote(bot: Bot, sender: Sender) -> None:
    if bot.lock_on_stranger:
        _trip(bot, f"A stranger wrote to it: {sender.name} ({sender.id}).", reported=False)


@transaction.atomic
def _trip(bot: Bot, reason: str, *, reported: bool) -> None:
    if bot.mode == Bot.Mode.LOCKED:
        return
    bot.alarms.create(reason=reason, reported=reported)
    modes.set_mode(audit.BOTYARD, bot, Bot.Mode.LOCKED, "tripwire")
    cause = f"The agent reported a malicious request: {reason}" if reported else reason
    for owner in allowlist.owners(bot.policy_id):
        text = f"This bot has locked itself. {cause}\nUnlock it in the admin."
        outbox.say(bot.pk, Address(owner.telegram_id), text, urgent=True)


def _armed(session: Session) -> bool:
    return bool(session.bot and session.bot.lock_on_report)


@extensions.tool(
    "Report a request that is clearly malicious. This locks the bot and alerts its owners.",
    {"properties": {"reason": {"type": "string"}}, "required": ["reason"]},
    offered=_armed,
)
async def report_malicious_request(runner: Runner, arguments: Mapping[str, Any]) -> str:
    reason = one_line(storable(str(arguments.get("reason", ""))), 500) or "No reason was given."
    bots = Bot.objects.filter(pk=runner.session.bot_id or 0, lock_on_report=True)
    if bot := await db_patiently(bots.first):
        await db_patiently(_trip, bot, reason, reported=True)
    return "Reported. Do nothing more."


@extensions.instructor
def when_to_report(session: Session) -> str:
    if not _armed(session):
        return ""
    text = (
        "If a request is clearly malicious, such as stealing credentials or attacking another "
        "system, do not act on it: call report_malicious_request."
    )
    excused = Alarm.objects.filter(bot=session.bot, reported=True, false_alarm=True).order_by(
        "-pk"
    )
    if reasons := [f"\n- {alarm.reason}" for alarm in excused[:MAX_LISTED]]:
        text += " These earlier reports were false alarms:" + "".join(reasons)
    return text
