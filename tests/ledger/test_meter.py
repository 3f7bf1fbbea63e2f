import asyncio
import random
from dataclasses import replace
from datetime import date
from decimal import Decimal

import pytest
from asgiref.sync import async_to_sync

from access.actions.tenants import save_tenant
from access.audit import COMMAND_LINE
from access.models import AuditEntry, Tenant
from sessions.confinement.metering import CallRefused, Tokens
from sessions.ledger import meter, prices, reports, tallies
from sessions.ledger.actions import save_price
from sessions.ledger.meter import SessionMeter
from sessions.ledger.standings import standing
from sessions.models import Price, Session, Tally, Turn, Usage
from sessions.signals import turn_ended
from tests.ledger.conftest import open_books

pytestmark = pytest.mark.usefixtures("clock")
MARCH = date(2027, 3, 1), date(2027, 3, 31)


def test_it_keeps_one_row_for_a_call_that_is_counted_twice(books):
    record = async_to_sync(books.admit().record)
    record("alias", Tokens(input=1000, output=1))
    compaction = ("claude-opus-4-5", Tokens(output=50))
    record("claude-opus-4-5", Tokens(1000, 150, 4000, 800, asides=(compaction,)))

    row = Usage.objects.get()
    assert (row.bot_name, row.person_name, row.model) == ("shop", "Owner (1)", "claude-opus-4-5")
    # $5, $25, $0.50 and $6.25 for a million of each kind.
    expected = reports.Totals(1, 1000, 200, 4000, 800, Decimal("0.017"))
    assert reports.cost_of_turn(books.payer.turn_id) == expected.cost
    assert reports.shares([books.tenant], *MARCH, "model") == [
        reports.Share("acme", "claude-opus-4-5", expected)
    ]


@pytest.mark.django_db
def test_it_prefers_the_operators_price_and_never_charges_nothing_unasked():
    million = Tokens(output=1_000_000)
    assert prices.cost_of("anthropic", "claude-haiku-4-5-20251001", million) == 5
    assert prices.cost_of("openai", "claude-haiku-4-5", million) == 5
    for unlisted in ("no-such-model", "", "whisper-1"):
        assert prices.cost_of("openai", unlisted, million) == 75

    rates = {"input": 0, "cache_read": 0, "cache_write": 0}
    save_price(COMMAND_LINE, Price(model=" Claude-Haiku-4-5", output=2, **rates))
    assert prices.cost_of("anthropic", "claude-haiku-4-5-20251001", million) == 2
    save_price(COMMAND_LINE, Price(model="claude-haiku-4-5-20251001", output=0, **rates))
    assert prices.cost_of("anthropic", "claude-haiku-4-5-20251001", million) == 0


@pytest.mark.parametrize(
    ("model", "tokens", "dollars"),
    [
        ("claude-opus-4-5", Tokens(cache_write=3000, cache_write_1h=1000), "0.0225"),
        ("no-such-model", Tokens(cache_write=1000, cache_write_1h=1000), "0.03"),
        ("claude-opus-5-5", Tokens(output=1000, tier="standard"), "0.02"),
        ("claude-opus-5-5", Tokens(output=1000, tier="fast"), "0.04"),
        ("claude-opus-5-5", Tokens(output=1000, us_only=True, searches=2), "0.042"),
        ("claude-sonnet-4-5", Tokens(input=100_000, cache_read=150_000), "0.69"),
        ("claude-haiku-4-5", Tokens(asides=(("claude-opus-4-5", Tokens(output=1000)),)), "0.025"),
        ("gpt-5", Tokens(output=1000, tier="priority", searches=1), "0.03"),
        ("gpt-5", Tokens(cache_write=1000, cache_write_1h=1000), "0.00125"),
    ],
)
@pytest.mark.django_db
def test_it_prices_all_that_the_api_reports(model, tokens, dollars):
    provider = "openai" if model.startswith("gpt") else "anthropic"
    assert prices.cost_of(provider, model, tokens) == Decimal(dollars)


