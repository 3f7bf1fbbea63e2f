"""The two ways in: a stranger's code that gets approved, and an invite that gets opened.

A crowd of strangers cannot push out a code that someone has been told, since only untold ones
are ever dropped. Nor can it fill the table: untold ones are capped, and telling is rate-limited.
Whoever has written most often is told first, so a person gets past a crowd by writing again.
"""

import secrets
from datetime import timedelta

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from access import audit
from access.actions.allowlist import admitted, allow, hold
from access.audit import Actor
from access.models import Allowed, Invite, Pairing, Policy
from access.secrets import digest, new_secret
from access.signals import person_allowed
from botyard.core.errors import Refused

CODE_ALPHABET = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"  # None looks like another when read out.
CODE_LIFE = timedelta(hours=1)
INVITE_LIFE = timedelta(days=1)
MAX_REPLIES = 2
MAX_UNTOLD = 1000
BY_TURN = ("replies", "-messages", "-asked_at")


def waiting() -> QuerySet[Pairing]:
    return Pairing.objects.filter(expires_at__gt=timezone.now(), denied=False, replies__gt=0)


def untold() -> QuerySet[Pairing]:
    return Pairing.objects.filter(expires_at__gt=timezone.now(), replies=0)


def open_invites() -> QuerySet[Invite]:
    return Invite.objects.filter(expires_at__gt=timezone.now())


def request(policy: Policy, telegram_id: int, name: str, username: str) -> None:
    """Note that a stranger wrote, and is owed their code."""
    now = timezone.now()
    policy.pairings.filter(expires_at__lte=now).delete()
    known = policy.pairings.filter(telegram_id=telegram_id)
    if known.exists():
        owed = known.filter(denied=False, replies__lt=MAX_REPLIES)
        owed.update(asked_at=now, messages=F("messages") + 1)
        return
    policy.pairings.create(
        code=_unused_code(),
        telegram_id=telegram_id,
        name=name,
        username=username,
        asked_at=now,
        expires_at=now + CODE_LIFE,
    )
    surplus = policy.pairings.filter(replies=0).order_by(*BY_TURN)[MAX_UNTOLD:]
    # Checked again for each row, since one may be told while this waits for its lock.
    Pairing.objects.filter(pk__in=surplus.values("pk"), replies=0).delete()


def _unused_code() -> str:
    while True:
        code = "".join(secrets.choice(CODE_ALPHABET) for _ in range(6))
        if not Pairing.objects.filter(code=code).exists():
            return code


@transaction.atomic
def take_owed(policy_id: int) -> Pairing | None:
    """The next stranger to tell. Among equals the newest goes first, being likeliest to look."""
    owed = Pairing.objects.filter(policy=policy_id, denied=False, asked_at__isnull=False)
    # A locked one is being approved, or dropped as surplus.
    owed = owed.select_for_update(skip_locked=True)
    if pairing := owed.order_by(*BY_TURN).first():
        pairing.asked_at, pairing.expires_at = None, timezone.now() + CODE_LIFE
        pairing.replies += 1
        pairing.save(update_fields=["asked_at", "expires_at", "replies"])
    return pairing


def by_code(pairings: QuerySet[Pairing], code: str) -> Pairing:
    typed = "".join(char for char in code.upper() if char.isalnum())
    if pairing := pairings.filter(code=typed).first():
        return pairing
    raise Refused("That code is unknown, used or over an hour old; message the bot for a new one.")


@transaction.atomic
def approve(actor: Actor, pairing: Pairing, role: str = "") -> Allowed:
    hold(pairing.policy_id)
    if not waiting().filter(pk=pairing.pk).delete()[0]:
        raise Refused("That request has expired or was answered; message the bot for a new code.")
    return _let_in(
        actor, pairing.policy, pairing.telegram_id, role, pairing.name, pairing.username
    )


@transaction.atomic
def deny(actor: Actor, pairing: Pairing) -> None:
    """The row stays until it expires, so that the same stranger gets no new code before then."""
    if Pairing.objects.filter(pk=pairing.pk, denied=False).update(denied=True):
        audit.record(actor, pairing.policy.tenant_id, "pairing.denied", pairing, pairing.policy)


@transaction.atomic
def invite(actor: Actor, policy: Policy, role: str = "") -> str:
    """Returns the secret that goes after `?start=`."""
    secret, secret_digest = new_secret()
    policy.invites.create(digest=secret_digest, role=role, expires_at=timezone.now() + INVITE_LIFE)
    audit.record(actor, policy.tenant_id, "invite.made", policy, role)
    return secret


@transaction.atomic
def withdraw(actor: Actor, invite: Invite) -> None:
    audit.record(actor, invite.policy.tenant_id, "invite.withdrawn", invite.policy, invite.role)
    invite.delete()


@transaction.atomic
def redeem(policy: Policy, secret: str, telegram_id: int, name: str, username: str) -> bool:
    """A link that offers its opener nothing new is left for whom it was meant."""
    if not (found := open_invites().filter(policy=policy, digest=digest(secret)).first()):
        return False
    owned = policy.allowlist.filter(role=Allowed.Role.OWNER).exists()
    role = found.role or (Allowed.Role.GUEST if owned else Allowed.Role.OWNER)
    held = admitted(policy, telegram_id)
    if (held and (held.is_owner or held.role == role)) or not found.delete()[0]:
        return False
    _let_in(Actor("an invite link"), policy, telegram_id, role, name, username)
    return True


def _let_in(
    actor: Actor, policy: Policy, telegram_id: int, role: str, name: str, username: str
) -> Allowed:
    entry = allow(actor, policy, telegram_id, role, name=name, username=username)
    person_allowed.send(Allowed, entry=entry)
    return entry
