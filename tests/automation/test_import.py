import io
import shutil
import time
import zipfile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command

from access.actions import allowlist
from access.audit import COMMAND_LINE
from access.models import Allowed, AuditEntry, Tenant
from bots.actions import bots, tokens
from bots.importing import formats, sources, uploads
from bots.models import Bot
from botyard.core.errors import Refused
from sessions.models import Budget
from tests.admin.pages import errors
from tests.automation.bridges import all_five, token, write
from tests.doubles.script import script
from tests.harness import wait_until


@pytest.fixture
def importbots(db):
    def run(*args, fails=False):
        out = io.StringIO()
        try:
            call_command("importbots", *map(str, args), stdout=out)
        except CommandError as error:
            assert fails, f"{out.getvalue()}{error}"
        else:
            assert not fails
        assert "dummy" not in out.getvalue()
        return out.getvalue()

    return run


def numbered(number):
    return Bot.objects.get(telegram_id=700000 + number)


def people(bot):
    entries = bot.policy.allowlist.filter(group=None).order_by("pk")
    return list(entries.values_list("person__telegram_id", "role"))


def contents(root):
    return {path: path.is_file() and path.read_bytes() for path in root.rglob("*")}


def test_it_previews_then_imports_all_five_layouts(importbots, tmp_path, settings):
    settings.GIVEN_KEYS = {"anthropic": "sk-dummy", "openai": ""}
    before = contents(all_five(tmp_path))
    preview = importbots(tmp_path, "--dry-run")
    assert not (Tenant.objects.exists() or AuditEntry.objects.exists())
    report = importbots(tmp_path)
    assert preview.replace("ready", "imported").splitlines()[:-1] == report.splitlines()[:-1]
    assert contents(tmp_path) == before
    assert "5 imported" in report and "1 skipped" in report
    for left_out in ("textChunkLimit", "Mention pattern 2", "OPENAI_API_KEY", "ava: voice"):
        assert left_out in report
    plugin, switch, ccc, fcecin, arsenault = every = [numbered(n) for n in range(1, 6)]
    assert [bot.workspace.shell for bot in every] == ["ask", "ask", "off", "ask", "ask"]
    assert all(bot.workspace.credential.key == "sk-dummy" for bot in every)

    assert people(plugin) == [(11, "owner"), (12, "guest")]
    assert (plugin.ack_reaction, plugin.threading) == ("👀", "all")
    group = plugin.policy.groups.get(chat_id=-100, require_mention=False, mention_patterns="^hey")
    assert allowlist.admitted(plugin.policy, 13, group)
    unlisted = plugin.policy.groups.get(chat_id=-200)
    assert unlisted.require_mention and not allowlist.admitted(plugin.policy, 13, unlisted)

    assert (switch.name, switch.policy.dm_mode) == ("default", "pairing")
    assert switch.workspace.root == tmp_path / "site"

    assert (ccc.workspace.root, ccc.fresh_after_hours) == (tmp_path / "shop", 0)
    assert ccc.chats.get(chat_id=31).model == "opus"
    assert Budget.objects.get(bot=ccc, autonomous=True, unit="tokens").amount == 5000

    assert (fcecin.name, fcecin.mode, fcecin.language) == ("night-owl", "asleep", "pt")
    chat = fcecin.chats.get()
    assert (chat.voice, chat.persona.prompt) == ("on", "Answer as a café owner would.")
    assert fcecin.lock_on_stranger

    assert (people(arsenault), arsenault.policy.dm_mode) == ([], "allowlist")
    assert (arsenault.workspace.prompt, arsenault.fresh_after_hours) == ("Be brief.", 3)


def test_a_repeat_readmits_nobody_even_after_the_bot_was_removed(importbots, tmp_path):
    write(tmp_path, {".env": f"TELEGRAM_BOT_TOKEN={token(1)}\nALLOWED_USER_IDS=11,12"})
    importbots(tmp_path)
    allowlist.revoke(COMMAND_LINE, Allowed.objects.get(person__telegram_id=11))
    assert "1 already here" in importbots(tmp_path)
    assert people(numbered(1)) == [(12, "guest")]
    bots.remove_bot(COMMAND_LINE, numbered(1))
    assert "11 was once revoked" in importbots(tmp_path)
    assert people(numbered(1)) == [(12, "guest")]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_it_reads_files_as_people_save_them(importbots, tmp_path, encoding):
    env = f"# Café\r\nexport TELEGRAM_BOT_TOKEN = '{token(1)}' # mine\r\n"
    access = '{"allowFrom": [11, " 12", "@name", "*"]}\r\n'
    write(tmp_path, {".env": env.encode(encoding), "access.json": access.encode(encoding)})
    assert "Entry 4 of the allowlist was left out" in importbots(tmp_path)
    assert numbered(1).token == token(1)
    assert people(numbered(1)) == [(11, "owner"), (12, "guest")]


