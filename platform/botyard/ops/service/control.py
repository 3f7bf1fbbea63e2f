"""Putting a unit in place, and taking it away."""

import shlex
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from botyard.core.errors import Refused
from botyard.core.text import one_line
from botyard.ops.service.plan import Unit


def install(unit: Unit, text: str) -> None:
    if unit.start:
        _stop(unit)
    with _changing(unit):
        unit.path.parent.mkdir(parents=True, exist_ok=True)
        unit.path.write_text(text)
        unit.path.chmod(0o644)
    for command in unit.start:
        _run(command, f"{unit.path} is written, but not started")


def uninstall(unit: Unit) -> None:
    if not unit.path.exists():
        raise Refused(f"There is no {unit.path}; check whether it was installed with --system.")
    _stop(unit)
    with _changing(unit):
        unit.path.unlink()
    if unit.forget:
        with suppress(Refused):
            _run(unit.forget)


def _stop(unit: Unit) -> None:
    # Managers report it as a failure when the service is not loaded.
    if unit.stop and unit.path.exists():
        with suppress(Refused):
            _run(unit.stop)


@contextmanager
def _changing(unit: Unit) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Refused(
            f"Cannot change {unit.path} ({error.strerror}); a system service needs sudo."
        ) from None


def _run(command: Sequence[str], outcome: str = "") -> None:
    try:
        subprocess.run(command, capture_output=True, text=True, check=True)
    except subprocess.CalledProcessError as error:
        cause = one_line(error.stderr, 200)
    except OSError as error:
        cause = str(error.strerror)
    else:
        return
    raise Refused(
        f"{outcome}: `{shlex.join(command)}` failed ({cause}); "
        "mend that and install again, or start `botyard runbot` in some other way."
    )
