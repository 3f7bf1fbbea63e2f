"""Loading a workspace's instructions and skills without loading its settings.

The CLI reads `.claude/` all or nothing, and its settings can run commands. So the skills are
offered as a plugin made of links. The CLI follows those inside its confinement; the node reads
none of the files.
"""

import json
import os
import shutil
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from sessions.agents.rules import folders, within
from sessions.confinement.launcher import Launcher

PLUGIN = "workspace"
INSTRUCTIONS = ("CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md", ".claude/rules")
MAX_ENTRIES = 2000


def instructions_are_safe(launcher: Launcher) -> bool:
    return all(
        _is_safe(folder / name, launcher)
        for folder in folders(launcher.place)
        for name in INSTRUCTIONS
    )


def link_skills(launcher: Launcher) -> Path | None:
    """Build the plugin afresh. Returns its folder, or None if there is nothing to offer."""
    plugin = launcher.place.shared / "claude-skills"
    shutil.rmtree(plugin, ignore_errors=True)
    links = {}
    for folder in folders(launcher.place):
        for skill in _entries(folder / ".claude" / "skills", launcher.place.root):
            links[plugin / "skills" / skill.name] = skill
        # The CLI follows a link to a folder of commands, but not a link to one command.
        if _entries(commands := folder / ".claude" / "commands", launcher.place.root):
            links[plugin / "commands"] = commands
    links = {link: entry for link, entry in links.items() if _is_safe(entry, launcher)}
    if not links:
        return None
    for link, entry in links.items():
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(entry)
    manifest = plugin / ".claude-plugin" / "plugin.json"
    manifest.parent.mkdir()
    manifest.write_text(json.dumps({"name": PLUGIN}))
    return plugin


def _entries(folder: Path, root: Path) -> list[Path]:
    try:
        return list(islice(folder.iterdir(), MAX_ENTRIES)) if within(folder, root) else []
    except OSError:
        return []


def _is_safe(path: Path, launcher: Launcher) -> bool:
    """Whether the CLI can read all of `path` without being led out of the workspace."""
    if launcher.confined:
        return True
    found = list(islice(_tree(path), MAX_ENTRIES + 1))
    return len(found) <= MAX_ENTRIES and all(within(each, launcher.place.root) for each in found)


def _tree(path: Path) -> Iterator[Path]:
    yield path
    for folder, subfolders, files in os.walk(path, followlinks=True):
        yield from (Path(folder, name) for name in subfolders + files)