@pytest.mark.parametrize("text", ["✓ a", "→", "° be", "be € a you →", "한국어", ""])
def test_it_never_takes_short_utf8_for_another_encoding(tmp_path, text):
    write(tmp_path, {"prompt.md": text.encode()})
    assert formats.read_text(sources.Directory(tmp_path), tmp_path / "prompt.md") == text


@pytest.mark.parametrize(
    ("policy", "shell"), [("Disabled.", "off"), ("disbled", "off"), ("APPROVE_EACH", "ask")]
)
def test_it_never_loosens_a_shell_over_its_spelling(importbots, tmp_path, policy, shell):
    env = f"TELEGRAM_BOT_TOKEN={token(1)}\nCCC_BRIDGE_BASH_POLICY={policy}"
    report = importbots(write(tmp_path, {".env": env}))
    assert numbered(1).workspace.shell == shell
    assert ("BASH_POLICY is none of" in report) == (policy == "disbled")


@pytest.mark.parametrize(("default", "chosen"), [("AVA", ["ava"]), ("eve", [])])
def test_it_finds_the_default_persona_or_says_so(importbots, tmp_path, default, chosen):
    instance = {"allowed_user_ids": [41], "default_bot": default}
    files = {"token.txt": token(1), "instance.json": instance, "bots/ava/main.md": "Be kind."}
    report = importbots(write(tmp_path, files))
    assert [chat.persona.name for chat in numbered(1).chats.all()] == chosen
    assert ("no persona named eve" in report) == (not chosen)


def test_it_names_a_broken_file_and_goes_on(importbots, tmp_path):
    files = {f"bots/{n}/.env": f"TELEGRAM_BOT_TOKEN={token(n)}" for n in range(3)}
    files |= {"bots/0/access.json": '{"allowFrom": [', "bots/1/.env": "TELEGRAM_BOT_TOKEN=dummy"}
    files["bots/twin/.env"] = files["bots/2/.env"]
    report = importbots(write(tmp_path, files), fails=True)
    assert "the same bot as" in report
    assert "bots/0/access.json is not valid JSON" in report and "not a bot token" in report
    assert Bot.objects.get() == numbered(2)


def test_it_takes_a_missing_token_from_the_environment(importbots, tmp_path, settings):
    write(tmp_path, {"start.sh": "#!/bin/sh\nexport ALLOWED_USER_IDS=11\nnpm start\n"})
    assert "no bot token" in importbots(tmp_path / "start.sh", fails=True)
    settings.GIVEN_TOKEN = token(1)
    importbots(tmp_path / "start.sh")
    assert people(numbered(1)) == [(11, "owner")]


def test_it_distrusts_what_an_agent_could_have_written(importbots, tmp_path, needs_sandbox):
    importbots(all_five(tmp_path))
    write(tmp_path, {"shop/planted/token.txt": token(7)})
    assert "an agent may have written it" in importbots(tmp_path, fails=True)
    assert Bot.objects.count() == 5


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_an_upload_reaches_nothing_of_the_host(cast, as_user, tmp_path, kind, needs_sandbox):
    write(tmp_path, {"private.md": "of the host"})
    env = f"TELEGRAM_BOT_TOKEN={token(5)}\nALLOWED_USER_IDS=5\n"
    env += f"SYSTEM_PROMPT_FILE={tmp_path}/private.md"
    root = write(all_five(tmp_path / "home"), {"gram/cwd.path": str(tmp_path), "relay/.env": env})
    archive, tenant = shutil.make_archive(tmp_path / "bridges", kind, root), cast.acme[Tenant]

    def upload(user, **fields):
        with open(archive, "rb") as file:  # noqa: PTH123
            data = {"tenant": tenant.pk, "upload": file, **fields}
            return as_user(user).post("/admin/import/", data)

    assert errors(upload(cast.consultant))
    assert "5 ready" in upload(cast.admin, preview="on").text
    assert tenant.bots.count() == 1
    page = upload(cast.admin).text
    assert "5 imported" in page and "dummy" not in page
    made = tenant.workspaces.values_list("path", "confinement", "prompt")
    assert set(made) == {("", "sandbox", "")}


