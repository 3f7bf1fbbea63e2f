import pytest
from django.contrib.auth.models import AnonymousUser, User
from django.test import Client

from access import roles
from access.actions import api_tokens, members
from access.admin.display import admin_url
from access.audit import Actor
from access.models import ApiToken, AuditEntry, Credential, Member, Tenant
from access.signals import membership_narrowed
from botyard.core.errors import Refused
from sessions.models import Workspace
from tests.admin.cast import PASSWORD
from tests.admin.pages import errors, submit


def invite(client, tenant, role="admin"):
    return client.post(admin_url(Member, "add"), {"tenant": tenant.pk, "role": role})


def sign_up(client, link, username):
    return client.post(link, {"username": username, "password1": PASSWORD, "password2": PASSWORD})


@pytest.fixture
def narrowed():
    heard = []

    def listen(user_id, tenant_id, **kwargs):
        heard.append((user_id, tenant_id))

    membership_narrowed.connect(listen)
    yield heard
    membership_narrowed.disconnect(listen)


def test_it_ranks_roles_and_keeps_transcripts_apart_from_them(cast):
    acme, rival = cast.acme[Tenant], cast.rival[Tenant]
    assert list(roles.tenants_of(cast.consultant)) == [acme, rival]
    assert list(roles.tenants_of(cast.consultant, at_least=roles.ADMIN)) == [rival]
    assert not roles.tenants_of(AnonymousUser())
    Member.objects.filter(user=cast.viewer).update(reads_transcripts=True)
    users = [cast.operator, cast.viewer, cast.owner, cast.outsider]
    assert [roles.may_read_transcripts(u, acme.pk) for u in users] == [True, True, False, False]
    User.objects.filter(pk=cast.viewer.pk).update(is_active=False)
    assert not roles.tenants_of(cast.viewer)


def test_it_lets_one_newcomer_in_by_an_invite_link(cast, as_user, client):
    link = invite(as_user(cast.owner), cast.acme[Tenant]).context["url"]
    assert b"Join acme" in client.get(link).content
    assert "already exists" in errors(sign_up(client, link, "Owner"))

    sign_up(client, link, "newcomer")
    assert Member.objects.get(user__username="newcomer").role == "admin"
    assert client.get(admin_url(cast.acme[Credential])).status_code == 200

    sign_up(Client(), link, "latecomer")
    assert not User.objects.filter(username="latecomer").exists()


def test_it_adds_a_tenant_to_an_existing_account(cast, as_user):
    link = invite(as_user(cast.owner), cast.acme[Tenant]).context["url"]
    assert "already in acme" in errors(as_user(cast.viewer).post(link))
    as_user(cast.outsider).post(link)
    assert cast.acme[Tenant] in roles.tenants_of(cast.outsider, roles.ADMIN)


def test_it_lets_only_owners_invite(cast, as_user):
    assert invite(as_user(cast.admin), cast.acme[Tenant]).status_code == 403
    assert "valid choice" in errors(invite(as_user(cast.consultant), cast.acme[Tenant]))


def test_it_keeps_the_last_owner(cast, as_user, narrowed):
    client, last = as_user(cast.owner), Member.objects.get(user=cast.owner)
    assert "last owner" in errors(submit(client, last, role="admin"))
    assert "last owner" in errors(client.post(admin_url(last, "remove")))
    assert not narrowed

    link = invite(client, last.tenant, "owner").context["url"]
    submit(client, Member.objects.get(user=cast.admin), role="owner")
    assert not narrowed
    submit(client, last, role="viewer")
    assert narrowed == [(cast.owner.pk, last.tenant_id)]
    assert Client().get(link).url == "/admin/login/"


def test_it_shuts_a_removed_member_out_at_once(cast, as_user, narrowed):
    client = as_user(cast.admin)
    as_user(cast.owner).post(admin_url(Member.objects.get(user=cast.admin), "remove"))
    assert narrowed == [(cast.admin.pk, cast.acme[Tenant].pk)]
    assert b"member of no tenant" in client.get("/admin/", follow=True).content
    assert AuditEntry.objects.get(action="member.removed").actor == "owner"


def test_it_revokes_the_tokens_of_whoever_may_no_longer_make_one(cast, as_user):
    acme, client = cast.acme[Tenant], as_user(cast.owner)
    member = Member.objects.get(user=cast.admin)
    for leave in (
        lambda: submit(client, member, role="viewer"),
        lambda: client.post(admin_url(member, "remove")),
    ):
        _, secret = api_tokens.create(Actor.of_user(cast.admin), acme)
        leave()
        assert not api_tokens.recognise(secret)
    assert acme.api_tokens.get() == cast.acme[ApiToken]


def test_it_keeps_admins_and_workspaces_without_a_sandbox_apart(cast, as_user, client):
    acme, operator = cast.acme[Tenant], as_user(cast.operator)
    link = invite(operator, acme).context["url"]
    with pytest.raises(Refused, match="could run commands on this server"):
        members.require_no_admins(acme)

    acme.members.update(role="viewer")
    members.require_no_admins(acme)
    Workspace.objects.filter(tenant=acme).update(confinement="host")
    assert "has no sandbox" in errors(invite(operator, acme, "owner"))
    assert "has no sandbox" in errors(sign_up(client, link, "newcomer"))
    assert "has no sandbox" in errors(submit(operator, cast.acme[Member], role="admin"))
    assert "url" in invite(operator, acme, "viewer").context


def test_it_records_a_refusal_under_the_tenant_that_it_concerns(cast, as_user):
    client, acme = as_user(cast.operator), cast.acme[Tenant]
    client.post("/admin/switch-tenant/", {"tenant": cast.rival[Tenant].pk})
    submit(client, Member.objects.get(user=cast.owner), role="viewer")
    Workspace.objects.update(confinement="host")
    invite(client, acme)
    refusals = AuditEntry.objects.filter(action="admin.refused")
    assert [entry.tenant_id for entry in refusals] == [acme.pk, acme.pk]


def test_it_only_ever_adds_to_the_audit_trail(cast):
    entry, trail = cast.acme[AuditEntry], AuditEntry.objects.all()
    for change in (entry.save, entry.delete, trail.delete, lambda: trail.update(actor="")):
        with pytest.raises(TypeError, match="append-only"):
            change()
