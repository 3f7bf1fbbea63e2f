"""Finds the bridges in a source, and tells their layouts apart."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from bots.importing.formats import Settings, read_env, read_json
from bots.importing.layouts import ccc, claudegram, plugin
from bots.importing.plans import TOKEN, Plan
from bots.importing.sources import Source
from botyard.core.errors import Refused

# Besides NAME.env: what Notepad and browsers make of `.env`, and a common local override.
ENV_NAMES = {".env", ".env.txt", ".env.local", "env", "env.txt"}
MARKERS = {"access.json", "token.txt", "instance.json"}
COMPANIONS = {".json", ".md", ".txt", ".flag", ".id", ".path", ".mode", ".pid"}


@dataclass
class Findings:
    plans: list[Plan] = field(default_factory=list)
    broken: dict[Path, str] = field(default_factory=dict)
    strangers: list[Path] = field(default_factory=list)
    """Files with a token, but of no known layout. They may belong to a bot that is no bridge."""


def find(source: Source) -> Findings:
    return _Search(source).run()


class _Search:
    def __init__(self, source: Source) -> None:
        self._source, self._found = source, Findings()
        self._pins = plugin.pinned_projects(source)
        self._bridges = [path for path in source.files if path.parts[-2:] == ("bridge", ".env")]
        self._fallbacks: set[Path | None] = set()
        self._personas: dict[Path, dict[Path, None]] = defaultdict(dict)
        for path in source.files:
            if path.name in ("main.md", "config.json") and path.parent.parent.name == "bots":
                self._personas[path.parents[2]][path.parent] = None

    def run(self) -> Findings:
        # Projects go before the bridge that they fall back on.
        for path in sorted(self._env_files(), key=lambda path: (path in self._bridges, path)):
            try:
                if path not in self._fallbacks and (plan := self._read(path)):
                    self._found.plans.append(plan)
            except Refused as refusal:
                self._found.broken[path.parent] = str(refusal)
        return self._found

    def _env_files(self) -> set[Path]:
        """Each bridge is known by its `.env`, even one that has no such file."""
        source = self._source
        envs = {
            path
            for path in source.files
            if path.name.lower() in ENV_NAMES
            or path.suffix.lower() == ".env"
            or (path in source.named and path.suffix not in COMPANIONS)
        }
        marked = {
            path.parent
            for path in source.files
            if path.name in MARKERS or path.parts[-2:] == (ccc.FOLDER, "sessions.json")
        }
        return envs | {folder / ".env" for folder in marked - {path.parent for path in envs}}

    def _read(self, path: Path) -> Plan | None:
        source, folder = self._source, path.parent
        env = read_env(source, path)
        has_token = TOKEN in env.values
        if folder.name == ccc.FOLDER:
            self._fallbacks.add(fallback := ccc.fallback_for(env, self._bridges))
            return ccc.read(source, env, fallback)
        if self._is_fcecin(env):
            return claudegram.read_fcecin(source, env, list(self._personas[folder]))
        if has_token and (ccc.recognises(env) or path in self._bridges):
            return ccc.read(source, env, None)
        if "ALLOWED_USER_IDS" in env.values and (has_token or self._is_arsenault(env)):
            return claudegram.read_arsenault(source, env)
        if self._was_migrated(env):
            return None
        if self._is_plugin(env):
            return plugin.read(source, env, self._pins)
        if env.values.get(TOKEN):
            self._found.strangers.append(path)
        return None

    def _is_fcecin(self, env: Settings) -> bool:
        source, folder = self._source, env.path.parent
        if source.has(folder / "token.txt"):
            return True
        instance = folder / "instance.json"
        return source.has(instance) and (
            TOKEN in env.values or "allowed_user_ids" in read_json(source, instance).values
        )

    def _is_arsenault(self, env: Settings) -> bool:
        return "AI_BACKEND" in env.values or env.path.parent in self._source.named

    def _is_plugin(self, env: Settings) -> bool:
        source, folder = self._source, env.path.parent
        has_access, named = source.has(folder / "access.json"), folder in source.named
        likely = folder.name.startswith("telegram") or folder.parent.name == "bots"
        only_telegram = all(name.startswith("TELEGRAM_") for name in env.values)
        if TOKEN in env.values:
            return has_access or named or (likely and only_telegram)
        return (likely or (named and has_access)) and only_telegram

    def _was_migrated(self, env: Settings) -> bool:
        """Telegram Switch leaves the plugin's files behind, with an allowlist that goes stale."""
        copy = read_env(self._source, env.path.parent / "bots" / "default" / ".env")
        return bool(copy.values) and env.values.get(TOKEN) in (None, copy.values.get(TOKEN))
