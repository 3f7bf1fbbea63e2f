"""The files that an answer names: deliverables are sent, and the rest get a button."""

import asyncio
import re
from pathlib import Path

from bots import outbox
from bots.chat import buttons, errands
from bots.chat.errands import Runner
from bots.chat.files import sending
from bots.chat.visit import Visit
from botyard.core.db import db_patiently
from botyard.core.errors import Refused
from sessions import extensions
from sessions.actions.errands import send_errand
from sessions.confinement.snapshots import SnapshotError
from sessions.models import Session, Turn
from sessions.runtime.history import snapshots_of

DELIVERABLE = re.compile(
    r"(?i)\.(pdf|png|jpe?g|gif|webp|svg|[ct]sv|xlsx|ods|docx|odt|pptx|epub|md|txt"
    r"|zip|t?gz|mp[34]|wav|ogg|mov)"
)
MAX_NAMED = 30
MAX_OFFERED = 5
_WORD = re.compile(r"[^\s`'\"()<>\[\]*,;|]{3,300}")
_FILE = re.compile(r"([^:#]*[^:#/]\.[A-Za-z][A-Za-z0-9]{0,9})(?:[:#][\w:-]*)?[.!?]*")
_SPACED = re.compile(r"`([^`\n]{1,200}\.[A-Za-z0-9]{1,10})`")


def named_in(answer: str) -> list[str]:
    """Whatever looks like a file's name. Only the session's node can tell which exist."""
    ends = answer if len(answer) <= 20_000 else f"{answer[:10_000]} {answer[-10_000:]}"
    words = (match[1] for word in _WORD.findall(ends) if (match := _FILE.fullmatch(word)))
    return list(dict.fromkeys([*_SPACED.findall(ends), *words]))[:MAX_NAMED]


def offer(turn: Turn, names: list[str], key: str) -> None:
    if names:
        send_errand(turn.session, "offer files", turn_id=turn.pk, names=names, key=key)


@extensions.errand("offer files", command=False)
async def offer_files(runner: Runner, turn_id: int, names: list[str], key: str) -> None:
    """Send the deliverables that the turn made, and put the other files behind buttons."""
    session = runner.session
    found = await asyncio.to_thread(_existing, session, names)
    await runner.history.settled()
    turn = await db_patiently(Turn.objects.get, pk=turn_id)
    made = [path for path in found if DELIVERABLE.fullmatch(path.suffix)]
    made = (await _created(session, turn, made))[:MAX_OFFERED]
    already = turn.extras.get("sent", [])
    for path in made:
        if str(path) not in already:
            try:
                await sending.send(runner, path)
            except Refused as refusal:
                await errands.say(runner, str(refusal), silent=True)
    others = [str(path) for path in found if path not in made and str(path) not in already]
    if others:
        await db_patiently(_add_buttons, turn, others[:MAX_OFFERED], key)


def _existing(session: Session, names: list[str]) -> dict[Path, None]:
    found: dict[Path, None] = {}
    for name in names:
        try:
            path = sending.resolve(session, name)
            with sending.open_resolved(session, path, anywhere=True):
                found[path] = None
        except Refused:
            continue
    return found


async def _created(session: Session, turn: Turn, paths: list[Path]) -> list[Path]:
    """New during the turn. Snapshots leave out ignored files, so times decide, less the edited."""
    root = session.workspace.root
    inside = [path for path in paths if path.is_relative_to(root)]
    if not (inside and turn.tools_ran and turn.started_at):
        return []
    edited = set()
    if turn.files_before and turn.files_after:
        try:
            changes = await snapshots_of(session.workspace).changed(
                turn.files_before, turn.files_after
            )
        except SnapshotError:
            return []
        edited = {root / path for status, path in changes if status != "A"}
    since = turn.started_at.timestamp()
    fresh = await asyncio.to_thread(lambda: [p for p in inside if p.lstat().st_ctime >= since])
    return [path for path in fresh if path not in edited]


def _add_buttons(turn: Turn, paths: list[str], key: str) -> None:
    turn.extras["files"] = paths
    turn.save(update_fields=["extras"])
    root, to = turn.session.workspace.root, errands.destination(turn.session)
    shown = [path.removeprefix(f"{root}/") for path in paths]
    rows = [
        [outbox.button(f"Send {name[-50:]}", "file", turn.pk, n)] for n, name in enumerate(shown)
    ]
    if key:
        outbox.add_buttons(*to, key, rows)
    else:
        outbox.say(*to, "The answer names these files.", buttons=rows, silent=True)


@buttons.on_press("file", owners_only=True)
def send_named(visit: Visit, turn_id: int, number: int) -> str:
    turn = buttons.turn_of(visit, turn_id)
    if not 0 <= number < len(paths := turn.extras.get("files", [])):
        return buttons.STALE
    send_errand(turn.session, "send file", path=paths[number])
    return "Sending."


@extensions.errand("send file", command=False)
async def send_tapped(runner: Runner, path: str) -> None:
    await sending.send(runner, Path(path), anywhere=True)
