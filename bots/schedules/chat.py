"""Making schedules from a chat: an owner's /schedule, and the agent's tool."""

from collections.abc import Mapping
from typing import Any

from access.audit import Actor
from bots import outbox
from bots.chat import buttons, conversation
from bots.chat.errands import Runner
from bots.chat.visit import Visit
from bots.models import Schedule
from bots.schedules import actions, timing
from bots.telegram.rendering import Part, bold
from botyard.core.db import db_patiently
from botyard.core.errors import Refused
from botyard.core.text import one_line
from sessions import extensions
from sessions.models import Session

USAGE = (
    f"Send /schedule, a time and a prompt, like /schedule daily 09:00 Check the build.\n"
    f"Times: {timing.FORMS}."
)


def command(visit: Visit, argument: str) -> None:
    match argument.lower().split():
        case [] | ["list"]:
            _list(visit)
        case ["remove" | "delete" | "cancel", *numbers]:
            number = "".join(numbers).lstrip("#")
            visit.say(remove(visit, int(number) if number.isdecimal() and len(number) < 19 else 0))
        case _:
            when, prompt = timing.split(argument)
            schedule = Schedule(
                bot=visit.bot, chat=visit.chat, person=visit.person, when=when, prompt=prompt
            )
            actions.set_time(schedule)
            actions.add_schedule(visit.actor, schedule)
            visit.say(f"{schedule} is set. {summary(schedule)}", buttons=[[_button(schedule)]])


def summary(schedule: Schedule) -> str:
    if not schedule.next_at:
        return f"{timing.describe(schedule.when)}. Paused. {schedule.problem}".strip()
    first = timing.local(schedule.next_at, schedule.bot.tenant.zone)
    if timing.repeats(schedule.when):
        return f"{timing.describe(schedule.when)}. Next: {first}."
    return f"Once: {first}."


def _list(visit: Visit) -> None:
    """A group sees only its own, since a prompt may be private."""
    schedules, parts = visit.bot.schedules.all(), list[Part]()
    if not visit.chat.address.private:
        schedules = schedules.filter(chat=visit.chat)
    for each in schedules:
        parts += [bold(str(each)), f"\n{summary(each)}\n{one_line(each.prompt, 100)}\n\n"]
    keyboard = [[_button(each)] for each in schedules]
    visit.say(*(parts or ["There are no schedules yet. "]), USAGE, buttons=keyboard)


def _button(schedule: Schedule) -> outbox.Button:
    return outbox.button(f"Remove {schedule.pk}", "unschedule", schedule.pk)


@buttons.on_press("unschedule", owners_only=True)
def remove(visit: Visit, number: int) -> str:
    if not (schedule := visit.bot.schedules.filter(pk=number).first()):
        raise Refused("This bot has no schedule with that number; /schedule lists them.")
    actions.remove_schedule(visit.actor, schedule)
    return f"Removed schedule {number}."


@extensions.tool(
    "Have a prompt sent to you in this chat later, once or repeatedly. An owner approves it "
    f"first. `when` is by the user's clock, in one of these forms: {timing.FORMS}.",
    {
        "properties": {"when": {"type": "string"}, "prompt": {"type": "string"}},
        "required": ["when", "prompt"],
    },
    offered=lambda session: bool(session.bot_id),
)
async def schedule_prompt(runner: Runner, arguments: Mapping[str, Any]) -> str:
    person_id = runner.recorder.turn.person_id if runner.recorder else None
    schedule = await db_patiently(_draft, runner.session, person_id, arguments)
    times = await db_patiently(summary, schedule)
    decision = await runner.overseer.request(
        tool="schedule_prompt", summary=times, detail=f"{times}\n\n{schedule.prompt}"
    )
    if not decision.allowed:
        raise Refused(decision.message)
    await db_patiently(actions.add_schedule, Actor(f"The agent of {runner.session}"), schedule)
    return f"{schedule} is set. {times} An owner can remove it with /schedule."


def _draft(session: Session, person_id: int | None, arguments: Mapping[str, Any]) -> Schedule:
    if not (chat := conversation.chat_of(session)):
        raise Refused("This session has no chat to run a schedule in.")
    when, prompt = (str(arguments.get(name, "")) for name in ("when", "prompt"))
    schedule = Schedule(bot=chat.bot, chat=chat, person_id=person_id, when=when, prompt=prompt)
    actions.set_time(schedule)
    actions.check(schedule)
    return schedule
