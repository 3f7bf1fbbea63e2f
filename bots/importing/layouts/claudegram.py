"""The two unrelated bridges named claudegram: fcecin's, and Nicolas-Arsenault's."""

import os
from collections.abc import Sequence
from pathlib import Path

from django.utils.text import slugify

from bots.importing.formats import Settings, ids, read_json, read_text
from bots.importing.plans import AGENTS, TOKEN, Fields, Plan
from bots.importing.sources import Source
from bots.models import Bot
from botyard.core.errors import Refused
from botyard.core.text import clip

QUALITIES = {name: name for name in ("best", "good", "fast")}


def read_arsenault(source: Source, env: Settings) -> Plan:
    folder, own_name = env.path.parent, env.path.suffix == ".env"
    plan = Plan(
        "Nicolas-Arsenault/claudegram", env.path, env.path.stem if own_name else folder.name
    )
    plan.token, plan.people = env.text(TOKEN), ids(env.take("ALLOWED_USER_IDS"))
    plan.workspace["agent"] = plan.choose(env, "AI_BACKEND", AGENTS)
    plan.bot["fresh_after_hours"] = plan.number(env, "SESSION_IDLE_TIMEOUT_MS", unit=3_600_000)
    if name := env.text("SYSTEM_PROMPT_FILE"):
        try:
            path = Path(os.path.normpath(folder / os.path.expanduser(name)))  # noqa: PTH111
            plan.workspace["prompt"] = read_text(source, path)
        except Refused:
            plan.notes.append("SYSTEM_PROMPT_FILE cannot be read; set the workspace's prompt.")
    plan.note_unasked_shell()
    plan.note_leftovers(env)
    return plan


def read_fcecin(source: Source, env: Settings, persona_folders: Sequence[Path]) -> Plan:
    folder = env.path.parent

    def stored(name: str) -> str:
        return read_text(source, folder / name) if source.has(folder / name) else ""

    instance = read_json(source, folder / "instance.json")
    plan = Plan("fcecin/claudegram", folder, instance.text("name") or folder.name)
    plan.token = env.text(TOKEN) or _token_in(stored("token.txt"))
    # An empty list in instance.json means nobody, whatever an older .env says.
    newer = "allowed_user_ids" in instance.values
    plan.people = ids(instance.take("allowed_user_ids") if newer else env.take("ALLOWED_USER_IDS"))
    plan.directory = stored("cwd.path") or env.text("CGHOME")
    plan.workspace["model"] = env.text("ANTHROPIC_MODEL")
    whisper = instance.part("whisper")
    plan.bot["language"] = whisper.text("language") or env.text("WHISPER_LANGUAGE")
    plan.note_unasked_shell()
    _read_flags(plan, source)
    chat: Fields = {"voice": "on"} if source.has(folder / "voice.mode") else {}
    default = instance.text("default_bot") or env.text("DEFAULT_BOT")
    by_name = {slugify(path.name): path for path in persona_folders}
    chosen = by_name.get(slugify(default or "claude"))
    if default and not chosen:
        plan.notes.append(f"There is no persona named {clip(default, 50)}, so chats have none.")
    for path in persona_folders:
        try:
            chat |= _read_persona(plan, source, path, is_default=path == chosen)
        except Refused as refusal:
            plan.notes.append(f"{refusal} The persona {path.name} was left out.")
    if chat:
        plan.chats = {person: chat for person in plan.people if person}
    if source.has(folder / "session.id"):
        plan.notes.append("Earlier conversations were left out; each chat starts a new session.")
    plan.note_leftovers(env, instance, whisper)
    return plan


def _token_in(text: str) -> str:
    lines = [line.strip() for line in text.splitlines()]
    first = next((line for line in lines if line and not line.startswith("#")), "")
    return first.rpartition("=")[2]


def _read_flags(plan: Plan, source: Source) -> None:
    plan.bot["lock_on_report"] = True
    if not source.has(plan.origin / "INTRUSION_OFF.flag"):
        plan.bot["lock_on_stranger"] = True
        plan.notes.append("As before, it locks itself if a stranger writes. See its Tripwires.")
    if source.has(plan.origin / "BLOCKED.flag"):
        plan.mode = Bot.Mode.LOCKED
    elif source.has(plan.origin / "SLEEP.flag"):
        plan.mode = Bot.Mode.ASLEEP


def _read_persona(plan: Plan, source: Source, folder: Path, *, is_default: bool) -> Fields:
    """Returns what it sets in a chat, if it is the default."""
    config, main = read_json(source, folder / "config.json"), folder / "main.md"
    if config.take("internal"):
        plan.notes.append(f"The internal persona {folder.name} was left out.")
        return {}
    tuning = {name: config.text(name) for name in ("model", "effort")}
    prompt = read_text(source, main) if source.has(main) else ""
    plan.personas[folder.name] = {"prompt": prompt, **tuning}
    chat = {"persona": folder.name, "agent": "claude", **tuning} if is_default else {}
    if is_default and (quality := plan.choose(config, "transcribe", QUALITIES)):
        chat["transcribe"] = quality
    if left := config.left():
        plan.notes.append(f"Not carried over from the persona {folder.name}: {', '.join(left)}.")
    return chat
