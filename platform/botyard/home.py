"""The home directory, and the configuration that comes from it and the environment."""

import contextlib
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import environ
from django.core.exceptions import ImproperlyConfigured


def find_home() -> Path:
    if chosen := os.environ.get("BOTYARD_HOME"):
        return Path(chosen).expanduser().resolve()
    if sys.platform == "darwin":
        return Path.home() / "Library/Application Support/botyard"
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "botyard"


def make_home() -> Path:
    home = find_home()
    try:
        home.mkdir(parents=True, exist_ok=True)
        home.chmod(0o700)
    except OSError as error:
        raise ImproperlyConfigured(
            f"Cannot use {home} ({error.strerror}); set BOTYARD_HOME to a folder that you own."
        ) from None
    return home


def read_env(home: Path) -> environ.Env:
    """The BOTYARD_ variables, over those in `.env`. None is exported to child processes."""

    class Env(environ.Env):
        ENVIRON = {k: v for k, v in os.environ.items() if k.startswith("BOTYARD_") and v}

    if (home / ".env").is_file():
        Env.read_env(home / ".env", encoding="utf-8-sig", parse_comments=True)
    env = Env()
    env.prefix = "BOTYARD_"
    return env


def stored_secret(path: Path, generate: Callable[[], str]) -> str:
    """Read a secret, making it on first use. Processes that race agree on one value."""
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
            draft.write(generate() + "\n")
            draft.flush()
            os.fsync(draft.fileno())
            with contextlib.suppress(FileExistsError):
                os.link(draft.name, path)
    return path.read_text().strip()