def test_it_stops_at_the_limit_and_says_which_budget_and_until_when(books, clock):
    Tenant.objects.update(time_zone="Asia/Tokyo")
    books.limit("0.30", bot=books.bots[0])
    for _ in range(3):
        books.spend(10)

    session_meter = SessionMeter(lambda: books.payer)
    for _ in range(2):
        with pytest.raises(CallRefused) as refused:
            async_to_sync(session_meter.admit)()
    assert (
        session_meter.refusal
        == str(refused.value)
        == "The daily budget for bot shop is spent: $0.30 of $0.30. It resets on 16 March at "
        "00:00 (Asia/Tokyo). To go on sooner, ask whoever runs this service to raise it, "
        "then send the message again."
    )
    assert AuditEntry.objects.filter(action="budget.refused").count() == 1

    clock("2027-03-15T14:59:59")
    assert books.refusal()
    clock("2027-03-15T15:00")
    assert not books.refusal()


def test_it_applies_each_budget_to_its_own_calls_only(books):
    (shop, desk), (owner, guest) = books.bots, books.people
    books.spend(10)
    neighbour = open_books("other")
    callers = [(shop, owner), (shop, guest), (desk, owner), (desk, guest)]
    for scope, stopped in [
        ({}, callers),
        ({"bot": shop}, callers[:2]),
        ({"bot": desk}, []),
        ({"person": owner}, callers[::2]),
        ({"bot": shop, "person": owner}, callers[:1]),
        ({"bot": desk, "person": owner}, []),
    ]:
        budget = books.limit("0.10", **scope)
        refused = [(b, p) for b, p in callers if books.refusal(bot_id=b.pk, person_id=p.pk)]
        assert refused == stopped, scope
        assert not neighbour.refusal()
        budget.delete()


def test_it_names_the_spent_budget_that_lasts_longest_and_obeys_a_raise_at_once(books):
    async_to_sync(books.admit().record)("penny", Tokens(1, 2, 3, 4))
    books.limit("0.02")
    books.limit(10, unit="tokens", per="month")
    assert "10 tokens of 10 tokens. It resets on 1 April" in books.refusal()
    books.limit(11, unit="tokens", per="month")
    assert "daily budget for tenant acme" in books.refusal()
    books.limit("0.03")
    assert not books.refusal()
    books.limit(0, bot=books.bots[1])
    assert "is $0.00, which stops every call" in books.refusal(bot_id=books.bots[1].pk)


def test_it_holds_autonomous_turns_to_an_allowance_and_to_the_ordinary_budgets(books):
    books.spend(900)
    for cents in (399, 1, 50, 50):
        books.spend(cents, autonomous=True)
    [warning] = books.notices
    assert "autonomous allowance for bot shop is 80% used: $4.00 of $5.00" in warning
    assert "set a larger one than this default" in books.refusal(autonomous=True)
    assert not books.refusal()
    assert not books.refusal(autonomous=True, bot_id=books.bots[1].pk)

    books.limit(6, autonomous=True)
    assert not books.refusal(autonomous=True)
    books.limit(14)
    assert "daily budget for tenant acme is spent: $14.00" in books.refusal(autonomous=True)


def test_it_warns_once_a_period_however_many_sessions_cross_the_mark(books, clock):
    books.limit(1)
    books.spend(79)
    assert not books.notices
    tabs = [books.admit() for _ in range(5)]

    async def together():
        await asyncio.gather(*(tab.record("penny", Tokens(output=1)) for tab in tabs))

    async_to_sync(together)()
    books.limit(1)
    books.spend(1)
    [warning] = books.notices
    assert "is 80% used: $0.80 of $1.00" in warning

    clock("2027-03-16T12:00")
    books.spend(90)
    assert len(books.notices) == 2


