"""One import, from the command line or the admin: each bridge's outcome, as it is reached."""

import itertools
import re
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.utils.text import slugify

from access.audit import Actor
from access.models import AuditEntry, Tenant
from bots.actions import tokens
from bots.importing import actions, discovery
from bots.importing.plans import Plan
from bots.importing.sources import Source
from bots.models import Bot
from botyard.core.errors import Refused
from botyard.core.redaction import redact
from botyard.core.text import count, printable
from sessions.models import Workspace

IMPORTED, READY, PRESENT = "imported", "ready", "already here"
SKIPPED, FAILED = "skipped", "failed"
MAX_BOTS = 2000
# SQLite serves its writers in no order, so a running node needs a gap between our transactions.
GAP_SECONDS = 0.005
STRANGER = "It holds a bot token, but is none of the known layouts. Give it alone to import it."
STOP_THE_OLD = "Stop the old bridges: Telegram lets only one program receive for a token."

_REVOKED = re.compile(r"(\d+)\)?, \w+ of \S+\Z")


@dataclass(frozen=True, slots=True)
class Outcome:
    status: str
    origin: str
    lines: Sequence[str]


@dataclass
class Import:
    actor: Actor
    tenant_name: str
    source: Source
    dry_run: bool
    keys: Mapping[str, str] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        self.found = discovery.find(self.source)
        self.size = len(self.found.plans) + len(self.found.broken) + len(self.found.strangers)
        if not self.size:
            raise Refused(
                "No bridge was found there. Give the folder that holds its .env or token.txt, "
                "or one above it."
            )
        if self.size > MAX_BOTS:
            raise Refused(f"That holds over {MAX_BOTS:,} bots; import them in parts.")
        self._tenant = Tenant.objects.filter(name=self.tenant_name).first()
        self._seen: dict[int, Path] = {}
        self._names: set[str] = set()
        self._added = 0
        self._revoked: set[int] = set()
        if tenant := self._tenant:
            self._names.update(tenant.bots.values_list("name", flat=True))
            self._names.update(tenant.workspaces.values_list("name", flat=True))
            self._revoked = _ever_revoked(tenant)
        sandboxes = Workspace.objects.filter(confinement=Workspace.Confinement.SANDBOX)
        self._hostile = set(map(Path, sandboxes.exclude(path="").values_list("path", flat=True)))

    def outcomes(self) -> Iterator[Outcome]:
        for path, reason in self.found.broken.items():
            yield _outcome(FAILED, path, [f"{reason} Mend it, then import again."])
        for path in self.found.strangers:
            yield _outcome(SKIPPED, path, [STRANGER])
        for plan in self.found.plans:
            try:
                status, lines = self._take(plan)
            except Refused as refusal:
                status, lines = FAILED, [str(refusal)]
            except ValidationError as error:
                status, lines = FAILED, error.messages
            except IntegrityError:
                status, lines = FAILED, ["Something else added it meanwhile; import again."]
            yield _outcome(status, plan.origin, lines)

    def _take(self, plan: Plan) -> tuple[str, list[str]]:
        if not plan.token:
            raise Refused("It has no bot token; put TELEGRAM_BOT_TOKEN=... in its .env file.")
        identity = tokens.unchecked(plan.token)
        if (first := self._seen.get(identity.telegram_id)) is not None:
            return SKIPPED, [f"It is the same bot as {first}, whose settings count."]
        self._seen[identity.telegram_id] = plan.origin
        if bot := Bot.objects.filter(
            tenant=self._tenant, telegram_id=identity.telegram_id
        ).first():
            lines = [f"Bot {bot} is left as it is now."]
            if bot.token != identity.token:
                lines.append("Its token differs; Replace token takes a new one.")
            return PRESENT, lines
        self._check_place(plan)
        plan.name = self._free_name(plan.name)
        with transaction.atomic():
            if self.dry_run:
                self._check_room()
            bot = actions.import_bot(
                self.actor, self.tenant_name, plan, identity, self.keys, self._revoked
            )
            lines = [_describe(bot, plan), *plan.notes]
            transaction.set_rollback(self.dry_run)
        self._names.add(plan.name)
        self._added += 1
        time.sleep(GAP_SECONDS)
        return READY if self.dry_run else IMPORTED, lines

    def _check_place(self, plan: Plan) -> None:
        if not self.source.on_host:
            if plan.directory:
                plan.notes.append("Its directory was left out: an upload gets a new, empty one.")
            plan.directory = ""
        elif self._hostile.intersection([plan.origin, *plan.origin.parents]):
            raise Refused(
                "It lies in a workspace, so an agent may have written it. "
                "Check it, copy it elsewhere and import the copy."
            )

    def _check_room(self) -> None:
        """A preview stores no bot, so the cap would otherwise never be reached."""
        tenant = self._tenant
        if tenant and tenant.max_bots and tenant.bots.count() + self._added >= tenant.max_bots:
            raise Refused(f"{tenant} may have {count(tenant.max_bots, 'bot')}; ask the operator.")

    def _free_name(self, wanted: str) -> str:
        """Never an existing workspace's, whose settings the bot would otherwise inherit."""
        stem = slugify(wanted.replace(".", "-"))[:50] or "imported"
        names = itertools.chain([stem], (f"{stem}-{n}" for n in itertools.count(2)))
        return next(name for name in names if name not in self._names)


def tally(outcomes: Iterable[Outcome]) -> str:
    counts = Counter(outcome.status for outcome in outcomes)
    return ", ".join(f"{number:,} {status}" for status, number in counts.items()) + "."


def _ever_revoked(tenant: Tenant) -> set[int]:
    """From the audit trail, which outlives a bot that was removed and is imported again."""
    entries = AuditEntry.objects.filter(tenant=tenant, action="person.revoked")
    found = map(_REVOKED.search, entries.values_list("subject", flat=True))
    return {int(match[1]) for match in found if match}


def _describe(bot: Bot, plan: Plan) -> str:
    workspace, entries = bot.tenant.workspaces.get(name=bot.name), bot.policy.allowlist
    people = entries.filter(group=None).order_by("pk").values_list("role", "person__telegram_id")
    allowed = ", ".join(f"{role} {person}" for role, person in people) or "nobody allowed"
    if not workspace.credential_for(workspace.agent):
        plan.notes.append("It has no API key yet: add one in the admin, under Credentials.")
    return (
        f"Bot {bot} ({plan.layout}): {allowed}; DM mode {plan.dm_mode}; "
        f"{count(bot.policy.groups.count(), 'group')}; {workspace.agent} in "
        f"{workspace.path or 'a new directory'}, {workspace.confinement}, shell {workspace.shell}."
    )


def _outcome(status: str, origin: Path, lines: Iterable[str]) -> Outcome:
    shown, *rest = (printable(redact(text)) for text in (str(origin), *lines))
    return Outcome(status, shown, list(dict.fromkeys(rest)))
