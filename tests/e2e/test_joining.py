"""Pairing approved from Telegram, and bots made through a manager."""

import re

import pytest

from access.actions import tenants
from access.audit import COMMAND_LINE, Actor
from bots.actions import onetap
from bots.chat.pairings import NOTICES_AN_HOUR
from bots.models import Bot, Order
from botyard.core import chores
from botyard.core.errors import Refused
from tests.harness import wait_until


def test_an_owner_lets_people_in_and_a_crowd_cannot_pester_them(door):
    crowd = [door.telegram.user(id=9000 + n, name=f"Stranger {n}") for n in range(5)]
    codes = []
    for stranger in crowd:
        stranger.say("hello")
        codes.append(re.search(r"code is (\w+)", stranger.wait_for("pairing code").text)[1])

    door.guest.say(f"/pair {codes[4]}")
    door.guest.wait_for("Only an owner")
    door.owner.say(f"/pair {codes[4].lower()} owner")
    crowd[4].wait_for("as an owner")
    door.owner.wait_for("is now owner")
    notices = [message for message in door.owner.messages if message.buttons]
    assert len(notices) == NOTICES_AN_HOUR

    door.owner.press("Let in", message=notices[0])
    crowd[0].wait_for("as a guest")
    door.owner.wait_for("was let in by")


def test_a_bot_made_through_a_link_joins_its_tenant_and_its_token_follows(door, needs_sandbox):
    manager, buyer = door.telegram, tenants.ensure_tenant(COMMAND_LINE, f"buyer-of-{door.bot}")
    with pytest.raises(Refused, match="Bot Management Mode"):
        onetap.appoint(COMMAND_LINE, door.bot, shared=True)
    manager.me["can_manage_bots"] = True
    with pytest.raises(Refused, match="Only the operator"):
        onetap.appoint(Actor("an admin"), door.bot, shared=True)
    onetap.appoint(COMMAND_LINE, door.bot, shared=False)
    with pytest.raises(Refused, match="no manager"):
        onetap.order(COMMAND_LINE, buyer, "made")
    onetap.appoint(COMMAND_LINE, door.bot, shared=True)
    link = onetap.order(COMMAND_LINE, buyer, "made")

    maker = manager.user(id=9100, name="Maker")
    maker.say("/start " + link.partition("=")[2])
    maker.wait_for(f"t.me/newbot/{manager.username}/made_bot")
    unrelated = manager.create_managed(door.owner)
    manager.fail("getManagedBotToken")
    child = manager.create_managed(maker)
    wait_until(Order.objects.filter(tenant=buyer, problem__contains="yet").exists)
    chores.hasten(onetap.fetch_tokens)
    maker.wait_for("is ready")
    bot = buyer.bots.get()
    assert (bot.token, bot.policy.allowlist.get().person.telegram_id) == (child.token, 9100)
    assert not Bot.objects.filter(telegram_id=unrelated.id).exists()

    renewed = child.reissue()
    manager.push({"managed_bot": {"user": maker.user, "bot": child.me}})
    wait_until(lambda: buyer.bots.get().token == renewed)
