"""Who may read a session, and who may take part in it."""

import logging

import pytest
from django.contrib import admin

from access.admin.display import admin_url
from access.models import Allowed, AuditEntry, Member
from bots.admin import transcript
from bots.models import Alarm, Bot, Chat, Outgoing
from sessions.models import Approval, Session, Step, Turn, Workspace
from tests.admin.cast import HOSTILE
from tests.admin.pages import errors, said

SAID = b"in-confidence"


@pytest.fixture
def session(cast):
    return cast.acme[Session]


@pytest.fixture
def reader(cast, as_user):
    Member.objects.filter(user=cast.admin).update(reads_transcripts=True)
    return as_user(cast.admin)


def answer(client, approval, verdict):
    data = {"approval": approval.pk, "verdict": verdict}
    return client.post(admin_url(approval.session, "answer"), data)


def test_it_keeps_what_was_said_from_an_owner_without_the_permission(cast, session, as_user):
    client = as_user(cast.owner)
    shown = [(model, row) for model, row in cast.acme.items() if admin.site.is_registered(model)]
    for url in ("/admin/", *(admin_url(each) for pair in shown for each in pair)):
        assert SAID not in client.get(url).content, url
    assert not client.get(admin_url(Session), {"q": "confid"}).context["cl"].result_list
    assert answer(client, cast.acme[Approval], "allow").status_code == 403
    assert client.post(admin_url(session, "write"), {"text": "Hello"}).status_code == 403
    assert "permission" in said(client.post(admin_url(session.workspace, "try_out")))


def test_it_shows_an_agents_report_to_whoever_may_read(cast, reader):
    assert SAID in reader.get(admin_url(cast.acme[Alarm])).content


def test_it_audits_a_reading_once_however_it_is_fetched(session, reader):
    for headers in ({"X-Refresh": "1"}, {}):
        assert SAID in reader.get(admin_url(session), headers=headers).content
        assert AuditEntry.objects.filter(action="transcript.read", actor="admin").count() == 1
    assert SAID in reader.get(admin_url(Session), {"q": "confid"}).content


@pytest.mark.parametrize(
    ("url", "actions"),
    [
        ("/admin/", ["titles.read", "transcript.read"]),
        ("/admin/agent_sessions/session/", ["titles.read"]),
    ],
)
def test_it_audits_titles_and_requests_once_for_each_tenant(cast, as_user, url, actions):
    for user in (cast.operator, cast.operator, cast.owner):
        as_user(user).get(url, headers={"X-Refresh": "1"})
    reads = AuditEntry.objects.filter(action__endswith=".read").order_by("tenant", "action")
    assert [(entry.tenant.name, entry.actor, entry.action) for entry in reads] == [
        (tenant, "operator", action) for tenant in ("acme", "rival") for action in actions
    ]


def test_it_names_a_sessions_chat_and_marks_what_was_reverted(cast, session, reader):
    Session.objects.filter(pk=session.pk).update(address=cast.acme[Chat].address)
    Chat.objects.update(title="Front desk")
    assert "Reverted" not in reader.get(admin_url(session)).text
    session.turns.update(reverted=True)
    assert "Reverted" in reader.get(admin_url(session)).text
    for url in (admin_url(session), admin_url(Session)):
        assert "Front desk" in reader.get(url).text


def test_the_first_answer_wins(cast, reader):
    answer(reader, cast.acme[Approval], "deny")
    assert "already denied by admin" in said(answer(reader, cast.acme[Approval], "allow"))


def test_it_answers_only_the_sessions_own_requests(cast, session, reader):
    data = {"approval": cast.rival[Approval].pk, "verdict": "allow"}
    assert reader.post(admin_url(session, "answer"), data).status_code == 404


def test_it_leaves_an_agent_without_a_sandbox_to_the_operator(cast, session, reader):
    Workspace.objects.update(confinement="host")
    assert "Only the operator" in said(reader.post(admin_url(session.workspace, "try_out")))
    assert "Only the operator" in errors(reader.post(admin_url(session, "write"), {"text": "Hi"}))
    answer(reader, cast.acme[Approval], "allow")
    assert not Approval.objects.exclude(state="pending").exists()


def test_it_writes_to_no_locked_bot_or_revoked_chat(session, reader):
    url = admin_url(session, "write")
    Bot.objects.update(mode="locked")
    assert "locked" in errors(reader.post(url, {"text": "Hello"}))
    Bot.objects.update(mode="awake")
    Allowed.objects.all().delete()
    refused = reader.post(url, {"text": "A long draft"})
    assert "no longer" in errors(refused) and b"A long draft" in refused.content
    assert not Outgoing.objects.exists()


def test_its_pages_hold_every_turn_and_step(cast, session, reader):
    turns = [Turn(session=session, origin="chat", prompt=f"turn {n}.") for n in range(12)]
    last = Turn.objects.bulk_create(turns)[-1]
    Step.objects.bulk_create(
        Step(turn=last, kind="note", key=n, text=f"step {n}.") for n in range(70)
    )
    queries = [{}, {"page": 2}, {"turn": last.pk, "page": 2}]
    shown = "".join(reader.get(admin_url(session), query).content.decode() for query in queries)
    assert all(f"turn {n}." in shown for n in range(12))
    assert all(shown.count(f"step {n}.") == 1 for n in range(70))


def test_it_formats_an_answer_with_no_markup_of_the_agents():
    html = transcript.formatted(
        f"😀 **bold** {HOSTILE} [a](javascript:alert(1)) [b](https://b.test)"
    )
    assert '<span class="yard-bold">bold</span>' in html
    assert "<img" not in html and html.count("href=") == 1


def test_it_shows_the_redacted_log_to_the_operator_alone(cast, as_user):
    logging.getLogger("bots").warning("Needle in 123456:%s %s", "A" * 35, HOSTILE)
    logging.getLogger("bots").warning("Haystack")
    page = as_user(cast.operator).get("/admin/log/", {"q": "warning needle"}).content.decode()
    assert "Needle in [hidden]" in page and "Haystack" not in page and HOSTILE not in page
    assert as_user(cast.owner).get("/admin/log/").status_code == 403
