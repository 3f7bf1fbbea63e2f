import json
from decimal import Decimal

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from access.admin.display import admin_url
from access.models import AuditEntry, Person
from sessions.models import Budget, Price
from tests.admin.cast import HOSTILE
from tests.admin.pages import errors, said, submit
from tests.ledger.conftest import open_books
from tests.ledger.pages import sign_in, table

pytestmark = pytest.mark.usefixtures("clock")


def test_it_shows_a_member_their_own_tenants_month(books, client):
    Person.objects.update(name=HOSTILE)
    books.limit(2, per="month")
    books.spend(100)
    books.spend(70, bot_id=books.bots[1].pk, autonomous=True)
    rival = open_books("rival")
    rival.spend(9999)
    sign_in(client, books.tenant)

    page = client.get("/admin/usage/")
    assert json.loads(page.context["by_day"])["datasets"][0]["data"][13:16] == [0, 1.7, 0]
    assert "$1.70 of $2.00" in page.text and "$0.70" in page.text
    statement = client.get("/admin/usage/statement/")
    assert "desk" in statement.text and "$1.70" in statement.text
    for text in (page.text, statement.text):
        assert HOSTILE not in text and "rival" not in text and "99.99" not in text

    lines = table(client.get("/admin/usage/statement/?csv=1").getvalue())
    assert [(line["by"], line["cost_usd"]) for line in lines] == [
        ("bot", "1"),
        ("bot", "0.7"),
        ("person", "1.7"),
        ("model", "1.7"),
        ("total", "1.7"),
    ]
    for path in ("", "statement/", "calls.csv"):
        for query in ({"tenant": rival.tenant.pk}, {"tenant": "x"}, {"month": "0001-01"}):
            assert client.get(f"/admin/usage/{path}", query).status_code == 404
    assert "No model calls in February" in client.get("/admin/usage/?month=2027-02").text


def test_it_exports_only_the_members_own_calls(books, client):
    books.spend(3)
    open_books("rival").spend(4)
    sign_in(client, books.tenant)
    lines = table(client.get("/admin/usage/calls.csv").getvalue())
    assert [(line["tenant"], line["cost_usd"]) for line in lines] == [("acme", "0.03")]


def test_it_makes_no_more_queries_for_more_tenants_budgets_and_calls(books, client):
    sign_in(client)

    def grow(name):
        more = open_books(name)
        for each in (books, more):
            each.limit(1, bot=each.bots[0], person=each.people[0])
            each.spend(1, model=name)

    def queries():
        with CaptureQueriesContext(connection) as captured:
            for path in ("usage/", f"usage/statement/?tenant={books.tenant.pk}"):
                assert client.get(f"/admin/{path}").status_code == 200
            client.get(admin_url(Budget))
        return len(captured)

    grow("second")
    few = queries()
    grow("third"), grow("fourth")
    assert queries() == few


def test_it_lets_a_member_set_budgets_within_the_operators(books, client):
    capped = books.limit(10)
    sign_in(client, books.tenant)
    assert "Only the operator" in errors(submit(client, capped, amount=11))
    assert "Only the operator" in client.post(admin_url(capped, "remove")).text
    assert "such a budget already" in errors(
        submit(client, Budget, tenant=books.tenant.pk, amount=1, per="day")
    )
    assert "zero or more" in errors(submit(client, capped, amount=-1))
    assert client.get(admin_url(Price)).status_code == 403

    submit(client, Budget, tenant=books.tenant.pk, bot=books.bots[0].pk, amount=0)
    assert "stops every call. Ask an admin" in books.refusal()
    assert "Spent" in client.get(admin_url(books.bots[0])).text
    assert "Removed" in said(client.post(admin_url(Budget.objects.last(), "remove")))
    assert not books.refusal()
    assert Budget.objects.get().amount == 10


def test_it_charges_the_next_call_at_a_price_set_in_the_admin(books, client):
    sign_in(client)
    submit(client, Price.objects.get(), input=1, output=20_000, cache_read=1, cache_write=1)
    books.spend(1)
    assert client.get("/admin/usage/").context["total"].totals.cost == Decimal("0.02")
    client.post(admin_url(Price.objects.get(), "remove"))
    trail = AuditEntry.objects.order_by("pk").values_list("action", flat=True)
    assert list(trail)[-2:] == ["price.changed", "price.removed"]
