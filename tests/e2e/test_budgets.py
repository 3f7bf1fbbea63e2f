import json
from collections import Counter
from decimal import Decimal

import httpx
import pytest

from access.audit import COMMAND_LINE
from sessions.actions import turns
from sessions.ledger import reports
from sessions.ledger.actions import set_budget
from sessions.ledger.tallies import TOKEN_KINDS
from sessions.models import Turn, Usage
from tests.doubles.script import script
from tests.harness import wait_until
from tests.ledger.pages import sign_in, table

# A model call of the agent's own making, with the token and the address that it was given.
SHELL_CALL = """\
import json, os, urllib.request as web
body = {"model": "claude-haiku-4-5", "messages": [{"role": "user", "content": "hello"}]}
token = os.environ.get("ANTHROPIC_API_KEY") or os.environ["ANTHROPIC_AUTH_TOKEN"]
url = os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages"
headers = {"x-api-key": token, "content-type": "application/json"}
web.build_opener(web.ProxyHandler({})).open(web.Request(url, json.dumps(body).encode(), headers))
"""


def calls(door):
    return Usage.objects.filter(tenant=door.bot.tenant_id).order_by("pk")


def wait_balanced(door, unreported=0):
    """Until the ledger has a row for each call that the API answered, and the API's totals."""

    def balanced():
        total = reports.total(calls(door))
        ours = Counter(
            {kind.removesuffix("_tokens"): getattr(total, kind) for kind in TOKEN_KINDS}
        )
        answered = [
            call for call in door.model_calls if call.path.endswith(("messages", "responses"))
        ]
        return ours == door.api.reported[door.key] and total.calls == len(answered) - unreported

    wait_until(balanced, "the ledger to equal the API's totals", timeout=20)


def step(tokens, **fields):
    return {"usage": {"input": tokens - 10, "output": 10}, **fields}


def test_it_equals_the_apis_totals_after_interrupts_a_resume_and_a_crash(new_yard, client):
    yard = new_yard()
    yard.start()
    door = yard.add_bot()
    counts = {"input": 1234, "output": 56, "cache_read": 7890, "cache_write": 321}
    door.owner.say(script({"text": "Whole.", "usage": counts}))
    door.owner.wait_for("Whole.")
    for word in ("Once", "Twice"):
        door.owner.say(script({"text": f"{word} interrupted", "gate": "ledger-never"}))
        door.owner.wait_draft(word)
        door.owner.say("/stop")
        door.owner.wait_for("Stopped")
        door.wait_idle()
    wait_balanced(door)

    door.owner.say(script({"text": "Cut short", "gate": "ledger-crash", "usage": counts}))
    door.owner.wait_draft("Cut")
    wait_balanced(door)
    yard.crash()
    wait_until(lambda: not door.api.waiting["ledger-crash"], "the API to see the hang-up")
    door.api.open("ledger-crash")
    yard.start()
    door.owner.wait_for("Cut short")

    assert "Whole." in door.model_saw()
    wait_balanced(door)
    report = json.loads(yard.run("usage", "--json").stdout)["total"]
    assert (report["calls"], report["output_tokens"]) == (5, 56 + 1 + 1 + 1 + 56)
    assert Decimal(report["cost_usd"]) == sum(reports.cost_of_turn(t.pk) for t in door.turns) > 0

    sign_in(client, door.bot.tenant)
    cookies = {name: cookie.value for name, cookie in client.cookies.items()}
    download = httpx.get(
        f"{yard.node.url}/admin/usage/calls.csv", cookies=cookies, trust_env=False
    )
    assert [line["output_tokens"] for line in table(download.content)] == ["56", *"111", "56"]
    assert "Warning" not in yard.node.output  # Django warns when it has to buffer a stream.


@pytest.mark.parametrize("agent", ["codex"], indirect=True)
def test_it_equals_the_apis_totals_after_a_crash_in_a_turn_of_codex(new_yard, agent):
    yard = new_yard()
    working, thinking = (yard.add_bot(agent=agent, shell="auto") for _ in range(2))
    yard.start()
    counts = {"input": 1234, "output": 56, "cache_read": 7890}
    working.owner.say(script({"shell": "echo ran >> log; sleep 600", "usage": counts}))
    thinking.owner.say(script({"text": "Cut short", "gate": "codex-crash", "usage": counts}))
    wait_until((working.root / "log").exists, "the command to start")
    thinking.owner.wait_draft("Cut")
    wait_balanced(working)
    yard.crash()
    wait_until(lambda: not thinking.api.waiting["codex-crash"], "the API to see the hang-up")
    thinking.api.open("codex-crash")
    yard.start()

    thinking.owner.wait_for("Cut short")
    working.owner.press("Continue", working.owner.wait_for("not run again"))
    wait_until(working.turns.filter(state=Turn.State.DONE).exists, "the work to be continued")
    assert (working.root / "log").read_text() == "ran\n"
    wait_balanced(working)
    # This API gives its counts only as a call ends, so the one that was cut has none.
    wait_balanced(thinking, unreported=1)


