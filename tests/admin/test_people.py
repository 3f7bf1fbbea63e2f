from access.actions import allowlist
from access.admin.display import admin_url
from access.models import Allowed, Group, Invite, Pairing, Person, Policy
from bots.models import Bot
from tests.admin.pages import errors, said, submit


def test_it_pairs_by_a_typed_code_of_the_users_own_tenants_only(cast, as_user):
    asking, url = cast.acme[Pairing], admin_url(Pairing, "add")
    typed = {"code": f" {asking.code.lower()} "}
    assert "unknown" in errors(as_user(cast.consultant).post(url, typed))

    client = as_user(cast.admin)
    assert "is now guest" in said(client.post(url, typed))
    assert allowlist.admitted(asking.policy, asking.telegram_id)
    assert "unknown" in errors(client.post(url, typed))


def test_it_approves_and_denies_from_the_list(cast, as_user):
    client, wanted, unwanted = as_user(cast.operator), cast.acme[Pairing], cast.rival[Pairing]
    assert client.get(admin_url(wanted, "approve_owner")).status_code == 405
    client.post(admin_url(wanted, "approve_owner"))
    client.post(admin_url(Pairing), {"action": "deny", "_selected_action": unwanted.pk})
    assert allowlist.admitted(wanted.policy, wanted.telegram_id).is_owner
    assert not allowlist.admitted(unwanted.policy, unwanted.telegram_id)
    assert b"Nobody is waiting" in client.get(admin_url(Pairing)).content


def test_it_allows_promotes_and_revokes(cast, as_user):
    client, bot = as_user(cast.admin), cast.acme[Bot]
    url = admin_url(bot, "allow")
    assert "Pick a person" in errors(client.post(url))
    assert "not a person's" in errors(client.post(url, {"telegram_id": -5}))
    assert "valid choice" in errors(client.post(url, {"person": cast.rival[Person].pk}))

    client.post(url, {"telegram_id": 77})
    entry = allowlist.admitted(bot.policy, 77)
    assert not entry.is_owner
    client.post(admin_url(entry, "make_owner"))
    assert allowlist.admitted(bot.policy, 77).is_owner
    client.post(admin_url(entry, "revoke"))
    client.post(admin_url(cast.acme[Person], "revoke"))
    assert not Allowed.objects.filter(policy=bot.policy).exists()


def test_it_enables_a_group_with_guests_of_its_own(cast, as_user):
    client, group, policy = as_user(cast.admin), cast.acme[Group], cast.acme[Policy]
    client.post(admin_url(group, "enable"))
    client.post(admin_url(group, "allow"), {"telegram_id": 77})
    submit(client, group, mention_patterns="hey bot")
    group.refresh_from_db()
    assert group.mention_patterns == "hey bot"
    assert allowlist.admitted(policy, 77, group) and not allowlist.admitted(policy, 77)


def test_it_withdraws_an_invite_and_returns_only_to_its_own_site(cast, as_user):
    url = admin_url(cast.acme[Invite], "withdraw")
    response = as_user(cast.admin).post(url, {"next": "https://elsewhere.example/"})
    assert response.url == admin_url(Invite)
    assert not cast.acme[Policy].invites.exists()
