"""Commands that choose a chat's agent, and among the models and efforts that it advertises."""

from django.db import transaction

from access.audit import Actor
from bots import outbox
from bots.chat import buttons, conversation, errands, summaries
from bots.chat.commands.choosing import choices, chooser, keep, pick
from bots.chat.errands import Runner
from bots.chat.visit import Visit
from botyard.core.db import db_patiently
from botyard.core.errors import Refused
from sessions import extensions
from sessions.actions import sessions
from sessions.actions.errands import send_errand
from sessions.agents import registry
from sessions.agents.protocol import ModelChoice
from sessions.models import Session
from sessions.models.workspaces import AgentName

DEFAULT = "default"


@chooser("agent", owners_only=True)
def agent(visit: Visit, argument: str) -> None:
    old = conversation.current(visit.bot, visit.chat)
    now = f"This session's agent is {old.get_agent_display()}."
    if not (name := pick(visit, "agent", argument, AgentName.values, now)):
        return
    if problem := (now if name == old.agent else registry.missing(name)):
        raise Refused(problem)
    label = AgentName(name).label
    if not (old.workspace.own_login or old.workspace.credential_for(name)):
        raise Refused(f"There is no API key for {label}. Add one in the admin, under Credentials.")
    conversation.leave(visit.actor, visit.bot, visit.chat)
    keep(visit.actor, visit.chat, agent=name, model="", effort="")
    conversation.current(visit.bot, visit.chat)
    offer = [[outbox.button("Carry over a summary", "carry", old.pk)]] if old.conversation else []
    visit.say(f"This is a new session, with {label}.", buttons=offer)


@buttons.on_press("carry", owners_only=True)
def carry_over(visit: Visit, session_id: int) -> str:
    old = visit.bot.sessions.filter(pk=session_id, address=visit.chat.address).first()
    if old is None:
        return buttons.STALE
    summaries.hand_over(old, conversation.current(visit.bot, visit.chat), visit.person)
    buttons.remove(visit)
    return "Summarising."


@chooser("model", owners_only=True)
def model(visit: Visit, argument: str) -> None:
    _ask_agent(visit, "model", argument)


@chooser("effort", owners_only=True)
def effort(visit: Visit, argument: str) -> None:
    _ask_agent(visit, "effort", argument)


def _ask_agent(visit: Visit, errand: str, argument: str) -> None:
    session = conversation.current(visit.bot, visit.chat)
    send_errand(session, errand, wanted=argument.strip(), actor=visit.actor.name)


async def _advertised(runner: Runner) -> tuple[Session, dict[str, ModelChoice]]:
    models = (await (await runner.ensure_agent()).agent.catalog()).models
    session = await runner.reread()
    return session, {each.id: each for each in models}


def _efforts(models: dict[str, ModelChoice], name: str) -> tuple[str, ...]:
    """A model that is not advertised is taken to be like the default one."""
    default = next((each for each in models.values() if each.default), None)
    return choice.efforts if (choice := models.get(name, default)) else ()


@extensions.errand("model", ordered=True)
async def choose_model(runner: Runner, wanted: str, actor: str) -> None:
    session, models = await _advertised(runner)
    labels = {name: choice.label for name, choice in models.items()}
    if not wanted:
        now = session.model or session.workspace.model or DEFAULT
        await errands.say(runner, f"Model: {now}.", buttons=choices("model", labels))
        return
    named = {text.lower(): name for name, label in labels.items() for text in (name, label)}
    # Agents advertise aliases, yet also take a model's full name, which holds its version.
    full_name = len(wanted) <= 100 and " " not in wanted and any(map(str.isdigit, wanted))
    name = named.get(wanted.lower()) or (wanted if full_name or wanted == DEFAULT else "")
    if not name:
        raise Refused(f"The agent offers no model named {wanted!r}. /model lists them.")
    text, level = f"Model: {labels.get(name, name)}.", session.effort
    if level and level not in _efforts(models, name):
        text, level = f"{text} It has no {level} effort, so effort is back to its default.", ""
    await db_patiently(_tune, Actor(actor), session, "" if name == DEFAULT else name, level)
    await errands.say(runner, text)


@extensions.errand("effort", ordered=True)
async def choose_effort(runner: Runner, wanted: str, actor: str) -> None:
    session, models = await _advertised(runner)
    levels, wanted = _efforts(models, session.model or session.workspace.model), wanted.lower()
    if not levels:
        raise Refused("This model has no effort levels. /model chooses another.")
    if not wanted:
        options = choices("effort", {level: level for level in (*levels, DEFAULT)})
        await errands.say(runner, f"Effort: {session.effort or DEFAULT}.", buttons=options)
    elif wanted in (*levels, DEFAULT):
        level = "" if wanted == DEFAULT else wanted
        await db_patiently(_tune, Actor(actor), session, session.model, level)
        await errands.say(runner, f"Effort: {wanted}.")
    else:
        raise Refused(f"This model's effort levels are {', '.join(levels)}.")


@transaction.atomic
def _tune(actor: Actor, session: Session, model: str, effort: str) -> None:
    if chat := errands.locked_chat(session):
        keep(actor, chat, agent=session.agent, model=model, effort=effort)
    sessions.change(actor, session, model=model, effort=effort)
