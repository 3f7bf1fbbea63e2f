from access.actions import pairing
from bots.actions import modes
from bots.chat import conversation
from bots.chat.live import autopilot
from bots.chat.visit import Visit
from bots.models import Bot, Incoming
from botyard.core.errors import Refused
from botyard.core.text import count
from sessions.actions import turns
from sessions.models import Approval, Session, Turn


def start(visit: Visit, argument: str) -> None:
    """With an invite's secret, it may make a guest an owner."""
    who = (visit.person.telegram_id, visit.person.name, visit.person.username)
    invited = argument and visit.chat.address.private
    if invited and pairing.redeem(visit.bot.policy, argument.strip(), *who):
        return
    visit.say(f"{_connection(visit)}\nSend a message to put it to work, or /help.")


def new(visit: Visit, argument: str) -> None:
    if visit.bot.terminal:
        raise Refused(f"The {visit.bot.terminal} keeps its own session. Start a new one there.")
    conversation.leave(visit.actor, visit.bot, visit.chat)
    visit.say("Your next message starts a new session.")


def stop(visit: Visit, argument: str) -> None:
    # Not only the current session: one in the bot's previous workspace may still be at work.
    here = modes.live_sessions(visit.bot).filter(address=visit.chat.address)
    if visit.chat.nudges:
        autopilot.command(visit, "off")
    stopped = sum(turns.stop(visit.actor, session) for session in here)
    if kept := visit.kept.update(state=Incoming.State.DONE):
        visit.say(f"Dropped {count(kept, 'waiting message')}.", urgent=True)
    if terminal := visit.bot.terminal:
        visit.say(f"The {terminal} can be interrupted only at its keyboard.", urgent=True)
    elif not (stopped or kept):
        visit.say("Nothing is running.", urgent=True)


def plan(visit: Visit, argument: str) -> None:
    request = argument or "Plan the next piece of work. If it is not clear what that is, ask."
    conversation.ask(visit, request, mode=Turn.Mode.PLAN)


def status(visit: Visit, argument: str) -> None:
    bot, lines = visit.bot, [_connection(visit)]
    if bot.mode != Bot.Mode.AWAKE:
        lines.append(f"The bot is {bot.mode}.")
    if not bot.terminal:
        session = visit.chat.session
        lines.append(_activity(session) if session else "Idle, with no session.")
    if kept := visit.kept.count():
        lines.append(f"Keeping {count(kept, 'message')} for later.")
    if bot.problem and visit.is_owner:
        lines.append(bot.problem)
    visit.say("\n".join(lines), urgent=True)


def _connection(visit: Visit) -> str:
    if not visit.bot.workspace:
        return f"Connected to {visit.bot.holder or 'nothing: messages wait'}."
    workspace = conversation.workspace_of(visit.bot, visit.chat)
    return (
        f"{workspace.get_agent_display()} in workspace {workspace} "
        f"({workspace.confinement}, shell {workspace.shell})."
    )


def _activity(session: Session) -> str:
    states = list(session.turns.filter(state__in=Turn.OPEN).values_list("state", flat=True))
    doing = "Working" if Turn.State.RUNNING in states else "Idle"
    if session.approvals.filter(state=Approval.State.PENDING).exists():
        doing = "Waiting for an approval"
    if queued := sum(state in Turn.WAITING for state in states):
        doing += f", with {count(queued, 'message')} queued"
    return "\n".join([f"{doing}.", *(f"In the background: {task}" for task in session.background)])
