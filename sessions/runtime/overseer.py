"""Puts an agent's requests to people, and waits for their answers."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from django.conf import settings
from django.db import transaction

from access import audit
from botyard.core.concurrency import Tasks, Wakeup
from botyard.core.db import db_patiently
from botyard.core.text import clip, storable
from sessions import grants
from sessions.actions import approvals
from sessions.agents.events import ToolCall
from sessions.agents.protocol import Decision, Question
from sessions.models import Approval
from sessions.runtime import store
from sessions.runtime.history import History
from sessions.runtime.recorder import Recorder
from sessions.signals import approval_changed

SWEEP_SECONDS = 1


class Overseer:
    """The `Supervisor` of one session. Background subagents may call it between turns."""

    def __init__(
        self,
        session_id: int,
        recorder: Callable[[], Recorder | None],
        history: History,
        tasks: Tasks,
    ) -> None:
        self._session_id = session_id
        self._recorder = recorder
        self._history = history
        self._tasks = tasks
        self._noting = asyncio.Lock()
        self._noted: Recorder | None = None
        self._waiting: set[Wakeup] = set()

    @property
    def waiting(self) -> bool:
        return bool(self._waiting)

    def decided(self) -> None:
        for wakeup in self._waiting:
            wakeup.set()

    async def before_tool(self) -> None:
        async with self._noting:
            recorder = self._recorder()
            if recorder is None:
                await db_patiently(store.note_tools, self._session_id, "")
            elif recorder is not self._noted:
                await self._history.before(recorder)
                await db_patiently(store.note_tools, self._session_id, recorder.turn.conversation)
                self._noted = recorder

    async def permit(self, call: ToolCall) -> Decision:
        turn = recorder.turn if (recorder := self._recorder()) else None
        grant = grants.for_call(turn.session, turn.person_id, call) if turn else ""
        return await self.request(
            tool=clip(call.name, 200), summary=call.summary, detail=call.detail, grant=grant
        )

    async def ask(self, questions: Sequence[Question]) -> Decision:
        answers = []
        for question in questions:
            decision = await self.request(
                kind=Approval.Kind.QUESTION,
                summary=question.text,
                options=[[storable(text) for text in option] for option in question.options],
                multiple=question.multiple,
            )
            if not decision.allowed:
                return decision
            answers.append(decision.message)
        return Decision(allowed=True, answers=tuple(answers))

    async def review_plan(self, plan: str) -> Decision:
        return await self.request(kind=Approval.Kind.PLAN, detail=plan)

    async def request(self, *, summary: str = "", detail: str = "", **fields: Any) -> Decision:
        """Store an `Approval` with these fields and wait until it is settled."""
        if recorder := self._recorder():
            await recorder.flush()
            fields.setdefault("turn", recorder.turn)
        fields.update(summary=storable(summary), detail=storable(detail))
        self._waiting.add(wakeup := Wakeup())
        # A task of its own, since the row may be stored even if this call is cancelled.
        opening = self._tasks.spawn(db_patiently(_open, self._session_id, fields))
        try:
            approval = await asyncio.shield(opening)
            return _decision(await _wait(approval, wakeup)) if approval else Decision(True)
        except BaseException:
            self._tasks.spawn(_withdraw(opening))
            raise
        finally:
            self._waiting.discard(wakeup)
            if recorder:
                recorder.heard_at = time.monotonic()


async def _wait(approval: Approval, wakeup: Wakeup) -> Approval:
    deadline = time.monotonic() + settings.APPROVAL_SECONDS
    while approval.state == Approval.State.PENDING:
        await wakeup.wait(SWEEP_SECONDS)
        await db_patiently(_look, approval, expired=time.monotonic() > deadline)
    return approval


async def _withdraw(opening: Awaitable[Approval | None]) -> None:
    if approval := await opening:
        await db_patiently(approvals.withdraw, Approval.objects.filter(pk=approval.pk))


@transaction.atomic
def _open(session_id: int, fields: dict[str, Any]) -> Approval | None:
    """None if such requests were allowed for the whole session."""
    session = store.lock(session_id)
    if fields.get("grant") in session.granted:
        return None
    approval = session.approvals.create(**fields)
    approval_changed.send(Approval, approval=approval)
    return approval


def _look(approval: Approval, *, expired: bool) -> None:
    if expired:
        approvals.settle(audit.BOTYARD, approval, Approval.State.EXPIRED)
    approval.refresh_from_db(fields=["state", "reply"])


def _decision(approval: Approval) -> Decision:
    if approval.state == Approval.State.ALLOWED:
        return Decision(True, approval.reply)
    if approval.state == Approval.State.EXPIRED:
        return Decision(False, "Nobody answered in time, so this was denied.")
    return Decision(False, approval.reply or "The user denied this.")
