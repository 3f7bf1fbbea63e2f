"""`notify`, `ask` and `inbox`, the same whether they reach the platform by HTTP or directly."""

import json
import math
import sys
import time
from argparse import ArgumentParser
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from botyard.core.errors import Refused
from botyard.core.text import count, printable, storable
from botyard.remote import shapes
from botyard.remote.backend import Remote
from botyard.remote.client import Platform

Options = Mapping[str, Any]


class Backend(Protocol):
    """A method that takes `wait` may return sooner with nothing new."""

    def notify(self, bot: str, text: str, file: shapes.File | None) -> shapes.Notified: ...
    def ask(self, bot: str, text: str, new: bool) -> shapes.Asked: ...
    def progress(self, turn: int, wait: float) -> shapes.Asked: ...
    def notes(self, bot: str, after: int, wait: float) -> list[shapes.Note]: ...
    def clear_notes(self, ids: list[int]) -> None: ...


@dataclass(frozen=True, slots=True)
class Script:
    describe: Callable[[ArgumentParser], None]
    run: Callable[[Backend, Options], None]


def _describe_notify(parser: ArgumentParser) -> None:
    parser.description = "Send a message to a bot's owners."
    _add_bot_and_text(parser)
    parser.add_argument("--file", type=Path, metavar="F", help="Also send this file.")


def _notify(backend: Backend, options: Options) -> None:
    file = shapes.File.read(options["file"]) if options["file"] else None
    result = backend.notify(options["bot"], _text(options), file)
    print(f"Queued for {count(result['owners'], 'owner')}. {result['delay']}".strip())


def _describe_ask(parser: ArgumentParser) -> None:
    parser.description = "Start a turn in a bot's workspace, and print the answer."
    _add_bot_and_text(parser)
    parser.add_argument("--new", action="store_true", help="Forget what scripts asked before.")
    _add_timeout(parser)


def _ask(backend: Backend, options: Options) -> None:
    asked = backend.ask(options["bot"], _text(options), options["new"])
    for wait in _waits(options["timeout"]):
        if (asked := backend.progress(asked["turn"], wait))["ended"]:
            break
    else:
        raise Refused(f"Turn {asked['turn']} is still {asked['state']}; raise --timeout.")
    if asked["answer"]:
        print(_shown(asked["answer"]) if sys.stdout.isatty() else asked["answer"])
    if asked["state"] != "done":
        raise Refused(asked["notice"] or f"The turn was {asked['state']}; ask again.")


def _describe_inbox(parser: ArgumentParser) -> None:
    parser.description = "Print what people sent with /harness, and clear it."
    parser.add_argument("--peek", action="store_true", help="Leave it in the inbox.")
    parser.add_argument("--wait", action="store_true", help="Wait until there is something.")
    parser.add_argument("--bot", default="", metavar="NAME", help="Only this bot's.")
    parser.add_argument("--json", action="store_true", help="One JSON object a line.")
    _add_timeout(parser)


def _inbox(backend: Backend, options: Options) -> None:
    bot, waits = options["bot"], _waits(options["timeout"])
    notes = backend.notes(bot, 0, 0)
    while options["wait"] and not notes:
        if (wait := next(waits, None)) is None:
            raise Refused("Nothing arrived in time; raise --timeout.")
        notes = backend.notes(bot, 0, wait)
    while notes:
        for note in notes:
            line = f"{note['sent_at']} {note['bot']} {note['user']}: {note['text']}"
            # Further lines are indented, so that none can pass for someone else's note.
            print(json.dumps(note) if options["json"] else _shown(line).replace("\n", "\n  "))
        # Cleared only once it is written, so a broken pipe loses nothing.
        sys.stdout.flush()
        if not options["peek"]:
            backend.clear_notes([note["id"] for note in notes])
        notes = backend.notes(bot, notes[-1]["id"], 0)


def _add_bot_and_text(parser: ArgumentParser) -> None:
    parser.add_argument("bot")
    parser.add_argument("text", help="The text, or - to read it from standard input.")


def _add_timeout(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--timeout", type=float, default=math.inf, metavar="SECONDS", help="Stop waiting then."
    )


def _text(options: Options) -> str:
    text: str = options["text"]
    if text == "-":
        text = sys.stdin.buffer.read(4 * shapes.MAX_TEXT + 1).decode("utf-8-sig", "replace")
    if len(text) > shapes.MAX_TEXT:
        raise Refused(f"The text is over {shapes.MAX_TEXT:,} characters; put it in a file.")
    return storable(text)


def _waits(seconds: float) -> Iterator[float]:
    deadline = time.monotonic() + seconds
    while (left := deadline - time.monotonic()) > 0:
        yield min(left, shapes.MAX_WAIT)


def _shown(text: str) -> str:
    return "\n".join(map(printable, text.expandtabs().split("\n")))


SCRIPTS = {
    "notify": Script(_describe_notify, _notify),
    "ask": Script(_describe_ask, _ask),
    "inbox": Script(_describe_inbox, _inbox),
}


def main(name: str, arguments: Sequence[str]) -> None:
    parser = ArgumentParser(prog=f"botyard {name}")
    SCRIPTS[name].describe(parser)
    options = vars(parser.parse_args(arguments))
    SCRIPTS[name].run(Remote(Platform.from_environment()), options)
