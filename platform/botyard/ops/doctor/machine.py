"""What this machine provides."""

import os
import shutil
import subprocess
import tempfile
from importlib import import_module
from pathlib import Path

from django.conf import settings
from django.core import checks
from django.db import DatabaseError
from django.db.models import Q

from botyard.core.text import one_line
from botyard.ops.doctor.findings import Findings, fail, ok, warn
from sessions.agents import registry
from sessions.confinement import sandbox
from sessions.confinement.host import host_path
from sessions.models import Workspace

GIB = 2**30
LOW_DISK, FULL_DISK = 2 * GIB, GIB // 4
BINARIES = {"claude": "sessions.agents.claude.options", "codex": "sessions.agents.codex.config"}


def confinement() -> Findings:
    if problem := sandbox.probe():
        needed = _in_use(~Q(confinement=Workspace.Confinement.HOST))
        yield (fail if needed else warn)(problem)
    else:
        yield ok("A trial sandbox started.")
    if os.geteuid() == 0:
        yield warn("Botyard is running as root; give it an ordinary user.")


def agents() -> Findings:
    for name, module in BINARIES.items():
        if problem := registry.missing(name):
            needed = name == "claude" or _in_use(Q(agent=name))
            yield (fail if needed else warn)(problem)
            continue
        try:
            yield ok(_version(import_module(module).CLI))
        except (OSError, subprocess.SubprocessError) as error:
            yield fail(f"{name.title()} does not start ({error}); reinstall Botyard.")
    if not shutil.which("git", path=host_path()):
        yield warn("Snapshots and cloning need git; install it.")


def _version(binary: Path) -> str:
    with tempfile.TemporaryDirectory() as home:
        output = subprocess.check_output(
            [binary, "--version"],
            env={"HOME": home, "PATH": os.defpath},
            cwd=home,
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            text=True,
            timeout=30,
        )
    return one_line(output, 80)


def _in_use(kind: Q) -> bool:
    """Without the database it cannot be known, and the database is reported first anyway."""
    try:
        return Workspace.objects.filter(kind, host__in=["", settings.HOST_NAME]).exists()
    except DatabaseError:
        return False


def disk() -> Findings:
    for folder in dict.fromkeys((settings.HOME, settings.DATA_DIR)):
        try:
            folder.mkdir(0o700, parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError as error:
            yield fail(f"Cannot write in {folder} ({error.strerror}); check its owner and disk.")
            continue
        free = shutil.disk_usage(folder).free
        room = f"{free / GIB:,.1f} GiB free in {folder}"
        if free >= LOW_DISK:
            yield ok(f"{room}.")
        else:
            advice = "free some, or shorten the tenants' retention in the admin"
            yield (fail if free < FULL_DISK else warn)(f"Only {room}; {advice}.")


def speech() -> Findings:
    # It loads the speech libraries, which only this check needs.
    from bots.voice.workers.local import complete, locate

    folder, repository = locate(settings.WHISPER_MODEL, settings.MODELS_DIR)
    if complete(folder):
        yield ok(f"The model is in {folder}.")
    elif repository:
        yield warn(
            f"The first voice note will download {repository}. Without internet access, "
            "set BOTYARD_WHISPER_MODEL to a folder that holds it."
        )
    else:
        yield fail(
            f"{folder} lacks model.bin or tokenizer.json; set BOTYARD_WHISPER_MODEL to a "
            "model's name, such as small, or to a folder with both."
        )


def django() -> Findings:
    deployed = settings.PUBLIC_URL.startswith("https://")
    messages = checks.run_checks(include_deployment_checks=deployed)
    faults = [m for m in messages if m.is_serious(checks.WARNING) and not m.is_silenced()]
    for fault in faults:
        yield (fail if fault.is_serious() else warn)(one_line(str(fault), 500))
    if not faults:
        yield ok("Its system checks pass.")
    if not deployed and settings.BIND_HOST not in ("127.0.0.1", "::1", "localhost"):
        yield warn(
            f"The admin is served on {settings.BIND} without TLS; put a proxy in front, "
            "and set BOTYARD_PUBLIC_URL to its https:// address."
        )
