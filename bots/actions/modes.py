"""Changes to whether a bot works. They are apart from `bots` so that the chat can make them."""

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from access import audit
from access.audit import Actor
from bots import hints
from bots.models import Alarm, Bot
from bots.signals import bot_opened
from botyard.core.doorbell import doorbell
from botyard.core.errors import Refused
from sessions.actions import sessions
from sessions.models import Errand, Session, Turn, Workspace


@transaction.atomic
def set_mode(
    actor: Actor, bot: Bot, mode: str, reason: str = "", *, unlocking: bool = False
) -> None:
    """A lock may be a tripwire's, so nothing lifts it in passing."""
    row = Bot.objects.filter(pk=bot.pk)
    if not (unlocking or mode == Bot.Mode.LOCKED):
        row = row.exclude(mode=Bot.Mode.LOCKED)
    if not row.update(mode=mode):
        raise Refused(f"{bot} is locked; first unlock it in the admin or at the command line.")
    bot.mode = mode
    note_change(actor, bot, f"bot.{mode}", reason)
    if mode == Bot.Mode.LOCKED:
        kill_agents(actor, bot)
    elif mode == Bot.Mode.AWAKE:
        bot_opened.send(Bot, bot_id=bot.pk)


@transaction.atomic
def restart(actor: Actor, bot: Bot, action: str = "bot.restarted") -> None:
    """Have its node drop its connections to Telegram and start it afresh."""
    Bot.objects.filter(pk=bot.pk).update(revision=F("revision") + 1)
    note_change(actor, bot, action)


def live_sessions(bot: Bot) -> QuerySet[Session]:
    """Those that have an agent, or are about to."""
    turns = Turn.objects.filter(state__in=Turn.OPEN).values("session")
    errands = Errand.objects.values("session")
    return bot.sessions.filter(Q(node__isnull=False) | Q(pk__in=turns) | Q(pk__in=errands))


def kill_agents(actor: Actor, bot: Bot, *, quiet: bool = False) -> None:
    for session in live_sessions(bot):
        sessions.kill(actor, session, quiet=quiet)


@transaction.atomic
def excuse(actor: Actor, alarm: Alarm) -> None:
    alarm.false_alarm = True
    alarm.save(update_fields=["false_alarm"])
    outdate_agents(alarm.bot)
    audit.record(actor, alarm.bot.tenant_id, "alarm.excused", alarm.bot, alarm)


def outdate_agents(bot: Bot) -> None:
    """A live agent starts afresh, with a new prompt and tools, once its workspace has changed."""
    used = live_sessions(bot).values("workspace")
    Workspace.objects.filter(pk__in=used).update(updated_at=timezone.now())


def note_change(actor: Actor, bot: Bot, action: str, detail: str = "") -> None:
    audit.record(actor, bot.tenant_id, action, bot, detail)
    doorbell.ring(hints.CHANGED if bot.node_id else hints.UNOWNED, bot.pk)
