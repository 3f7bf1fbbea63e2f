import itertools

import pytest

from access.actions import allowlist, pairing
from access.audit import COMMAND_LINE
from access.models import Policy, Tenant
from bots.models import Bot

NEWCOMER, OTHER = 7, 8


@pytest.fixture
def policy(db):
    tenant = Tenant.objects.create(name="acme")
    policy = Policy.objects.create(tenant=tenant, name="shop")
    Bot.objects.create(tenant=tenant, name="shop", policy=policy, token="1:a", telegram_id=1)
    return policy


def redeem(policy, secret, account):
    return pairing.redeem(policy, secret, account, "Someone", "")


def test_it_tells_a_newcomer_who_writes_again_during_a_flood(policy):
    crowd = itertools.count(1000)

    def one_second():
        for account in itertools.islice(crowd, 5):
            pairing.request(policy, account, "Spam", "")
        return pairing.take_owed(policy.pk).telegram_id

    pairing.request(policy, NEWCOMER, "Nia", "")
    assert NEWCOMER not in [one_second() for _ in range(30)]
    pairing.request(policy, NEWCOMER, "Nia", "")
    assert one_second() == NEWCOMER


def test_it_drops_only_untold_strangers_and_the_insistent_last(policy, monkeypatch):
    monkeypatch.setattr(pairing, "MAX_UNTOLD", 3)
    pairing.request(policy, OTHER, "Told", "")
    pairing.take_owed(policy.pk)
    for account in (NEWCOMER, NEWCOMER, *range(1000, 1010)):
        pairing.request(policy, account, "Someone", "")
    assert {row.telegram_id for row in policy.pairings.all()} == {OTHER, NEWCOMER, 1008, 1009}


@pytest.mark.parametrize("role", ["owner", ""])
@pytest.mark.parametrize("account", [NEWCOMER, OTHER], ids=["a stranger", "the guest"])
def test_an_owners_invite_makes_an_owner_beside_a_guest(policy, role, account):
    allowlist.allow(COMMAND_LINE, policy, OTHER, "guest")
    assert redeem(policy, pairing.invite(COMMAND_LINE, policy, role), account)
    assert allowlist.admitted(policy, account).is_owner


@pytest.mark.parametrize(
    ("held", "offered"), [("owner", "guest"), ("guest", "guest"), ("owner", "owner")]
)
def test_it_keeps_an_invite_that_offers_its_opener_nothing(policy, held, offered):
    allowlist.allow(COMMAND_LINE, policy, OTHER, held)
    secret = pairing.invite(COMMAND_LINE, policy, offered)
    assert not redeem(policy, secret, OTHER)
    assert allowlist.admitted(policy, OTHER).role == held
    assert redeem(policy, secret, NEWCOMER)
