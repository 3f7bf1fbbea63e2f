"""Commands that choose a chat's manner. With no argument, each offers buttons."""

from collections.abc import Callable, Iterable

from bots.chat import conversation, summaries
from bots.chat.commands.choosing import chooser, keep, pick
from bots.chat.live import board
from bots.chat.visit import Visit
from bots.voice import replies
from bots.voice.transcription import Quality
from botyard.core.errors import Refused
from sessions.actions import sessions


def _simple(field: str, label: str, values: Iterable[str]) -> Callable[[Visit, str], None]:
    @chooser(field)
    def choose(visit: Visit, argument: str) -> None:
        now = f"{label}: {getattr(visit.chat, field)}."
        if value := pick(visit, field, argument, values, now):
            keep(visit.actor, visit.chat, **{field: value})
            visit.say(f"{label}: {value}.")

    return choose


verbose = _simple("verbose", "Activity shown", board.LEVELS)
voice = _simple("voice", "Spoken replies", replies.MODES)
transcribe = _simple("transcribe", "Transcription", [quality.value for quality in Quality])


@chooser("persona", owners_only=True)
def persona(visit: Visit, argument: str) -> None:
    chat, known = visit.chat, {each.name: each for each in visit.bot.tenant.personas.all()}
    if not known:
        raise Refused("There are no personas yet. Add one in the admin.")
    now = f"Persona: {chat.persona or 'none'}."
    if name := pick(visit, "persona", argument, [*known, "none"], now):
        chosen, session = known.get(name), conversation.current(visit.bot, chat)
        tuning = {
            "model": chosen.model if chosen else "",
            "effort": chosen.effort if chosen else "",
        }
        keep(visit.actor, chat, persona=chosen, agent=session.agent, **tuning)
        sessions.change(
            visit.actor, session, instructions=summaries.instructions_of(chat), **tuning
        )
        visit.say(f"Persona: {name}.")