def test_it_takes_one_bridges_loose_files(cast, as_user):
    files = {".env": f"TELEGRAM_BOT_TOKEN={token(1)}", "access.json": '{"allowFrom": ["11"]}'}
    chosen = [SimpleUploadedFile(name, text.encode()) for name, text in files.items()]
    as_user(cast.operator).post(
        "/admin/import/", {"tenant": cast.acme[Tenant].pk, "upload": chosen}
    )
    assert people(numbered(1)) == [(11, "owner")]


@pytest.mark.parametrize(
    ("names", "size", "why"),
    [
        ("abc", 600, "unpacks to more"),
        ("abcd", 0, "unpacks to more"),
        (["a/" * 14 + "b"], 0, "deep"),
    ],
)
def test_it_refuses_an_archive_past_a_limit(monkeypatch, names, size, why):
    monkeypatch.setattr(uploads, "MAX_UNPACKED", 1000)
    monkeypatch.setattr(uploads, "MAX_ENTRIES", 3)
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name in names:
            archive.writestr(name, "x" * size)
    with pytest.raises(Refused, match=why):
        uploads.source_of([("a.zip", io.BytesIO(data.getvalue()))])
    with pytest.raises(Refused, match="cannot be unpacked"):
        uploads.source_of([("a.zip", io.BytesIO(data.getvalue()[:40]))])


def test_a_running_node_checks_imported_tokens_and_answers(yard, doubles, tmp_path):
    fake = doubles.telegram.add_bot()
    files = {
        "good/.env": f"TELEGRAM_BOT_TOKEN={fake.token}\nALLOWED_USER_IDS=11",
        "wrong/.env": f"TELEGRAM_BOT_TOKEN={token(1)}\nALLOWED_USER_IDS=11",
    }
    result = yard.run("importbots", write(tmp_path, files), ANTHROPIC_KEY="sk-dummy-import")
    assert fake.token not in result.stdout + result.stderr
    owner = fake.user(id=11, name="Owner")
    owner.say(script({"text": "Moved in."}))
    owner.wait_for("Moved in.")
    assert Bot.objects.get(name="good").username == fake.username
    wait_until(lambda: "401" in Bot.objects.get(name="wrong").problem, "the wrong token to show")


def test_a_flood_wait_on_one_token_check_holds_back_the_others(yard, doubles, tmp_path):
    first, second = doubles.telegram.add_bot(), doubles.telegram.add_bot()
    times = {}
    first.on_call("getMe", lambda call: times.setdefault("refused", time.monotonic()))
    second.on_call("getMe", lambda call: times.setdefault("next", time.monotonic()))
    first.fail("getMe", status=429, retry_after=2)
    for fake in (first, second):
        env = write(tmp_path, {".env": f"TELEGRAM_BOT_TOKEN={fake.token}"})
        call_command("importbots", str(env), stdout=io.StringIO())
        fake.wait_call("getMe")
    wait_until(lambda: not Bot.objects.filter(username="").exists(), "both to be identified")
    assert times["next"] - times["refused"] >= 2


def test_it_hides_the_old_token_from_the_agent(yard, doubles, needs_sandbox, tmp_path):
    fake, project = doubles.telegram.add_bot(), tmp_path / "project"
    (project / ".telegram_bot").mkdir(parents=True)
    settings = f"TELEGRAM_BOT_TOKEN={fake.token}\nALLOWED_USER_IDS=5\nCCC_AGENT_PROVIDER=claude\n"
    (project / ".telegram_bot/.env").write_text(settings)
    yard.run("importbots", project, "--tenant", "hidden", ANTHROPIC_KEY="sk-dummy-hidden")
    owner = fake.user(id=5)
    owner.say("/cmd cat .telegram_bot/.env")
    owner.press("Allow")
    assert "Permission denied" in owner.wait_for("Exit code 1").text
    owner.say(
        script({"call": "send_file", "input": {"path": ".telegram_bot/.env"}}, {"text": "No."})
    )
    owner.wait_for("No.")
    assert not any(message.file for message in owner.messages)


def test_it_lets_a_confirmed_token_take_the_place_of_a_made_up_one(db):
    squatter, owner = (Tenant.objects.create(name=name) for name in ("squatter", "owner"))
    bots.add_bot(COMMAND_LINE, squatter, "fake", tokens.unchecked("42:made-up"))
    bots.add_bot(COMMAND_LINE, owner, "real", tokens.Identity("42:real", 42, "real_bot"))
    with pytest.raises(Refused, match="already on this server"):
        bots.add_bot(COMMAND_LINE, squatter, "fake", tokens.unchecked("42:made-up"))
    assert Bot.objects.get().name == "real"
