import pytest

from access.actions import allowlist, pairing
from access.admin.display import admin_url
from access.models import AuditEntry, Credential, Policy, Tenant
from bots.actions import bots
from bots.admin import problems
from bots.models import Bot, Chat, Claim
from botyard.core.models import Node
from sessions.models import Session, Workspace
from sessions.models.workspaces import PROVIDERS
from tests.admin.pages import errors, said, submit


@pytest.fixture
def telegram(doubles, settings):
    settings.TELEGRAM_URL = doubles.telegram.url
    return doubles.telegram


def test_it_adds_a_bot_whose_token_telegram_accepts(cast, as_user, telegram):
    client, fake = as_user(cast.admin), telegram.add_bot(username="fresh_bot")
    form = {"tenant": cast.acme[Tenant].pk, "workspace": cast.acme[Workspace].pk}

    def add(token):
        return client.post(admin_url(Bot, "add"), {**form, "token": token})

    refused = add("12345:mistyped")
    assert "does not accept" in errors(refused) and b"mistyped" not in refused.content
    added = add(fake.token)
    bot = Bot.objects.get(name="fresh_bot")
    assert added.url == admin_url(bot)
    assert (bot.token, bot.workspace) == (fake.token, cast.acme[Workspace])

    url = admin_url(bot, "replace_token")
    assert "another Telegram bot" in errors(client.post(url, {"token": telegram.add_bot().token}))
    fake.reissue()
    client.post(url, {"token": fake.token})
    assert Bot.objects.get(pk=bot.pk).token == fake.token


def test_it_releases_and_connects_within_the_tenant(cast, as_user):
    client, bot = as_user(cast.operator), cast.acme[Bot]
    client.post(admin_url(bot, "release"))
    assert not Claim.objects.filter(bot=bot).exists()
    url = admin_url(bot, "connect")
    assert "valid choice" in errors(client.post(url, {"workspace": cast.rival[Workspace].pk}))
    client.post(url, {"workspace": cast.acme[Workspace].pk})
    assert Claim.objects.get(bot=bot).workspace == cast.acme[Workspace]


def test_it_offers_the_workspace_where_a_released_bot_last_worked(cast, as_user):
    bot = cast.acme[Bot]
    last = Workspace.objects.create(tenant=bot.tenant, name="zebra")
    Session.objects.create(tenant=bot.tenant, bot=bot, workspace=last)
    form = as_user(cast.admin).get(admin_url(bot, "connect")).context["form"]
    assert form["workspace"].value() == last.pk


def test_it_gives_a_new_bot_the_agent_that_its_tenant_has_a_key_for(
    cast, as_user, telegram, agent
):
    Credential.objects.update(provider=PROVIDERS[agent])
    form = {"tenant": cast.acme[Tenant].pk, "name": "new", "token": telegram.add_bot().token}
    cast.acme[Tenant].members.all().delete()  # So that it works with no sandbox too.
    as_user(cast.operator).post(admin_url(Bot, "add"), form)
    assert Bot.objects.get(name="new").workspace.agent == agent


def test_the_dashboard_says_whose_bot_a_group_or_a_crowd_waits_for(cast, as_user):
    bot = cast.acme[Bot]
    for account in range(1, problems.CROWD + 1):
        pairing.request(bot.policy, account, "Spam", "")
    page = as_user(cast.operator).get("/admin/").text
    assert f"acme/{bot} is in the group" in page
    assert f"acme/{bot}</b> 20 strangers are waiting" in page


def test_it_acts_in_bulk_only_where_the_role_allows_and_leaves_a_lock_alone(cast, as_user):
    def in_bulk(user, action):
        chosen = list(Bot.objects.values_list("pk", flat=True))
        return as_user(user).post(admin_url(Bot), {"action": action, "_selected_action": chosen})

    def modes():
        return list(Bot.objects.values_list("mode", flat=True))

    assert "does not allow" in said(in_bulk(cast.consultant, "pause"))
    assert modes() == ["awake", "paused"]
    Bot.objects.filter(mode="awake").update(mode="locked")
    in_bulk(cast.operator, "wake")
    assert modes() == ["locked", "awake"]
    as_user(cast.admin).post(admin_url(cast.acme[Bot], "unlock"))
    assert modes() == ["awake", "awake"]


def test_it_shows_health_in_plain_words(cast, as_user):
    client, bot = as_user(cast.viewer), cast.acme[Bot]
    assert b"No node has picked" in client.get(admin_url(bot)).content
    Bot.objects.update(node=Node.objects.create(host="here", pid=1), problem="Token revoked.")
    page = client.get(admin_url(bot)).content
    assert b"failing" in page and b"Token revoked." in page and b"No node has" not in page


def test_it_saves_settings_without_undoing_what_the_node_wrote(cast, as_user, monkeypatch):
    bot, change = cast.acme[Bot], bots.change_bot

    def after_a_poll(*args):
        Bot.objects.update(offset=42)
        change(*args)

    monkeypatch.setattr(bots, "change_bot", after_a_poll)
    client = as_user(cast.admin)
    submit(client, bot, name="renamed", workspaces=[cast.acme[Workspace].pk])
    bot.refresh_from_db()
    assert (bot.name, bot.offset, bot.workspaces.get()) == ("renamed", 42, cast.acme[Workspace])
    assert AuditEntry.objects.get(action="bot.changed").detail == "name, workspaces"
    assert b"bot.changed" in client.get(admin_url(bot, "history"), follow=True).content


def test_it_sets_the_dm_mode_and_a_chats_workspace(cast, as_user):
    client = as_user(cast.admin)
    client.post(admin_url(cast.acme[Bot], "dm_mode"), {"dm_mode": "allowlist"})
    submit(client, cast.acme[Chat], workspace=cast.acme[Workspace].pk)
    assert Policy.objects.get(dm_mode="allowlist") == cast.acme[Policy]
    assert Chat.objects.get(workspace=cast.acme[Workspace]) == cast.acme[Chat]


def test_it_makes_an_invite_link_that_pairs(cast, as_user):
    bot = cast.acme[Bot]
    page = as_user(cast.admin).post(admin_url(bot, "invite"), {"role": "owner"})
    start, _, secret = page.context["url"].partition("?start=")
    assert start == f"https://t.me/{bot.username}" and b"data:image/svg+xml" in page.content
    assert pairing.redeem(bot.policy, secret, 77, "Newcomer", "")
    assert allowlist.admitted(bot.policy, 77).is_owner
