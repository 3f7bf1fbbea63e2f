import csv
import io
import json
import shlex

import pytest
from django.core.management import CommandError, call_command

from access.models import Person
from sessions.models import Budget
from tests.ledger.conftest import open_books

pytestmark = pytest.mark.usefixtures("clock")


def run(line):
    output = io.StringIO()
    call_command(*shlex.split(line), stdout=output)
    return output.getvalue()


def test_it_sets_lists_and_removes_budgets(books):
    books.spend(25)
    assert "$0.25 of $2.00 is used" in run("budget set --bot shop --usd 2 --per day")
    assert "stopped now" in run("budget set --bot acme/shop --usd 0.25 --per day")
    run("budget set --bot shop --tokens 1000 --per month")
    run("budget set --tenant acme --person 2 --autonomous --usd 1 --per month")

    listed = run("budget list")
    assert "25 tokens of 1,000 tokens" in listed
    assert "monthly autonomous allowance for Guest (2)" in listed
    assert books.refusal()

    with pytest.raises(CommandError, match="Several budgets match"):
        run("budget remove --bot shop")
    assert run("budget remove --bot shop --per day") == "Removed the daily budget for bot shop.\n"
    assert not books.refusal()


@pytest.mark.django_db
def test_it_refuses_bad_input_with_a_reason():
    open_books("acme"), open_books("other")
    for line, reason in {
        "budget set --usd 1 --per day": "Say whose",
        "budget set --bot shop --usd 1 --per day": "Several tenants",
        "budget set --tenant a/b --usd 1 --per day": "no tenant named",
        "budget set --tenant acme --usd ten --per day": "plain number",
        "budget set --tenant acme --usd nan --per day": "plain number",
        "budget set --tenant acme --usd -1 --per day": "zero or more",
        "budget set --tenant acme --usd 1e10 --per day": "at most",
        "budget set --tenant acme --usd 1e999999999 --per day": "digits",
        "budget set --tenant acme --usd 0.00000001 --per day": "decimal places",
        "budget set --tenant acme --tokens 1.5 --per day": "whole number",
        f"budget set --tenant acme --person {10**30} --usd 1 --per day": "knows nobody",
        "budget remove --tenant acme": "no such budget",
        "usage --month 2027-13": "such as 2027-01",
        "usage --month 9999-12": "such as 2027-01",
        "usage --since yesterday": "such as 2027-01-31",
        "usage --since 2027-02-02 --until 2027-02-01": "is after",
    }.items():
        with pytest.raises(CommandError, match=reason):
            run(line)
    assert not Budget.objects.exists()


def test_it_reports_usage_by_any_side_and_filter(books, clock):
    books.spend(1000)
    clock("2027-04-02T12:00")
    books.spend(10)
    books.spend(20, bot_id=books.bots[1].pk, person_id=None, autonomous=True)
    open_books("other").spend(40)

    def costs(options, by):
        return {row[by]: row["cost_usd"] for row in json.loads(run(f"usage {options}"))["rows"]}

    assert json.loads(run("usage --json"))["total"]["cost_usd"] == "0.7"
    assert costs("--json --tenant acme", "bot") == {"desk": "0.2", "shop": "0.1"}
    assert costs("--json --by tenant", "tenant") == {"other": "0.4", "acme": "0.3"}
    assert costs("--json --autonomous --by model", "model") == {"penny": "0.2"}
    assert costs("--json --month 2027-03 --person 1 --by person", "person") == {"Owner (1)": "10"}
    assert costs("--json --bot acme/shop --since 2027-03-15 --by day", "day") == {
        "2027-03-15": "10",
        "2027-04-02": "0.1",
    }
    assert run("usage").splitlines()[-1].split() == ["total", "3", "0", "70", "0", "0", "$0.70"]
    assert run("usage --month 2020-01").startswith("No model calls")


def test_it_writes_csv_in_which_names_stay_text(books):
    Person.objects.update(name='\t=SUM(1,2)\r\n";@x\x1b')
    books.spend(1)
    books.spend(1, model="@model")

    first, second = csv.DictReader(io.StringIO(run("usage --csv")))
    assert first["person"] == "' =SUM(1,2)  \";@x  (1)"
    assert (first["cost_usd"], first["at"]) == ("0.01", "2027-03-15T12:00:00+00:00")
    assert (second["model"], second["cost_usd"]) == ("'@model", "0.000075")
