"""The admin of a real node, in a real browser."""

import pytest
from django.contrib.auth.models import User

from access.actions import members
from access.admin.display import admin_url
from access.audit import COMMAND_LINE
from access.models import AuditEntry, Member
from sessions.models import Budget
from tests.admin.cast import HOSTILE, PASSWORD
from tests.doubles.script import script
from tests.harness import wait_until


def press(page, name):
    page.get_by_role("button", name=name).or_(page.get_by_role("link", name=name)).first.click()


def enter(page, label, text):
    page.get_by_label(label).last.fill(text)
    page.keyboard.press("Enter")


@pytest.fixture
def visit(yard, page, as_user):
    def go(user, path):
        cookie = as_user(user).cookies["botyard_session"]
        page.context.add_cookies(
            [{"name": cookie.key, "value": cookie.value, "url": yard.node.url}]
        )
        page.goto(yard.node.url + path)

    return go


@pytest.fixture
def operator(yard):
    user = User.objects.create_superuser("browsing", password=PASSWORD)
    yield user
    user.delete()


def test_it_goes_from_an_empty_install_to_an_answer(new_yard, doubles, page, tmp_path):
    yard, fake = new_yard(), doubles.telegram.add_bot(username="first_bot")
    node = yard.start()
    page.goto(yard.run("login", BIND=node.url.removeprefix("http://")).stdout.splitlines()[-1])

    enter(page, "Token", "not a token")
    page.get_by_text("That is not a bot token").wait_for()
    enter(page, "Token", fake.token)
    enter(page, "API key", "a-dummy-key")
    enter(page, "Directory", str(tmp_path))
    owner = fake.user(id=7000, name="Owner")
    owner.say("/start " + page.locator("#link").get_attribute("href").partition("=")[2])
    page.get_by_text("You are paired").wait_for()
    owner.say(script({"text": "The first answer."}))
    page.get_by_text("Your bot has answered").wait_for()
    page.get_by_label("New password").first.fill(PASSWORD)
    enter(page, "New password", PASSWORD)
    page.get_by_text("The password is set").wait_for()

    stranger = fake.user(id=7001, name=HOSTILE)
    stranger.say("hello")
    page.get_by_text(HOSTILE).wait_for()
    press(page, "As owner")
    stranger.wait_for("You are paired")
    page.goto(node.url + "/admin/bots/bot/1/change/")
    press(page, "Release")
    page.get_by_text("Released first_bot").wait_for()
    stranger.say(script({"text": "Kept until now."}))
    fake.wait_confirmed()
    press(page, "Connect")
    page.get_by_role("button", name="Connect").click()
    stranger.wait_for("Kept until now.")

    press(page, "Members")
    press(page, "Invite a member")
    page.get_by_role("button", name="Invite a member").click()
    link = page.locator("#link").inner_text()
    page.context.clear_cookies()
    page.goto(link)
    page.get_by_label("Username").fill("onlooker")
    for box in page.get_by_label("Password").all():
        box.fill(PASSWORD)
    press(page, "Join default")
    page.get_by_text("Turns running").wait_for()
    page.goto(node.url + "/admin/bots/bot/1/change/")
    page.get_by_text("Last good poll").wait_for()
    assert page.locator("#content .yard-button").count() == 0


def test_it_follows_a_session_live_and_takes_part(door, operator, page, visit):
    visit(operator, "/admin/")
    door.owner.say(script({"shell": f"echo '{HOSTILE}' > made"}, {"text": f"**Made** {HOSTILE}"}))
    asked = door.owner.wait_for(lambda message: message.buttons[:1] == ["Allow"])
    page.locator("pre", has_text=HOSTILE).wait_for()
    press(page, "Allow")
    door.owner.wait_for("Made")
    door.owner.wait_for("Allowed by browsing")
    assert (door.root / "made").exists() and not asked.buttons

    session = door.turns[0].session
    page.goto(page.url.removesuffix("/admin/") + admin_url(session))
    page.locator(".yard-bold", has_text="Made").wait_for()
    page.get_by_label("Message").fill(script({"ask": "Which?", "options": ["Tea", "Coffee"]}))
    press(page, "Send")
    door.owner.wait_for("browsing wrote from the admin")
    page.get_by_label("Coffee").check()
    page.get_by_role("button", name="Answer").click()
    page.get_by_text("The agent has your answer").wait_for()
    door.wait_idle()
    assert '"Coffee"' in door.model_saw().rpartition("tool_result")[2].replace("\\", "")

    page.get_by_label("Message").fill("A draft")
    door.owner.say(script({"text": "Unfinished sentence.", "gate": "never opened"}))
    page.locator("#preview", has_text="Unfinished").wait_for()
    assert page.get_by_label("Message").input_value() == "A draft"
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    press(page, "Stop")
    door.wait_idle()
    assert door.turns.last().state == "stopped"
    assert not page.locator("#live img").count()
    assert AuditEntry.objects.filter(action="transcript.read", subject=str(session)).count() == 1


def test_it_tries_a_workspace_until_a_budget_stops_it(door, operator, page, visit):
    visit(operator, admin_url(door.workspace))
    press(page, "Try in the browser")
    page.get_by_label("Message").fill(script({"text": "No Telegram here."}))
    page.keyboard.press("Control+Enter")
    page.locator("[data-key]", has_text="No Telegram here.").wait_for()
    trial = page.url

    visit(operator, f"{admin_url(Budget, 'add')}?tenant={door.bot.tenant_id}")
    enter(page, "Limit", "0")
    wait_until(Budget.objects.filter(tenant=door.bot.tenant).exists)
    page.goto(trial)
    page.get_by_label("Message").fill("Again")
    press(page, "Send")
    page.get_by_text("which stops every call").wait_for()
    assert not door.owner.messages


def test_it_says_that_an_import_is_at_work_and_sends_it_once(door, operator, page, visit):
    visit(operator, "/admin/import/")
    # The page stays, as it would until a slow answer came.
    page.evaluate("""() => addEventListener("submit", (event) => {
        window.sent = (window.sent ?? 0) + !event.defaultPrevented;
        event.preventDefault();
    })""")
    page.get_by_role("button", name="Upload").dblclick()
    page.get_by_role("status").get_by_text("Uploading and reading").wait_for()
    assert page.evaluate("window.sent") == 1


def test_it_lets_a_viewer_look_by_keyboard_until_removed(door, page, visit):
    viewer = User.objects.create_user(f"viewer-of-{door.bot}")
    member = Member.objects.create(user=viewer, tenant=door.bot.tenant)
    visit(viewer, "/admin/")
    door.owner.say(script({"shell": "touch in-confidence"}))
    page.get_by_text("asks to use").wait_for()
    assert "in-confidence" not in page.content()
    assert not page.locator("#live button").count()

    page.get_by_role("button", name="Account menu").press("Enter")
    page.get_by_role("button", name="Light").and_(page.locator(":focus")).wait_for()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.locator("html.dark").wait_for()

    members.remove_member(COMMAND_LINE, member)
    page.wait_for_url("**/login/**")