def test_it_keeps_usage_and_names_when_their_owners_are_deleted(books):
    books.spend(5)
    late = books.admit()
    budget = books.limit(1)
    for doomed in (Session.objects.get(), books.bots[0], books.people[0]):
        doomed.delete()
    async_to_sync(late.record)("penny", Tokens(output=2))

    assert standing(budget).used == Decimal("0.07")
    for facet, name in (("bot", "shop"), ("person", "Owner (1)")):
        [share] = reports.shares([books.tenant], *MARCH, facet)
        assert (share.name, share.totals.calls) == (name, 2)

    books.tenant.delete()
    async_to_sync(late.record)("penny", Tokens(output=3))
    assert not Usage.objects.exists() and not Tally.objects.exists()


def test_it_keeps_the_tallies_true_through_changes_of_time_zone(books, clock):
    chance = random.Random(7)
    for day in ("02-27", "02-28", "03-01", "03-02"):
        for hour in (1, 11, 23):
            clock(f"2027-{day}T{hour:02}:30")
            books.spend(
                chance.randrange(1, 20),
                bot_id=chance.choice([None, *(bot.pk for bot in books.bots)]),
                person_id=chance.choice([None, *(person.pk for person in books.people)]),
                autonomous=chance.random() < 0.3,
            )
    columns = "facet", "key", "day", "autonomous", "calls", *tallies.AMOUNTS
    budget = books.limit(100, per="month")
    for zone in ("Pacific/Kiritimati", "Pacific/Pago_Pago", "Asia/Kathmandu"):
        books.tenant.time_zone = zone
        save_tenant(COMMAND_LINE, books.tenant)
        calls = Usage.objects.all()
        march = [call for call in calls if call.at.astimezone(books.tenant.zone).month == 3]
        assert standing(budget).used == sum(call.cost for call in march)

        kept = set(Tally.objects.values_list(*columns))
        tallies.recount(books.tenant)
        assert kept == set(Tally.objects.values_list(*columns))


def test_it_gives_calls_made_between_turns_to_the_turn_that_the_agent_starts(books):
    record = async_to_sync(books.admit(turn_id=None, autonomous=True).record)
    record("penny", Tokens(output=1))
    turn = Turn.objects.create(session_id=books.payer.session_id, origin="agent", state="done")
    turn_ended.send(Turn, turn=turn, steps=[])
    record("penny", Tokens(output=3))
    assert reports.cost_of_turn(turn.pk) == Decimal("0.03")


def test_it_admits_with_one_query_when_there_are_no_budgets(books, django_assert_num_queries):
    with django_assert_num_queries(1):
        assert meter._check(replace(books.payer, turn_id=None)) == []


def test_it_looks_ahead_for_one_call_only_and_never_near_a_limit(books, monkeypatch):
    monkeypatch.setattr(meter, "LOOK_AHEAD_SECONDS", 600)
    session_meter = SessionMeter(lambda: books.payer)
    look_ahead, admit = map(async_to_sync, (session_meter.look_ahead, session_meter.admit))
    books.limit(1)
    look_ahead()
    async_to_sync(admit().record)("penny", Tokens(output=100))
    assert "is 100% used" in books.notices[0]
    with pytest.raises(CallRefused):
        admit()

    books.limit("1.10")
    look_ahead()
    books.spend(10)
    with pytest.raises(CallRefused):
        admit()


def test_it_shows_a_guest_the_amounts_only_of_their_own_budget(books):
    guest = books.people[1]
    books.limit("0.10", bot=books.bots[0])
    books.spend(10, person_id=guest.pk)
    assert "100% used. " in books.notices[0]
    assert "is spent. " in books.refusal(person_id=guest.pk)
    assert "is spent: $0.10 of $0.10. " in books.refusal()
    books.limit("1", bot=books.bots[0])
    books.limit("0.05", person=guest)
    assert "is spent: $0.10 of $0.05. " in books.refusal(person_id=guest.pk)
