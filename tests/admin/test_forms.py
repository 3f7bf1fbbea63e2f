"""What the base admin promises of every form, tried on credentials, workspaces and tenants."""

import pytest
from django.db import connection

from access import providers
from access.admin.display import admin_url
from access.models import AuditEntry, Credential, Person, Tenant
from bots.models import Bot
from sessions.models import Session, Workspace
from tests.admin.cast import SECRET
from tests.admin.pages import errors, said, submit


@pytest.fixture
def anthropic(doubles, settings):
    settings.MODEL_URLS = {"anthropic": doubles.anthropic.url}
    return doubles.anthropic


def test_it_checks_a_key_outside_the_transaction(cast, as_user, anthropic, monkeypatch):
    depths, check = [], providers.check_key
    outside = len(connection.atomic_blocks)

    def watched(credential):
        depths.append(len(connection.atomic_blocks))
        check(credential)

    monkeypatch.setattr(providers, "check_key", watched)
    client = as_user(cast.admin)
    refused = submit(client, Credential, name="new", key="a-bad-key")
    assert "does not accept that key" in errors(refused)
    assert b"a-bad-key" not in refused.content
    assert "unusual characters" in errors(submit(client, Credential, name="new", key="clé"))

    assert submit(client, Credential, name="new", key=" a-good-key ").status_code == 302
    assert Credential.objects.get(name="new").key == "a-good-key"
    assert [each.path for each in anthropic.requests if each.key == "a-good-key"] == ["/v1/models"]
    assert set(depths) == {outside}
    assert AuditEntry.objects.get(action="credential.added").actor == "admin"


def test_it_says_when_the_provider_cannot_be_reached(cast, as_user):
    response = as_user(cast.admin).post(admin_url(cast.acme[Credential], "check_key"))
    assert "Could not reach Anthropic" in said(response)


def test_it_keeps_a_secret_that_is_left_empty_and_never_echoes_one(cast, as_user):
    client, workspace = as_user(cast.admin), cast.acme[Workspace]
    assert submit(client, cast.acme[Credential], name="renamed").status_code == 302
    assert Credential.objects.get(name="renamed").key == SECRET

    refused = submit(client, workspace, variables="A=typed-just-now", git_url="ftp://x")
    assert "git URL must start" in errors(refused)
    assert b"typed-just-now" not in refused.content and SECRET.encode() not in refused.content

    client.post(admin_url(workspace, "clear_variables"))
    workspace.refresh_from_db()
    assert workspace.variables == ""


def test_it_ignores_what_only_the_operator_may_set(cast, as_user, tmp_path):
    client = as_user(cast.owner)
    submit(client, cast.acme[Tenant], max_bots=99, name="grand", transcript_days=30)
    submit(client, cast.acme[Workspace], path=tmp_path, confinement="host", model="other")
    submit(client, cast.acme[Credential], url="http://127.0.0.1:9", tenant=cast.rival[Tenant].pk)
    assert Tenant.objects.filter(name="acme", max_bots=None, transcript_days=30).exists()
    assert Workspace.objects.filter(model="other", path="", confinement="sandbox").exists()
    assert Credential.objects.filter(tenant=cast.acme[Tenant], url="").count() == 1

    submit(as_user(cast.operator), cast.acme[Tenant], max_bots=3)
    assert Tenant.objects.get(name="acme").max_bots == 3


def test_it_never_links_two_tenants_even_for_the_operator(cast, as_user):
    client, acme, rival = as_user(cast.operator), cast.acme, cast.rival
    new = {"name": "new", "tenant": acme[Tenant].pk, "credential": rival[Credential].pk}
    assert "different tenants" in errors(submit(client, Workspace, **new))
    for row, change in [
        (acme[Workspace], {"credential": rival[Credential].pk}),
        (acme[Bot], {"workspaces": [acme[Workspace].pk, rival[Workspace].pk]}),
    ]:
        assert "valid choice" in errors(submit(client, row, **change))


def test_it_adds_only_where_the_user_is_an_admin(cast, as_user, needs_sandbox):
    client = as_user(cast.consultant)
    assert "valid choice" in errors(submit(client, Workspace, tenant=cast.acme[Tenant].pk))
    submit(client, Workspace, name="new", tenant=cast.rival[Tenant].pk)
    assert Workspace.objects.get(name="new").sandboxed


def test_it_answers_a_taken_name_with_an_error(cast, as_user):
    other = Workspace.objects.create(tenant=cast.acme[Tenant], name="other", confinement="sandbox")
    assert "already exists" in errors(
        submit(as_user(cast.admin), other, name=cast.acme[Workspace].name)
    )


def test_it_narrows_lists_to_the_chosen_tenant(cast, as_user):
    def listed(client, tenant):
        client.post("/admin/switch-tenant/", {"tenant": tenant})
        return {row.tenant.name for row in client.get(admin_url(Person)).context["cl"].result_list}

    acme = cast.acme[Tenant].pk
    assert listed(as_user(cast.consultant), acme) == {"acme"}
    assert listed(as_user(cast.consultant), "") == {"acme", "rival"}
    assert listed(as_user(cast.outsider), acme) == {"rival"}


def test_it_refuses_to_filter_on_a_column_that_it_does_not_offer(cast, as_user):
    response = as_user(cast.viewer).get(admin_url(Workspace), {"prompt__startswith": "a"})
    assert response.status_code == 400


def test_it_copes_with_a_mangled_post(cast, as_user):
    client = as_user(cast.admin)
    assert client.post("/admin/switch-tenant/", {"next": "nonsense"}).url == "/admin/"
    bulk = client.post(admin_url(Bot), {"action": "pause", "_selected_action": "x"})
    assert bulk.status_code == 400


def test_it_deletes_a_tenant_and_only_the_directories_that_it_made(
    cast, as_user, tmp_path, django_capture_on_commit_callbacks
):
    client, tenant, made = as_user(cast.operator), cast.acme[Tenant], cast.acme[Workspace]
    Workspace.objects.create(tenant=tenant, name="theirs", path=tmp_path, confinement="host")
    (tmp_path / "work.txt").write_text("precious")
    made.root.mkdir(parents=True)
    (made.root / "shortcut").symlink_to(tmp_path)
    url = admin_url(tenant, "remove")

    assert as_user(cast.owner).post(url, {"name": "acme"}).status_code == 403
    page = client.get(url).content.decode()
    assert "1 bot stopped" in page and f"{tmp_path} is left as it is" in page
    assert "not its name" in errors(client.post(url, {"name": "rival"}))
    with django_capture_on_commit_callbacks(execute=True):
        assert client.post(url, {"name": "acme"}).url == admin_url(Tenant)

    assert not made.own_dir.exists() and (tmp_path / "work.txt").read_text() == "precious"
    assert Bot.objects.get() == cast.rival[Bot] and Session.objects.get() == cast.rival[Session]
    assert b"tenant.removed" in client.get(admin_url(AuditEntry), {"q": "acme"}).content
