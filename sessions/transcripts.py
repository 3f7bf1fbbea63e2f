"""Reading back what was said in a session."""

from django.db.models import QuerySet

from botyard.core.redaction import redact
from botyard.core.text import one_line
from sessions.models import Session, Step, Turn

PAGE = 100


def spoken_turns(session: Session) -> QuerySet[Turn]:
    """Those that ran, were shown, and are still part of the conversation, oldest first."""
    turns = Turn.objects.filter(session=session, reverted=False, quiet=False)
    return turns.exclude(started_at=None).order_by("pk")


def request_of(turn: Turn) -> str:
    if turn.skill:
        return f"/{turn.skill} {turn.prompt}".strip()
    if turn.mode == Turn.Mode.COMPACT:
        return "/compact"
    return turn.prompt or ("(a file)" if turn.has_attachments else "(the agent, by itself)")


def as_markdown(session: Session, after: int) -> tuple[str, int] | None:
    """A page of the turns after this id, and the id to go on from. None past the last."""
    turns = list(spoken_turns(session).filter(pk__gt=after).select_related("person")[:PAGE])
    if not turns:
        return None
    lines: dict[int, list[str]] = {turn.pk: [] for turn in turns}
    steps = Step.objects.filter(turn__in=turns, kind__in=[Step.Kind.TEXT, Step.Kind.TOOL])
    for turn_id, tool, text in steps.values_list("turn", "tool", "text"):
        lines[turn_id].append(f"- {tool}: {one_line(redact(text), 200)}" if tool else text)
    parts = []
    for turn in turns:
        who = turn.person.name if turn.person else turn.get_origin_display()
        parts += [f"\n## {who}, {turn.created_at:%Y-%m-%d %H:%M} UTC", request_of(turn)]
        parts += [f"## {session.get_agent_display()}", *lines[turn.pk], turn.notice]
    return "\n\n".join(filter(None, parts)) + "\n", turns[-1].pk
