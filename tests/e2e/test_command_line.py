import json
import stat

import pytest
from django.contrib.auth.models import User
from django.db import connection, transaction

from bots.models import Bot
from tests.harness import wait_until


def test_it_adds_lists_and_removes_a_bot_with_its_secrets_encrypted(yard, doubles, tmp_path):
    fake, key = doubles.telegram.add_bot(), "sk-dummy-command-line"
    added = yard.run(
        *("bot", "add", "shop", "--tenant", "acme", "--dir", tmp_path, "--confinement", "host"),
        *("--allow", 5, "--allow", 6),
        TELEGRAM_TOKEN=fake.token,
        ANTHROPIC_KEY=key,
    )
    assert "no sandbox" in added.stdout
    bot = Bot.objects.get(name="shop")
    assert (bot.token, bot.workspace.shell, bot.workspace.root) == (fake.token, "ask", tmp_path)
    assert [entry.role for entry in bot.policy.allowlist.order_by("pk")] == ["owner", "guest"]
    with connection.cursor() as cursor:
        cursor.execute("SELECT token FROM bots_bot UNION SELECT key FROM access_credential")
        assert not {fake.token, key} & {row[0] for row in cursor.fetchall()}
    assert stat.S_IMODE(yard.home.stat().st_mode) == 0o700

    fake.wait_polling()
    assert f"@{fake.username}" in yard.run("bot", "list").stdout
    assert json.loads(yard.run("status", "--json").stdout)["bots"][0]["state"] == "running"
    yard.run("bot", "remove", "acme/shop")
    assert str(tmp_path) in yard.run("workspace", "list").stdout


def test_it_invites_an_owner_first_and_guests_afterwards(yard):
    door = yard.add_bot(allow=[])
    for person in (door.owner, door.guest):
        link = yard.run("bot", "invite", door.bot.name).stdout.strip()
        person.say(f"/start {link.partition('?start=')[2]}")
        person.wait_for()
    roles = door.bot.policy.allowlist.order_by("pk").values_list("role", flat=True)
    assert list(roles) == ["owner", "guest"]


def test_it_prints_no_owners_link_for_a_tenant_that_has_members(yard):
    with transaction.atomic():
        theirs = yard.add_bot(allow=[])
        user = User.objects.create(username=f"owner-of-{theirs.bot.name}")
        theirs.bot.tenant.members.create(user=user, role="owner")
    theirs.telegram.wait_polling()
    ours = yard.add_bot(allow=[])
    wait_until(lambda: f"{ours.telegram.username}?start=" in yard.node.output, "an invite link")
    assert not theirs.bot.policy.invites.exists()


@pytest.mark.parametrize(
    ("arguments", "variables", "expected"),
    [
        ("bot add x", {}, "BOTYARD_TELEGRAM_TOKEN"),
        ("bot add x", {"TELEGRAM_TOKEN": "42:" + "z" * 35}, "does not accept that token"),
        ("bot add x --dir /no/such/place", {}, "not a directory"),
        ("workspace add ../up", {}, "A name starts with"),
        ("release nobody", {}, "no bot named"),
        ("status", {"BIND": "nonsense"}, "BOTYARD_BIND"),
    ],
)
def test_it_refuses_bad_input_in_one_sentence(yard, arguments, variables, expected):
    result = yard.run(*arguments.split(), check=False, **variables)
    assert result.returncode == 1
    assert expected in result.stderr
    assert len(result.stderr.splitlines()) == 1
    assert "z" * 35 not in result.stderr


def test_it_adds_the_token_that_runbot_is_given_once(new_yard, doubles):
    fake = doubles.telegram.add_bot()
    yard = new_yard(TELEGRAM_TOKEN=fake.token, ANTHROPIC_KEY="sk-dummy-given")
    node = yard.start("--no-web", wait=False)
    fake.wait_polling()
    assert node.stop() == 0
    yard.start()
    assert [(bot.tenant.name, bot.name) for bot in Bot.objects.all()] == [("default", "default")]
