from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from access.actions import allowlist, tenants
from access.audit import COMMAND_LINE
from bots.actions import claims, modes
from bots.models import Bot, Chat, Outgoing, Schedule
from bots.schedules import actions, firing, timing
from botyard.core import chores
from botyard.core.errors import Refused
from sessions.models import Turn
from tests.admin.pages import errors, submit
from tests.doubles.script import script
from tests.harness import GUEST

BERLIN = ZoneInfo("Europe/Berlin")
NOW = datetime(2030, 1, 4, 11, 0, tzinfo=UTC)  # A Friday, at noon in Berlin.


def add(bot, when="*/5 * * * *", **fields):
    schedule = Schedule(bot=bot, when=when, prompt="Check the build.", **fields)
    actions.set_time(schedule)
    actions.add_schedule(COMMAND_LINE, schedule)
    return schedule


def make_due(ago=timedelta(seconds=1)):
    Schedule.objects.update(next_at=timezone.now() - ago)


@pytest.mark.parametrize(
    ("typed", "first"),
    [
        ("in 90 minutes", "01-04 12:30"),
        ("9:30", "01-05 08:30"),
        ("at 6:00pm", "01-04 17:00"),
        ("tomorrow 13:00", "01-05 12:00"),
        ("2030-07-01T09:00", "07-01 07:00"),
        ("Weekdays 09:00", "01-07 08:00"),
        ('"0 9 1 feb *"', "02-01 08:00"),
    ],
)
def test_it_reads_a_time_by_the_tenants_clock(typed, first):
    when, prompt = timing.split(f"{typed} 3 things\nto do")
    assert prompt == "3 things\nto do"
    assert f"{timing.parse(when, BERLIN, NOW).first:%m-%d %H:%M}" == first


@pytest.mark.parametrize(
    ("typed", "why"),
    [
        ("* * * * *", "5 minutes apart"),
        ("0,58 0,23 * * *", "5 minutes apart"),
        ("61 * * * *", "Bad minute"),
        ("0 0 30 2 *", "Bad day"),
        ("2029-01-01 09:00", "has passed"),
        ("2030-02-30 09:00", "no such date"),
        ("25:00", "time of day"),
        ("soon", "these forms"),
    ],
)
def test_it_says_what_is_wrong_with_a_time(typed, why):
    with pytest.raises(Refused, match=why):
        timing.parse(typed, BERLIN, NOW)


def test_it_runs_once_a_night_across_clock_changes():
    def after(*moment):
        return f"{timing.next_run('30 2 * * *', BERLIN, datetime(*moment, tzinfo=UTC)):%d %H:%M}"

    assert after(2030, 3, 30, 12) == "31 01:00"  # 02:30 is skipped, so it runs at 03:00.
    assert after(2030, 3, 31, 1) == "01 00:30"
    assert after(2030, 10, 26, 12) == "27 00:30"  # 02:30 happens twice.
    assert after(2030, 10, 27, 0, 30) == after(2030, 10, 27, 1, 10) == "28 01:30"


def test_it_fires_once_after_downtime_whoever_sees_it(bot):
    add(bot)
    make_due(ago=timedelta(days=3))
    for seen_by_a_node in [firing.due().get(), firing.due().get()]:
        firing.fire(seen_by_a_node, timezone.now())
    turn = Turn.objects.get()
    assert (turn.origin, turn.autonomous) == ("schedule", True)
    assert Schedule.objects.get().next_at > timezone.now()

    make_due()
    firing.fire_due()
    assert Turn.objects.count() == 1, "the last run is unfinished"


def test_it_writes_nothing_until_a_schedule_is_due_and_its_bot_can_work(bot):
    workspace = bot.workspace
    chores.enrol()
    add(bot, "in 1h")

    def wanted():
        with CaptureQueriesContext(connection) as queries:
            names = chores.due()
        assert all(query["sql"].startswith("SELECT") for query in queries)
        return "bots.schedules.firing.fire_due" in names

    assert not wanted()
    make_due()
    for mode in (Bot.Mode.ASLEEP, Bot.Mode.LOCKED, Bot.Mode.PAUSED, Bot.Mode.AWAKE):
        modes.set_mode(COMMAND_LINE, bot, mode, unlocking=True)
        assert wanted() == (mode == Bot.Mode.AWAKE)
    claims.release(COMMAND_LINE, bot)
    assert not wanted()
    claims.connect(COMMAND_LINE, bot, workspace)
    firing.fire_due()
    assert (Turn.objects.count(), Schedule.objects.count()) == (1, 0)


def test_it_pauses_when_its_creator_is_revoked(bot):
    entry = bot.policy.allowlist.get(person__telegram_id=GUEST)
    add(bot, person=entry.person)
    allowlist.revoke(COMMAND_LINE, entry)
    make_due()
    firing.fire_due()
    assert not Turn.objects.exists()
    assert Schedule.objects.get().next_at is None
    assert "is paused" in Outgoing.objects.get().params["text"]


def test_it_follows_a_new_time_zone_and_has_a_cap(bot):
    for _ in range(actions.MAX_SCHEDULES):
        schedule = add(bot, "daily 09:00")
    with pytest.raises(Refused, match="may have 25"):
        add(bot)
    bot.tenant.time_zone = "Asia/Tokyo"
    tenants.save_tenant(COMMAND_LINE, bot.tenant)
    schedule.refresh_from_db()
    assert schedule.next_at.hour == 0


def test_it_is_made_and_changed_in_the_admin(cast, as_user):
    client, fields = as_user(cast.admin), {"bot": cast.acme[Bot].pk, "prompt": "Tidy up."}
    assert "these forms" in errors(submit(client, Schedule, when="sometime", **fields))
    assert errors(submit(client, Schedule, when="in 1h", chat=cast.rival[Chat].pk, **fields))
    submit(client, Schedule, when="daily 07:15", **fields)
    submit(client, Schedule.objects.get(when="15 7 * * *"), when="0 8 * * *")
    assert Schedule.objects.get(prompt="Tidy up.").next_at.hour == 8


def test_it_is_made_listed_run_and_removed_in_chat(door):
    door.guest.say("/schedule in 1s mischief")
    door.guest.wait_for("Only an owner")
    door.owner.say("/schedule in 1s " + script({"text": "Woke up."}))
    door.owner.wait_for("Woke up.")
    assert door.turns.get().origin == "schedule"

    asked = {"call": "schedule_prompt", "input": {"when": "daily 09:00", "prompt": "Water it."}}
    door.guest.say(script(asked, {"text": "Arranged."}))
    request = door.owner.wait_for("Allow schedule_prompt?")
    assert "At 09:00 every day" in request.text and "Water it." in request.text
    assert not door.bot.schedules.exists()
    door.owner.press("Allow", request)
    door.guest.wait_for("Arranged.")

    schedule = door.bot.schedules.get()
    assert schedule.person.telegram_id == GUEST
    door.owner.say("/schedule")
    assert "Water it." in door.owner.wait_for("Send /schedule, a time").text
    door.owner.say(f"/schedule remove {schedule.pk}")
    door.owner.wait_for("Removed schedule")
    assert not door.bot.schedules.exists()