def test_it_counts_subagents_compaction_the_shell_and_turns_that_nobody_started(yard):
    door = yard.add_bot(shell="auto")
    door.root.mkdir(parents=True, exist_ok=True)
    (door.root / "call.py").write_text(SHELL_CALL)
    errand = {"description": "Look", "prompt": script(step(777)), "run_in_background": False}
    steps = [{"tool": "Agent", "input": errand}, {"shell": "python3 call.py"}, {"text": "Both."}]
    door.owner.say(script(*steps))
    door.owner.wait_for("Both.")
    wait_balanced(door)
    of_turn = calls(door).filter(turn=door.turns.get(), person__name="Owner", autonomous=False)
    assert of_turn.count() == 5
    assert of_turn.filter(input_tokens=767).exists()
    assert of_turn.filter(model="claude-haiku-4-5").exists()

    waiting = {"shell": "until [ -e go ]; do sleep 0.05; done", "background": True}
    door.owner.say(script(waiting, {"text": "Started."}, step(555, text="It ended.")))
    door.owner.wait_for("Started.")
    door.wait_idle()
    (door.root / "go").touch()
    door.owner.wait_for("It ended.")
    door.wait_idle()

    session = door.turns.last().session
    compaction, _ = turns.submit(session, "", Turn.Origin.CHAT, mode=Turn.Mode.COMPACT)
    door.wait_idle()
    wait_balanced(door)
    assert reports.cost_of_turn(compaction.pk) > 0
    unasked = calls(door).get(autonomous=True)
    assert (unasked.input_tokens, unasked.turn) == (545, door.turns.get(origin=Turn.Origin.AGENT))


def test_it_stops_a_turn_whose_web_searches_have_spent_the_budget(door):
    set_budget(COMMAND_LINE, door.bot.tenant, Decimal("0.25"))
    searched = step(20, extra={"server_tool_use": {"web_search_requests": 30}})
    search = step(20, tool="WebSearch", input={"query": script(searched)})
    door.ask(script(search, {"text": "Found."}), "is spent: $0.30")
    assert door.model_calls[-1].body["tools"][0]["name"] == "web_search"


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_it_warns_once_stops_a_turn_midway_and_goes_on_when_raised(yard, agent):
    if agent == "codex":
        pytest.importorskip("openai_codex", reason="The codex extra is not installed.")
    door = yard.add_bot(shell="auto", agent=agent)
    limit = ["budget", "set", "--bot", door.bot.name, "--per", "day", "--tokens"]
    yard.run(*limit, 1000)
    steps = [step(n, shell=f"touch {n}") for n in (700, 100, 150, 50, 11)]
    door.owner.say(script(*steps))

    assert "800 tokens of 1,000 tokens" in door.owner.wait_for("80% used").text
    stop = door.owner.wait_for("is spent").text
    assert stop.startswith(f"The daily budget for bot {door.bot} is spent: 1,000 tokens of 1,000")
    assert "at 00:00 (UTC)" in stop
    assert sorted(file.name for file in door.root.iterdir()) == ["100", "150", "50", "700"]

    door.guest.say("anyone there?")
    door.guest.wait_for("is spent")
    assert len(door.model_calls) == 4

    yard.run(*limit, 5000)
    door.owner.say(script(step(20, text="Back.")))
    door.owner.wait_for("Back.")
    assert [sum(word in text for text in door.owner.texts) for word in ("% used", "spent")] == [
        1,
        1,
    ]
    wait_balanced(door)


def test_it_shows_an_owner_the_bots_usage_and_a_guest_only_their_own(door):
    tenant = door.bot.tenant
    set_budget(COMMAND_LINE, tenant, Decimal(70))
    for chat, tokens in ((door.owner, 4000), (door.guest, 300)):
        chat.say(script(step(tokens, text="Counted.")))
        chat.wait_for("Counted.")
    guest = tenant.people.get(name="Guest")
    set_budget(COMMAND_LINE, tenant, Decimal(600), person=guest, unit="tokens")
    wait_balanced(door)

    door.owner.say("/usage")
    whole = door.owner.wait_for("This bot's usage").text
    assert "4,000 tokens\nToday" in whole and "4,300 tokens" in whole and "of $70.00" in whole
    door.guest.say("/usage")
    own = door.guest.wait_for("Your usage").text
    assert "300 tokens of 600 tokens (50%)" in own
    assert "4,300" not in own and "$70" not in own
    assert door.turns.count() == 2
