import contextlib
import itertools
import signal
import tempfile
import time
from pathlib import Path

from access.actions import pairing
from sessions.models import Turn
from tests.demo import fleet
from tests.demo.scenes import ASKING, SCENES, DemoModel
from tests.harness import Doubles, Yard

BANNER = "Demo: Telegram, the model and all data are made up"
BEAT_SECONDS = 12


def main():
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    print("Setting up the demo…", flush=True)
    doubles = Doubles()
    doubles.anthropic = DemoModel()
    with (
        contextlib.suppress(KeyboardInterrupt),
        tempfile.TemporaryDirectory(prefix="botyard-demo-") as folder,
        doubles,
        contextlib.closing(Yard(Path(folder), doubles, BANNER=BANNER, DRAIN_SECONDS=0)) as yard,
        yard.attached(),
    ):
        seats = fleet.build(doubles.telegram)
        node = yard.start()
        link = yard.run("login", BIND=node.url.removeprefix("http://")).stdout.splitlines()[-1]
        print(f"{BANNER}.\nSign in with this link, which works once:\n{link}", flush=True)
        print("Ctrl-C ends the demo and deletes everything in it.", flush=True)
        play(seats, node)
    print("The demo has ended.")


def play(seats, node):
    """Keeps one request and one pairing waiting, and a turn running most of the time."""
    asker = seats.pop(fleet.ASKS_FIRST)
    del seats[fleet.PAUSED]
    scenes = itertools.cycle([(seat, prompt) for prompt in SCENES for seat in seats.values()])
    for beat, (seat, prompt) in enumerate(scenes):
        if node.process.poll() is not None:
            raise SystemExit(node.output)
        _say_if_idle(seat, prompt)
        _say_if_idle(asker, next(iter(ASKING)))
        if not pairing.waiting().exists():
            seat.telegram.user(id=5000 + beat, name="Demo stranger").say("Hello?")
        time.sleep(BEAT_SECONDS)


def _say_if_idle(seat, prompt):
    if not Turn.objects.filter(session__bot=seat.bot.pk, state__in=Turn.OPEN).exists():
        seat.reset_files()
        seat.chat.say(prompt)
