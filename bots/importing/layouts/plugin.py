"""Claude Code's official Telegram plugin, and Telegram Switch, which keeps several of them."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from access.models import Policy
from bots.importing.formats import Settings, ids, is_off, listed, read_json
from bots.importing.plans import TOKEN, GroupPlan, Plan
from bots.importing.sources import Source
from botyard.core.errors import Refused

PINS = ("telegram.json", "telegram.local.json")
DM_MODES = {mode: mode for mode in Policy.Mode.values}
THREADING = {mode: mode for mode in ("first", "all", "off")}


def read(source: Source, env: Settings, pins: Mapping[str, Path]) -> Plan:
    folder = env.path.parent
    switch = folder.parent.name == "bots"
    plan = Plan("Telegram Switch" if switch else "official plugin", folder, folder.name)
    plan.token, access = env.text(TOKEN), read_json(source, folder / "access.json")
    plan.dm_mode = plan.choose(access, "dmPolicy", DM_MODES) or (
        Policy.Mode.ALLOWLIST if access.text("dmPolicy") else Policy.Mode.PAIRING
    )
    if env.text("TELEGRAM_ACCESS_MODE") == "static" and plan.dm_mode == Policy.Mode.PAIRING:
        plan.dm_mode = Policy.Mode.ALLOWLIST
    plan.people = ids(access.take("allowFrom"))
    if len(plan.people) > 1:
        plan.notes.append(
            "Everyone listed could approve tools. Here only the first, the owner, can."
        )
    _read_groups(plan, access)
    plan.bot["ack_reaction"] = access.text("ackReaction").removesuffix("\ufe0f")
    if threading := plan.choose(access, "replyToMode", THREADING):
        plan.bot["threading"] = threading
    if access.take("pending"):
        plan.notes.append("Pending pairings were left out; those people can write again.")
    if switch:
        plan.directory = str(pins.get(folder.name) or _last_directory(source, folder))
    plan.note_leftovers(env, access)
    return plan


def _read_groups(plan: Plan, access: Settings) -> None:
    groups = access.part("groups")
    for key in groups.values:
        group, chat_id = groups.part(key), next(iter(ids(key)), None)
        if not chat_id or chat_id > 0:
            plan.notes.append("A group was left out: its id is not a negative number.")
            continue
        people = ids(group.take("allowFrom"))
        plan.groups.append(GroupPlan(chat_id, not is_off(group.text("requireMention")), people))
        plan.notes.append(
            f"Group {chat_id} now also answers the bot's own people."
            if people
            else f"Group {chat_id} answered any member. Here it answers only the bot's people."
        )
    if plan.groups:
        plan.mention_patterns = list(map(str, listed(access.take("mentionPatterns"))))


def _last_directory(source: Source, folder: Path) -> str:
    """Where the terminal that last held it was. It is only a hint, so a bad file is no fault."""
    with suppress(Refused):
        owner = read_json(source, folder / "owner.json")
        return owner.text("cwd") or owner.text("directory") or owner.text("dir")
    return ""


def pinned_projects(source: Source) -> dict[str, Path]:
    """The project of each bot that only one project pins."""
    projects: dict[str, set[Path]] = {}
    for path in source.files:
        if path.name in PINS and path.parent.name == ".claude":
            with suppress(Refused):
                pins = read_json(source, path)
                for name in listed(pins.take("bots")) + listed(pins.take("default")):
                    projects.setdefault(str(name), set()).add(path.parents[1])
    return {name: found.pop() for name, found in projects.items() if len(found) == 1}
