"""ccc-node: a project's `.telegram_bot/.env`, over the bridge's own `bridge/.env`."""

import re
from collections.abc import Sequence
from pathlib import Path

from bots.importing.formats import Settings, ids, is_off, read_env, read_json
from bots.importing.plans import AGENTS, TOKEN, Plan
from bots.importing.sources import Source
from botyard.core.errors import Refused

FOLDER = ".telegram_bot"
IDLE_HOURS = "AUTO_NEW_SESSION_AFTER_HOURS"
SHELL_SETTINGS = {
    "CCC_BRIDGE_EXECUTION_PROFILE": ("strict-project", "owner-operator", "disabled"),
    "CCC_BRIDGE_BASH_POLICY": ("auto-approve", "auto-review", "approve-each", "disabled"),
}


def recognises(env: Settings) -> bool:
    return any(name.startswith("CCC_") or name == IDLE_HOURS for name in env.values)


def fallback_for(env: Settings, bridges: Sequence[Path]) -> Path | None:
    """The nearest `bridge/.env` above it or, for a project with no token, the only one."""
    above = (folder / "bridge" / ".env" for folder in env.path.parents)
    only = bridges[0] if len(bridges) == 1 and not env.values.get(TOKEN) else None
    return next((path for path in above if path in bridges), only)


def read(source: Source, env: Settings, fallback: Path | None) -> Plan:
    folder = env.path.parent
    project = folder.parent if folder.name in (FOLDER, "bridge") else folder
    plan = Plan("ccc-node", folder, project.name)
    if fallback:
        plan.notes.append(f"Settings that it lacks were taken from {fallback}.")
        token, under = env.values.get(TOKEN), read_env(source, fallback).values
        env.values = under | env.values | {TOKEN: token or under.get(TOKEN)}
    if folder.name == FOLDER:
        plan.directory = str(project)
    plan.token, plan.people = env.text(TOKEN), ids(env.take("ALLOWED_USER_IDS"))
    agent = plan.workspace["agent"] = plan.choose(env, "CCC_AGENT_PROVIDER", AGENTS) or "claude"
    plan.allowance = plan.number(env, f"CCC_USAGE_BUDGET_TOKENS_{agent.upper()}") or 0
    plan.bot["fresh_after_hours"] = (
        0 if is_off(env.text(IDLE_HOURS)) else plan.number(env, IDLE_HOURS)
    )
    plan.bot["memory"] = not is_off(env.text("CCC_BRIDGE_MEMORY_MODE") or "off")
    if env.text("CCC_TELEGRAM_SESSION_SCOPE"):
        plan.notes.append("CCC_TELEGRAM_SESSION_SCOPE: here each chat or topic has one session.")
    _read_shell(plan, env)
    try:
        _read_sessions(plan, read_json(source, folder / "sessions.json"))
    except Refused as refusal:
        plan.notes.append(f"{refusal} Its models and efforts were left out.")
    plan.note_leftovers(env)
    return plan


def _read_shell(plan: Plan, env: Settings) -> None:
    # A value that is not understood may be a misspelt "disabled", so it counts as that.
    profile, policy = (
        env.text(name) and (plan.choose(env, name, {each: each for each in known}) or "disabled")
        for name, known in SHELL_SETTINGS.items()
    )
    if "disabled" in (profile, policy):
        plan.workspace["shell"] = "off"
    elif policy != "approve-each":
        plan.note_unasked_shell()
    if profile == "owner-operator":
        plan.notes.append("The owner-operator profile reached the whole host. That was left out.")


def _read_sessions(plan: Plan, sessions: Settings) -> None:
    if sessions.values:
        plan.notes.append("Earlier conversations were left out; each chat starts a new session.")
    for key in sessions.values:
        if private := re.fullmatch(r"telegram_session:(\d{1,18})(:\1)?", key):
            session = sessions.part(key)
            if agent := AGENTS.get(session.text("provider")):
                tuning = {name: session.text(name) for name in ("model", "effort")}
                plan.chats[int(private[1])] = {"agent": agent, **tuning}
