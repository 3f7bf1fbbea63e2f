"""The admin of a real node, in a real browser."""

from tests.admin.cast import HOSTILE, PASSWORD
from tests.doubles.script import script


def press(page, name):
    page.get_by_role("button", name=name).or_(page.get_by_role("link", name=name)).first.click()


def test_it_goes_from_an_empty_install_to_an_answer(new_yard, doubles, page):
    yard, fake = new_yard(), doubles.telegram.add_bot(username="first_bot")
    node = yard.start()
    page.goto(yard.run("login", BIND=node.url.removeprefix("http://")).stdout.splitlines()[-1])

    press(page, "Credentials")
    press(page, "Add credential")
    page.get_by_label("Name").fill("main")
    page.get_by_label("API key").fill("a-dummy-key")
    page.get_by_role("button", name="Save", exact=True).click()
    press(page, "Bots")
    press(page, "Add bot")
    page.get_by_label("Token").fill(fake.token)
    page.keyboard.press("Enter")
    page.get_by_text("Added @first_bot").wait_for()

    stranger = fake.user(id=7001, name=HOSTILE)
    stranger.say("hello")
    stranger.wait_for("code")
    page.reload()
    page.get_by_text(HOSTILE).wait_for()
    press(page, "Approve as owner")
    press(page, "Release")
    page.get_by_text("Released first_bot").wait_for()
    stranger.say(script({"text": "Kept until now."}))
    fake.wait_confirmed()
    press(page, "Connect")
    page.get_by_role("button", name="Connect").click()
    stranger.wait_for("Kept until now.")

    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.set_viewport_size({"width": 1300, "height": 800})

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
    page.get_by_role("link", name="first_bot").first.click()
    page.get_by_text("Last good poll").wait_for()
    assert page.locator(".yard-button").count() == 0
