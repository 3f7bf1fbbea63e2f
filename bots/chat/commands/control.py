"""Commands on the bot itself. Each acts on this bot only."""

from django.utils import timezone

from access.models import AuditEntry
from bots.actions import modes
from bots.chat.visit import Visit
from bots.models import Bot, Incoming
from bots.telegram.rendering import Part, bold, code
from botyard.core.redaction import redact
from botyard.core.text import count, duration, one_line
from sessions.actions import turns
from sessions.models import Step, Turn

RECENT = 12
RECENT_TURNS = 200


def drop(visit: Visit, argument: str) -> None:
    here = modes.live_sessions(visit.bot).filter(address=visit.chat.address)
    dropped = sum(map(turns.drop, here)) + visit.kept.update(state=Incoming.State.DONE)
    visit.say(f"Dropped {count(dropped, 'waiting message')}." if dropped else "Nothing is queued.")


def kill(visit: Visit, argument: str) -> None:
    modes.kill_agents(visit.actor, visit.bot)
    visit.say("Killed this bot's agents and their background work. A message starts one again.")


def restart(visit: Visit, argument: str) -> None:
    modes.kill_agents(visit.actor, visit.bot)
    modes.restart(visit.actor, visit.bot)
    visit.say("Restarted this bot. Its conversations carry on where they were.")


def sleep(visit: Visit, argument: str) -> None:
    modes.set_mode(visit.actor, visit.bot, Bot.Mode.ASLEEP)
    visit.say("Asleep. Messages are kept until the bot is woken in the admin.")


def lock(visit: Visit, argument: str) -> None:
    modes.set_mode(visit.actor, visit.bot, Bot.Mode.LOCKED)
    visit.say("Locked. The bot does no work until it is unlocked in the admin.")


def echo(visit: Visit, argument: str) -> None:
    visit.say(argument or "Send /echo and some text, and it comes back.")


def logs(visit: Visit, argument: str) -> None:
    bot, now = visit.bot, timezone.now()
    entries = AuditEntry.objects.filter(tenant=bot.tenant_id, subject=bot.name).order_by("-pk")
    events = [(e.at, f"{e.action} by {e.actor}") for e in entries[:RECENT]]
    failed = Turn.objects.filter(session__bot=bot, state__in=[Turn.State.FAILED, Turn.State.CUT])
    events += [(t.created_at, t.notice) for t in failed.order_by("-pk")[:RECENT]]
    lines = [
        f"\n{duration((now - at).total_seconds())} ago: {one_line(text, 200)}"
        for at, text in sorted(events)[-RECENT:]
    ]
    visit.say(bold("Recent events"), *lines, f"\n\nNow: {bot.problem}" if bot.problem else "")


def issues(visit: Visit, argument: str) -> None:
    here = Turn.objects.filter(session__bot=visit.bot, session__address=visit.chat.address)
    recent = list(here.order_by("-pk").values_list("pk", flat=True)[:RECENT_TURNS])
    failed = Step.objects.filter(turn__in=recent, state=Step.State.FAILED).defer("detail")
    parts: list[Part] = []
    for step in list(failed.order_by("-pk")[:RECENT])[::-1]:
        parts += [bold(f"{step.tool} "), code(one_line(redact(step.text), 100))]
        parts.append(f"\n{one_line(redact(step.output), 200) or 'It did not finish.'}\n\n")
    visit.say(*parts or ["No tool has failed lately in this chat."])
