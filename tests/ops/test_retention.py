from datetime import timedelta

import pytest
from axes.models import AccessAttempt
from django.contrib.sessions.models import Session as WebSession
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from access.audit import COMMAND_LINE
from access.models import AuditEntry, Tenant
from bots.actions import setup, tokens
from bots.models import Incoming, Outgoing
from botyard.core.retention import purge
from botyard.ops import retention
from sessions.actions.sessions import open_session
from sessions.ledger import tallies
from sessions.models import Session, Step, Tally, Usage


def ago(days):
    return timezone.now() - timedelta(days)


@pytest.fixture
def make_bot(db, settings, tmp_path):
    settings.DATA_DIR = tmp_path

    def make(number, **keeps):
        identity, name = tokens.Identity(f"{number}:dummy", number), f"bot{number}"
        bot = setup.set_up_bot(COMMAND_LINE, name, name, identity, {}, [1], confinement="host")
        Tenant.objects.filter(pk=bot.tenant_id).update(**keeps)
        return bot

    return make


def states(rows):
    return sorted(rows.values_list("state", flat=True))


def test_it_drops_settled_mail_by_each_tenants_days_and_never_any_in_silence(make_bot):
    brief, patient = make_bot(1, update_days=2), make_bot(2, update_days=90)
    Outgoing.objects.all().delete()
    for bot in (brief, patient):
        for number, state in enumerate(Incoming.State):
            bot.inbox.create(update_id=number, chat_id=1, payload={}, state=state)
        for state in Outgoing.State:
            bot.outbox.create(chat_id=1, params={}, state=state)
    for model in (Incoming, Outgoing):
        model.objects.filter(bot=brief).update(created_at=ago(40))
        model.objects.filter(bot=patient).update(created_at=ago(20))

    retention.forget_old_mail()
    assert states(brief.inbox) == ["held", "waiting"]
    assert states(brief.outbox) == ["parked", "pending"]

    retention.give_up_on_stale_mail()
    retention.forget_old_mail()
    assert states(brief.inbox) == ["waiting"]
    assert states(brief.outbox) == ["pending", "pending"]
    assert "discarded" in brief.outbox.latest("pk").params["text"]
    assert AuditEntry.objects.get(action="messages.undelivered").tenant == brief.tenant
    assert states(patient.inbox) == sorted(Incoming.State)
    assert states(patient.outbox) == sorted(Outgoing.State)


def test_it_removes_closed_sessions_with_their_folders(make_bot, tmp_path):
    brief, for_ever = make_bot(1, transcript_days=30), make_bot(2, transcript_days=0)
    (outside := tmp_path / "workspaces/of-another-database/sessions/9").mkdir(parents=True)

    def session(bot, days, state="done"):
        made = open_session(bot.workspace, active_at=ago(days))
        made.turns.create(origin="chat", state=state).steps.create(kind="text", key="1")
        made.own_dir.mkdir(parents=True)
        (made.own_dir / "link").symlink_to(outside.parent)
        (made.own_dir / "closed").mkdir(0)
        return made

    old = session(brief, 31)
    kept = {session(brief, 29), session(brief, 31, "queued"), session(for_ever, 9999)}

    retention.forget_old_sessions()
    retention.remove_folders_of_gone_sessions()

    assert set(Session.objects.all()) == kept
    assert Step.objects.count() == len(kept)
    assert not old.own_dir.exists()
    assert all(path.exists() for path in (outside, *(each.own_dir for each in kept)))


def test_it_forgets_old_records_but_not_the_usage_that_budgets_count(make_bot, settings):
    settings.USAGE_DAYS, settings.AUDIT_DAYS = 1, 100
    tenant = make_bot(1).tenant
    AuditEntry._base_manager.update(at=ago(99))
    recent = AuditEntry.objects.count()
    AuditEntry.objects.create(action="old")
    AuditEntry._base_manager.filter(action="old").update(at=ago(101))
    for days in (40, 200):
        Usage.objects.create(tenant=tenant, model="m", at=ago(days), day=ago(days).date())
    tallies.recount(tenant)
    for key, days in (("expired", 1), ("live", -1)):
        WebSession.objects.create(session_key=key, expire_date=ago(days))
    AccessAttempt.objects.create(failures_since_start=1)
    AccessAttempt.objects.update(attempt_time=ago(2))

    retention.forget_old_records()

    assert AuditEntry.objects.count() == recent
    for model in (Usage, Tally):
        assert set(model.objects.values_list("day", flat=True)) == {ago(40).date()}
    assert WebSession.objects.get().pk == "live"
    assert not AccessAttempt.objects.exists()


def test_it_deletes_in_batches_and_leaves_a_backlog_for_later(db, monkeypatch):
    WebSession.objects.bulk_create(WebSession(str(n), expire_date=ago(1)) for n in range(35))
    with monkeypatch.context() as patch:
        patch.setattr("botyard.core.retention.BUDGET_SECONDS", 0)
        assert not purge(WebSession.objects.all(), batch=10)
    assert WebSession.objects.count() == 25
    with CaptureQueriesContext(connection) as queries:
        assert purge(WebSession.objects.all(), batch=10)
    assert sum(query["sql"].startswith("DELETE") for query in queries) == 3
