"""Commands about a chat's sessions and what was said in them."""

import asyncio

from django.db.models import QuerySet
from django.utils import timezone

from bots import outbox
from bots.chat import buttons, conversation, errands
from bots.chat.errands import Runner
from bots.chat.visit import Visit
from bots.models import Bot, Chat
from bots.telegram.rendering import Part, bold, code, pre
from botyard.core.db import db_patiently
from botyard.core.errors import Refused
from botyard.core.text import count, duration, one_line
from sessions import extensions, transcripts
from sessions.actions import sessions
from sessions.actions.errands import send_errand
from sessions.agents import registry
from sessions.models import Session, Turn
from sessions.runtime.blueprint import place_of

LISTED = 8


def history(visit: Visit, argument: str) -> None:
    parts: list[Part] = []
    latest = transcripts.spoken_turns(conversation.started(visit)).reverse()[:LISTED]
    for turn in reversed(list(latest)):
        said = one_line(turn.answer(), 200) or turn.notice or turn.get_state_display()
        parts += [bold(one_line(transcripts.request_of(turn), 150)), f"\n{said}\n\n"]
    visit.say(*parts or ["Nothing has been said in this session."])


def context(visit: Visit, argument: str) -> None:
    visit.say(_context(conversation.started(visit)), " /compact frees some.")


def _context(session: Session) -> str:
    used, limit = session.context_tokens, session.context_limit
    share = f" of {limit:,} ({used / limit:.0%})" if limit else ""
    return f"Context: {used:,} tokens{share}."


def compact(visit: Visit, argument: str) -> None:
    conversation.started(visit)
    conversation.ask(visit, "", mode=Turn.Mode.COMPACT)


def session(visit: Visit, argument: str) -> None:
    send_errand(conversation.started(visit), "session", for_owner=visit.is_owner)


@extensions.errand("session")
async def describe(runner: Runner, for_owner: bool) -> None:
    it = await runner.reread()
    turns = await db_patiently(transcripts.spoken_turns(it).count)
    parts: list[Part] = [
        bold(it.title or str(it)),
        f"\n{it.get_agent_display()}, {it.model or it.workspace.model or 'default'} model, ",
        f"{it.effort or 'default'} effort\nWorkspace {it.workspace}, in /{it.cwd}\n",
        f"{count(turns, 'turn')}. {_context(it)}\n",
        code(it.conversation),
    ]
    if for_owner and it.conversation:
        kind, place = await asyncio.to_thread(registry.load, it.agent), place_of(it)
        parts.append("\n\nTo continue it in a terminal on the host, send /kill, then run:\n")
        parts.append(pre(kind.terminal_command(place.cwd, place.state, it.conversation), "sh"))
        if it.workspace.sandboxed:
            parts.append("\nThere it has no sandbox, and runs any hooks that the agent has left.")
    await errands.say(runner, *parts)


def export(visit: Visit, argument: str) -> None:
    send_errand(conversation.started(visit), "export")


@extensions.errand("export")
async def send_transcript(runner: Runner) -> None:
    pages, after = [f"# {runner.session.title or runner.session}\n"], 0
    while page := await db_patiently(transcripts.as_markdown, runner.session, after):
        text, after = page
        pages.append(text)
    await errands.send_file(runner, f"session-{runner.session.pk}.md", "".join(pages).encode())


def resume(visit: Visit, argument: str) -> None:
    now = timezone.now()
    rows = [
        [
            outbox.button(
                f"{duration((now - each.active_at).total_seconds())} ago: {each.title or each}",
                "resume",
                each.pk,
            )
        ]
        for each in _resumable(visit.bot, visit.chat).order_by("-active_at")[:LISTED]
    ]
    visit.say("Which session?" if rows else "This chat has no other session here.", buttons=rows)


def _resumable(bot: Bot, chat: Chat) -> QuerySet[Session]:
    here = bot.sessions.filter(
        address=chat.address, workspace=conversation.workspace_of(bot, chat)
    )
    return here.exclude(conversation="").exclude(pk=chat.session_id or 0)


@buttons.on_press("resume")
def resume_chosen(visit: Visit, session_id: int) -> str:
    chosen = _resumable(visit.bot, visit.chat).filter(pk=session_id).first()
    if chosen is None:
        raise Refused("That session cannot be resumed from here. Send /resume for a new list.")
    conversation.leave(visit.actor, visit.bot, visit.chat)
    sessions.revive(visit.actor, chosen)
    visit.chat.session = chosen
    visit.chat.save(update_fields=["session"])
    buttons.remove(visit)
    visit.say("Resumed: ", bold(chosen.title or str(chosen)))
    return ""
