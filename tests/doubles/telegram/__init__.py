"""A strict Telegram on loopback, for any number of bots.

Run it with `await start()` and `await stop()` on a loop of your choice, or as
`with FakeTelegram() as telegram:` on a thread of its own. Everything else is synchronous and
safe on any thread. The waits block, so never call them on the loop that the code under test uses.

    bot = telegram.add_bot()                  # point the product at telegram.url, with bot.token
    alice = bot.user(id=1001, name="Alice")
    alice.say("run the tests")
    alice.press("Allow").wait_answer()
    assert alice.wait_for("passed").entities == []
    assert not bot.violations

A bot (`FakeBot`)
    token, id, username, me       `add_bot(username=, token=, **getMe_fields)` sets them
    calls, called(method)         each `Call` has at (monotonic), method, params, status, error
    violations                    calls refused as malformed; `telegram.violations` has every bot's
    confirmed, pending            the last offset that confirmed something; unconfirmed updates
    commands, menus, webhook      the default menu as {name: description}; menus by scope
    push(update)                  queue a raw update; an explicit update_id redelivers
    wait_polling(), wait_confirmed(), wait_call(method, when=), wait_until(condition)
    revoke()                      401 from now on; `reissue()` gives the bot a new token
    fail(method, status=500, times=1, description=, retry_after=, body=, when=)
    fail(method, drop=True)       close the connection; with delivered=True, after taking effect
    hold(method, when=)           park calls: `.wait()` for one, then `.release()`; also `with`.
                                  With delivered=True the call takes effect and its reply waits
    on_call(method, fn)           fn(call) on arrival, or with after=True just before the reply
    webhook_via                   a loopback origin that stands in for the webhook URL's own
    create_managed(user_chat)     the user makes a bot through this one; returns the new bot
The method "*" matches all, and "download" is the file endpoint. `times=None` fails until
the returned fault's `clear()`.

A chat (`Chat`): `bot.user(...)`, or `bot.group(...)` narrowed by `.topic(n)`, `.member(user)`
and `.anonymous()`. A topic sees only its own messages; a group or user sees all of them.
    say(text, reply_to=, **fields)            returns the `Message`; marks commands and @names
    send_photo / send_document / send_voice (data, ...)
    send(**fields), edit(message, text), stop_draft()
    press(label_prefix, message=None)         waits for the button; or press(data=..., message=...)
    block(), unblock(), add_bot(), remove_bot(), migrate()
    messages, texts, drafts, reactions, actions
    wait_for(text_or_predicate)               each message once; an edit can make it match anew
    wait_draft(text)

A `Message` has id, at, text (or caption), entities, buttons (labels), keyboard, file (kind,
name, data), edits (earlier texts), thread_id, reply_to (an id), silent and styled(type).
"""

from tests.doubles.telegram.bot import FakeBot
from tests.doubles.telegram.calls import Call
from tests.doubles.telegram.chats import Chat
from tests.doubles.telegram.messages import Message
from tests.doubles.telegram.server import FakeTelegram

__all__ = ["Call", "Chat", "FakeBot", "FakeTelegram", "Message"]
