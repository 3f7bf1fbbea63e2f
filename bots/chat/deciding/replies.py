"""Takes the answers to an agent's requests, pressed or typed."""

from datetime import timedelta

from django.db.models import QuerySet

from bots import outbox
from bots.chat import buttons
from bots.chat.deciding import requests
from bots.chat.visit import Visit
from bots.telegram.updates import Message
from botyard.core.errors import Refused
from botyard.core.prepared import Prepared
from sessions.actions import approvals
from sessions.models import Approval, Turn

YES, NO = {"y", "yes", "allow", "approve"}, {"n", "no", "deny"}
# Telegram's dates are in whole seconds, and its clock is not ours.
CLOCK_SLACK = timedelta(seconds=2)


@Prepared
def _pending(bot_id: int) -> QuerySet[Approval]:
    pending = Approval.objects.filter(state=Approval.State.PENDING, session__bot=bot_id)
    return pending.select_related("turn")


def _may_answer(visit: Visit, approval: Approval) -> bool:
    shown_here = visit.chat.address in outbox.addresses_of(visit.bot.pk, requests.key_of(approval))
    asker = approval.turn.person_id if approval.turn else None
    own = approval.kind != Approval.Kind.TOOL and asker == visit.person.pk
    return shown_here and (visit.is_owner or own)


def _overtaken(visit: Visit, approval: Approval) -> bool:
    """This chat's own agent has spoken since another chat's asked, so a yes is likely for it."""
    if approval.session_id == visit.chat.session_id:
        return False
    own = Turn.objects.filter(session=visit.chat.session_id)
    return own.filter(ended_at__gt=approval.created_at).exists()


def typed(visit: Visit, message: Message, text: str, *, spoken: bool = False) -> bool:
    """Whether the text was taken as an answer, and so is no prompt."""
    # What was typed before a request was made is no answer to it.
    asked = [
        each for each in _pending(visit.bot.pk) if each.created_at <= message.date + CLOCK_SLACK
    ]
    mine = [each for each in asked if _may_answer(visit, each) and not _overtaken(visit, each)]
    if spoken:
        # Speech can be misheard, so it never decides on a tool.
        mine = [each for each in mine if each.kind != Approval.Kind.TOOL]
    word = text.strip().rstrip(".!").lower()
    if len(mine) > 1 and word in YES | NO:
        raise Refused("Several requests are waiting. Use the buttons on the one that you mean.")
    if len(mine) != 1:
        return False
    [approval] = mine
    if approval.kind == Approval.Kind.QUESTION:
        return approvals.decide(visit.actor, approval, allowed=True, reply=text)
    if word in YES | NO:
        return approvals.decide(visit.actor, approval, allowed=word in YES)
    if approval.kind == Approval.Kind.PLAN:
        return approvals.decide(visit.actor, approval, allowed=False, reply=text)
    return False


def _open(visit: Visit, approval_id: int, kind: str) -> Approval:
    approval = next((each for each in _pending(visit.bot.pk) if each.pk == approval_id), None)
    if approval is None or approval.kind != kind:
        raise Refused("That request was already settled.")
    if not _may_answer(visit, approval):
        raise Refused("Only whoever asked, or an owner of this bot, may answer this.")
    return approval


@buttons.on_press("approval", owners_only=True, while_asleep=True)
def answer_tool(visit: Visit, approval_id: int, choice: str) -> str:
    approval = _open(visit, approval_id, Approval.Kind.TOOL)
    if choice == "show":
        whole = requests.whole_detail(approval).encode()
        outbox.send_file(visit.bot.pk, visit.chat.address, "request.txt", whole)
    else:
        allowed = choice in ("allow", "session")
        approvals.decide(visit.actor, approval, allowed=allowed, for_session=choice == "session")
    return ""


@buttons.on_press("plan", while_asleep=True)
def answer_plan(visit: Visit, approval_id: int, choice: str) -> str:
    approval = _open(visit, approval_id, Approval.Kind.PLAN)
    if choice == "approve":
        approvals.decide(visit.actor, approval, allowed=True)
    else:
        visit.say("Write what should change.")
    return ""


@buttons.on_press("option", while_asleep=True)
def answer_question(visit: Visit, approval_id: int, number: int) -> str:
    approval = _open(visit, approval_id, Approval.Kind.QUESTION)
    if not 0 <= number < len(approval.options):
        return buttons.STALE
    if approval.multiple:
        approval.ticked = sorted(set(approval.ticked) ^ {number})
        approval.save(update_fields=["ticked"])
        requests.put(visit.bot.pk, visit.chat.address, approval)
    else:
        approvals.decide(visit.actor, approval, allowed=True, reply=approval.options[number][0])
    return ""


@buttons.on_press("ticked", while_asleep=True)
def finish_question(visit: Visit, approval_id: int) -> str:
    approval = _open(visit, approval_id, Approval.Kind.QUESTION)
    if not approval.ticked:
        return "Tick at least one, or type an answer."
    labels = ", ".join(approval.options[number][0] for number in approval.ticked)
    approvals.decide(visit.actor, approval, allowed=True, reply=labels)
    return ""
