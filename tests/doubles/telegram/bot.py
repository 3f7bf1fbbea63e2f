"""One bot's state, and a test's handle on it."""

import asyncio
import itertools
import secrets
import threading
from contextlib import contextmanager
from http import HTTPStatus

from tests.doubles.telegram.calls import TIMEOUT, Dropped, Fault, Garbage, Hold, Hook, Refusal
from tests.doubles.telegram.chats import Chat
from tests.doubles.telegram.messages import Room

ALICE = 1001


class FakeBot:
    def __init__(self, telegram, token, me):
        self.telegram, self.token, self.me = telegram, token, me
        self.id, self.username = me["id"], me["username"]
        self.calls, self.violations, self.rules = [], [], []
        self.rooms, self.files, self.presses, self.menus, self.managed = {}, {}, {}, {}, {}
        self.settings = {}  # the parameters of the latest call to each plain setter
        self.pending, self.allowed_updates = [], []
        self.confirmed = self.last_update_id = 0
        self.poll = None  # the long poll that is waiting now
        self.webhook, self.webhook_via, self.webhook_error = {}, "", {}
        self.revoked = False
        self.lock = threading.Condition()
        self.next_id = itertools.count(1).__next__
        self._sleepers = set()

    # People and updates.

    def user(self, id=ALICE, name=None, username=None, **fields):
        name = name or ("Alice" if id == ALICE else f"User{id}")
        names = {"first_name": name} | ({"username": username} if username else {})
        room = self._room({"id": id, "type": "private", **names})
        known = {key: value for key, value in room.raw.items() if key != "type"}
        return Chat(self, room, {**known, "is_bot": False, **fields})

    def group(self, id=None, title="Team", type="supergroup"):
        """Alice speaks here until `.member()` names someone else."""
        chat = {"id": id or -(10**12) - self.next_id(), "type": type, "title": title}
        alice = {"id": ALICE, "is_bot": False, "first_name": "Alice"}
        return Chat(self, self._room(chat), alice)

    def push(self, update):
        """Queue an update, unless the bot has excluded its type. Returns its id."""
        with self.changing():
            if self.allowed_updates and update.keys().isdisjoint(self.allowed_updates):
                return None
            self.pending.append({"update_id": self.last_update_id + 1, **update})
            self.last_update_id = self.pending[-1]["update_id"]
            return self.last_update_id

    def store(self, file, **extra):
        """Keep a file for download, and return the message field that describes it."""
        file_id = f"file{self.next_id()}"
        media = {"file_id": file_id, "file_unique_id": file_id, "file_size": len(file.data)}
        media |= extra
        self.files[file_id] = file, media
        if file.kind != "photo":
            return {file.kind: media}
        thumbnail = {"file_id": "thumb", "file_unique_id": "thumb", "width": 90, "height": 60}
        return {"photo": [thumbnail, media | {"width": 900, "height": 600}]}

    def create_managed(self, creator, username=None):
        child = self.telegram.add_bot(username)
        self.managed[child.id] = child
        self.push({"managed_bot": {"user": creator.user, "bot": child.me}})
        return child

    def _room(self, chat):
        with self.lock:
            return self.rooms.setdefault(chat["id"], Room(chat))

    # What the bot has done.

    @property
    def commands(self):
        """The menu in a private chat."""
        return self.menus.get("all_private_chats") or self.menus.get("default", {})

    def called(self, method):
        with self.lock:
            return [call for call in self.calls if call.method == method]

    def wait_call(self, method, when=None, timeout=TIMEOUT):
        """The first matching call that has been answered, however long ago."""

        def find():
            answered = (call for call in self.called(method) if call.status is not None)
            return next(filter(when, answered), None)

        return self.wait_until(find, timeout, f"a call to {method}")

    def wait_polling(self, timeout=TIMEOUT):
        self.wait_until(lambda: self.poll, timeout, "a long poll")

    def wait_confirmed(self, timeout=TIMEOUT):
        self.wait_until(lambda: not self.pending, timeout, "every update to be confirmed")

    def wait_until(self, condition, timeout=TIMEOUT, what="a condition", shown=None):
        """The first true result of `condition`, which is tried whenever this bot changes."""
        __tracebackhide__ = True
        with self.lock:
            if found := self.lock.wait_for(condition, timeout):
                return found
            recent = [(call.method, call.error or call.status) for call in self.calls[-8:]]
            raise AssertionError(
                f"Waited {timeout} s for {what}.\n{shown or ''}\nLatest calls: {recent}\n"
                f"Unconfirmed updates: {len(self.pending)}\nViolations: {self.violations}"
            )

    # Trouble.

    def revoke(self):
        with self.changing():
            self.revoked, self.poll = True, None

    def reissue(self):
        """Replace the token, as BotFather does, and return the new one."""
        with self.changing():
            self.token, self.revoked, self.poll = new_token(self.id), False, None
        return self.token

    def fail(
        self, method, status=500, *, description=None, retry_after=None, body=None, drop=False,
        times=1, when=None, delivered=False,
    ):  # fmt: skip
        if drop:
            error = Dropped()
        elif body is not None:
            error = Garbage(status, body)
        elif status == 429 or retry_after:
            seconds = retry_after or 1
            error = Refusal(429, f"Too Many Requests: retry after {seconds}", retry_after=seconds)
        else:
            error = Refusal(status, description or HTTPStatus(status).phrase)
        rule = Fault(method=method, when=when, delivered=delivered, times=times, error=error)
        return self._add(rule)

    def hold(self, method, *, when=None, delivered=False):
        return self._add(Hold(method=method, when=when, delivered=delivered, bot=self))

    def on_call(self, method, function, *, after=False, when=None, times=None):
        """`function` runs on the server's loop, so it must not wait."""
        rule = Hook(method=method, when=when, delivered=after, times=times, function=function)
        with self.lock:
            self.rules.append(rule)
        return rule

    def _add(self, rule):
        with self.changing():
            self.rules.append(rule)
            if rule.method in ("*", "getUpdates") and not rule.delivered:
                self.poll = None  # ends the waiting poll, so that the next one meets the rule
        return rule

    # Between threads.

    @contextmanager
    def changing(self):
        """Hold the lock, then wake whoever waits on this bot: tests and parked calls alike."""
        with self.lock:
            try:
                yield
            finally:
                self.lock.notify_all()
                for loop, event in self._sleepers:
                    loop.call_soon_threadsafe(event.set)

    async def until(self, condition):
        """The server's counterpart of `wait_until`."""
        event = asyncio.Event()
        sleeper = asyncio.get_running_loop(), event
        try:
            while True:
                with self.lock:
                    if condition():
                        return
                    event.clear()
                    self._sleepers.add(sleeper)
                await event.wait()
        finally:
            with self.lock:
                self._sleepers.discard(sleeper)


def new_token(bot_id):
    return f"{bot_id}:AA{secrets.token_hex(17)[:33]}"
