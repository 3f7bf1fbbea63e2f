"""What people see when Telegram, the model or the agent goes wrong."""

import contextlib
import json
import shutil

import psutil
import pytest

from access.audit import COMMAND_LINE
from access.models import Credential
from bots.actions import bots, tokens
from sessions.actions import sessions
from sessions.models import Approval
from tests.doubles.script import script
from tests.harness import wait_until


def problems(yard, door):
    report = json.loads(yard.run("status", "--json").stdout)
    return " ".join(next(b["problems"] for b in report["bots"] if b["name"] == door.bot.name))


def stored_problem(door):
    door.bot.refresh_from_db()
    return door.bot.problem


def test_it_names_a_bad_key_and_takes_a_new_one_at_once(yard, agent):
    door = yard.add_bot(key=f"sk-bad-key-of-{agent}-0123456789", agent=agent)
    door.owner.say("hello")
    door.owner.wait_for("refused the API key")
    credential = door.workspace.credential
    credential.key = "sk-a-good-key"
    credential.save()
    door.owner.say(script({"text": "Working now."}))
    door.owner.wait_for("Working now.")


def test_it_explains_a_missing_key_and_an_overloaded_model(yard, door):
    door.owner.say(script({"status": 529}))
    door.owner.wait_for("overloaded")
    Credential.objects.filter(tenant=door.bot.tenant).delete()
    door.owner.say("hello")
    door.owner.wait_for("no API key for Claude Agent")


def test_it_passes_on_the_apis_reason_where_only_that_says_what_to_do(door):
    for step, advice in [
        ({"status": 403, "message": "Region not supported"}, "does not allow this (Region not"),
        ({"text": "", "stop": "refusal"}, "declined to answer"),
        ({"status": 402, "message": "Back on 1 May"}, "spending limit (Back on 1 May)"),
    ]:
        door.ask(script(step), advice)


def test_it_keeps_only_the_last_attempt_of_a_reply_that_keeps_breaking(yard):
    pytest.importorskip("openai_codex", reason="The codex extra is not installed.")
    door = yard.add_bot(agent="codex")
    limited = {"code": "rate_limit_exceeded", "message": "Try again in 1ms."}
    door.ask(script({"text": "Half way", "breaks": "error", **limited}), "rate limit")
    assert "Half […]" in door.owner.texts


def test_it_starts_afresh_once_when_the_transcript_is_gone(door):
    door.owner.say(script({"text": "First."}))
    door.owner.wait_for("First.")
    session = door.bot.sessions.get()
    sessions.kill(COMMAND_LINE, session)
    wait_until(lambda: not session.errands.exists(), "the agent to end")
    shutil.rmtree(session.own_dir / "state")
    door.owner.say(script({"text": "Second."}))
    door.owner.wait_for("transcript is missing")
    door.owner.wait_for("Second.")


def test_it_reports_a_crashed_agent_and_resumes(yard, door):
    door.owner.say("quince " + script({"text": "Noted."}))
    door.owner.wait_for("Noted.")
    door.owner.say(script({"text": "Half an answer", "gate": "crash"}))
    door.owner.wait_draft("Half")
    for process in yard.node.descendants():
        with contextlib.suppress(psutil.Error):
            if process.cwd() == str(door.root):
                process.kill()
    door.owner.wait_for("stopped unexpectedly")
    door.owner.say(script({"text": "Back."}))
    door.owner.wait_for("Back.")
    assert "quince" in door.model_saw()


def test_it_denies_a_request_that_nobody_answers(new_yard):
    yard = new_yard(APPROVAL_SECONDS=1)
    door = yard.add_bot()
    yard.start()
    door.owner.say(script({"shell": "touch never"}, {"text": "Moved on."}))
    door.owner.wait_for("nobody answered")
    door.owner.wait_for("Moved on.")
    assert Approval.objects.get().state == Approval.State.EXPIRED
    assert not (door.root / "never").exists()


@pytest.mark.parametrize(
    "fault",
    [
        {"status": 429, "retry_after": 1},
        {"status": 502, "times": 2},
        {"drop": True},
        {"status": 400, "description": "Bad Request: can't parse entities"},
    ],
    ids=["flood", "outage", "dropped", "formatting"],
)
def test_it_keeps_the_answer_until_telegram_takes_it(door, fault):
    door.telegram.fail("sendMessage", **fault)
    door.owner.say(script({"text": "See **this** [app.py](/srv/app.py#L8)"}))
    assert "/srv/app.py#L8" in door.owner.wait_for("See this").text


def test_it_shows_a_revoked_token_and_a_conflict_and_leaves_other_bots_alone(yard, door):
    revoked, contested = yard.add_bot(), yard.add_bot()
    rival = contested.telegram.fail(
        "getUpdates",
        409,
        times=None,
        description="Conflict: terminated by other getUpdates request",
    )
    revoked.telegram.revoke()
    wait_until(lambda: stored_problem(revoked) and stored_problem(contested), "both problems")
    assert "revoked" in problems(yard, revoked)
    assert "another program is polling" in yard.run("status").stdout
    door.owner.say(script({"text": "Unaffected."}))
    door.owner.wait_for("Unaffected.")

    refused = wait_until(lambda: contested.telegram.called("getUpdates")[2:])
    assert refused[0].at - contested.telegram.called("getUpdates")[0].at > 1, "it must back off"
    rival.clear()
    revoked.telegram.reissue()
    bots.replace_token(COMMAND_LINE, revoked.bot, tokens.check(revoked.telegram.token))
    for recovered in (revoked, contested):
        recovered.owner.say("/start")
        recovered.owner.wait_for("Claude Agent")
        wait_until(lambda recovered=recovered: not stored_problem(recovered))


def test_it_keeps_an_answer_for_a_chat_that_blocked_the_bot(yard, door):
    door.owner.say(script({"text": "Kept for you.", "gate": "blocked"}))
    door.owner.wait_draft("Kept")
    door.owner.block()
    door.api.open("blocked")
    wait_until(door.bot.outbox.filter(state="parked").exists, "the answer to be parked")
    assert "blocked" in problems(yard, door)
    door.owner.unblock()
    door.owner.wait_for("Kept for you.")
