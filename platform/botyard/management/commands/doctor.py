from typing import Any

from django.core.exceptions import ImproperlyConfigured
from django.core.management import CommandError

from botyard import __version__
from botyard.core import commands
from botyard.core.errors import Refused
from botyard.core.redaction import redact
from botyard.core.text import printable
from botyard.ops.doctor import accounts, machine, stores
from botyard.ops.doctor.findings import Check, Finding, Findings, Verdict, fail

# Each check, and those that must have passed for it to mean anything.
CHECKS: dict[str, tuple[Check, set[str]]] = {
    "database": (stores.database, set()),
    "broker": (stores.broker, set()),
    "keys": (stores.encryption, {"database"}),
    "disk": (machine.disk, set()),
    "sandbox": (machine.confinement, set()),
    "agents": (machine.agents, set()),
    "speech": (machine.speech, set()),
    "django": (machine.django, set()),
    "tokens": (accounts.bot_tokens, {"database", "keys"}),
    "credentials": (accounts.model_keys, {"database", "keys"}),
}


class Command(commands.Command):
    help = "Check this install, and say how to mend whatever is wrong."

    def handle(self, *args: Any, **options: Any) -> None:
        self.stdout.write(f"Botyard {__version__}")
        failed: set[str] = set()
        for name, (check, needs) in CHECKS.items():
            skipped = Finding(Verdict.SKIP, f"Mend the {' and '.join(needs & failed)} first.")
            for verdict, text in [skipped] if needs & failed else _run(check):
                self.stdout.write(f"{verdict:<4}  {name:<11}  {printable(redact(text))}")
                self.stdout.flush()
                if verdict == Verdict.FAIL:
                    failed.add(name)
        if failed:
            raise CommandError(
                f"Failed: {', '.join(sorted(failed))}. Each line above has its fix."
            )


def _run(check: Check) -> Findings:
    try:
        yield from check()
    except (Refused, ImproperlyConfigured) as refusal:
        yield fail(str(refusal))
    # Whatever breaks one check, the others still have something to say.
    except Exception as error:
        yield fail(f"The check broke ({error!r}); mend the other failures, or reinstall Botyard.")
