"""Two tenants with one row of everything, and the people who sign in to them.

Every text in a tenant's rows holds the tenant's name, so a page that leaks one is easy to spot.
"""

import itertools
from dataclasses import dataclass
from datetime import timedelta

from django.contrib.auth.models import User
from django.utils import timezone

from access.models import (
    Allowed,
    ApiToken,
    AuditEntry,
    Credential,
    Group,
    Invite,
    Member,
    MemberInvite,
    Pairing,
    Person,
    Policy,
    Tenant,
)
from bots.models import (
    Alarm,
    Bot,
    Chat,
    Claim,
    Hook,
    Mailer,
    Manager,
    Order,
    Persona,
    Schedule,
    SpeechEndpoint,
)
from sessions.models import Approval, Budget, Price, Session, Step, Turn, Workspace

PASSWORD = "correct horse battery"
SECRET = "never-to-be-shown"
HOSTILE = "<img src=x onerror=alert(1)>"
SAID = f"in-confidence {HOSTILE}"

_numbers = itertools.count(1001)


def sample_rows(tenant):
    """One row of each model that has an admin. Add a new model's row here."""
    rows, n = {Tenant: tenant}, next(_numbers)
    name, soon = f"{tenant.name}-{n}", timezone.now() + timedelta(hours=1)

    def add(kind, /, **fields):
        rows[kind] = kind.objects.create(**fields)
        return rows[kind]

    add(Member, tenant=tenant, user=User.objects.create_user(name))
    add(MemberInvite, tenant=tenant, digest=name, role="admin", made_by=name, expires_at=soon)
    add(AuditEntry, tenant=tenant, actor=name, action="bot.added", subject=HOSTILE)
    add(Credential, tenant=tenant, name=name, key=SECRET)
    add(ApiToken, tenant=tenant, name=name + HOSTILE, digest=name, made_by=name)
    workspace = add(
        Workspace,
        tenant=tenant,
        name=name,
        confinement="sandbox",
        shell="auto",
        variables=f"KEY={SECRET}",
    )
    person = add(Person, tenant=tenant, telegram_id=n, name=name + HOSTILE, username=name)
    policy = add(Policy, tenant=tenant, name=name)
    add(Allowed, policy=policy, person=person, role="owner")
    add(Group, policy=policy, chat_id=-n, title=name + HOSTILE)
    add(Invite, policy=policy, digest=name, role="guest", expires_at=soon)
    stranger = {"telegram_id": n + 10**6, "name": name + HOSTILE}
    add(Pairing, policy=policy, code=f"AB{n}", replies=1, expires_at=soon, **stranger)
    account = {"token": f"{n}:{SECRET}", "telegram_id": n, "username": f"{name}_bot"}
    bot = add(Bot, tenant=tenant, name=name, policy=policy, **account)
    add(Claim, bot=bot, workspace=workspace)
    add(Chat, bot=bot, chat_id=n, title=name + HOSTILE)
    order = {"name": name, "digest": name, "expires_at": soon}
    add(Order, tenant=tenant, manager=add(Manager, bot=bot), **order)
    session = add(Session, tenant=tenant, workspace=workspace, bot=bot, agent="claude")
    Session.objects.filter(pk=session.pk).update(address=str(n), title=name + SAID)
    turn = add(Turn, session=session, origin="chat", person=person, prompt=SAID, state="running")
    add(Step, turn=turn, kind="text", key="text", text=f"**{SAID}**")
    add(Step, turn=turn, kind="tool", key="tool", tool_kind="edit", text=SAID, detail=SAID)
    add(Approval, session=session, turn=turn, tool="Bash", detail=SAID)
    add(Alarm, bot=bot, reason=name + SAID, reported=True)
    add(Persona, tenant=tenant, name=name, prompt=HOSTILE)
    if not SpeechEndpoint.objects.filter(tenant=tenant).exists():
        add(SpeechEndpoint, tenant=tenant, model=name, key=SECRET)
    add(Schedule, bot=bot, when="0 9 * * *", prompt=name + HOSTILE, next_at=soon)
    add(Hook, bot=bot, name=name, template=HOSTILE, secret=SECRET)
    if not Mailer.objects.filter(tenant=tenant).exists():
        add(Mailer, tenant=tenant, sender=f"{name}@example.com", host=name, secret=SECRET)
    add(Budget, tenant=tenant, bot=bot, amount=5)
    add(Price, model=name, input=1, output=1, cache_read=1, cache_write=1)
    return rows


@dataclass
class Cast:
    acme: dict
    rival: dict
    operator: User
    owner: User
    admin: User
    viewer: User
    outsider: User
    """Owns the rival tenant, and has nothing to do with acme."""
    consultant: User
    """Owns the rival tenant, and is a viewer of acme."""


def assemble():
    acme, rival = (Tenant.objects.create(name=name) for name in ("acme", "rival"))

    def user(name, *memberships):
        account = User.objects.create_user(name, password=PASSWORD)
        for tenant, role in memberships:
            Member.objects.create(user=account, tenant=tenant, role=role)
        return account

    return Cast(
        acme=sample_rows(acme),
        rival=sample_rows(rival),
        operator=User.objects.create_superuser("operator"),
        owner=user("owner", (acme, "owner")),
        admin=user("admin", (acme, "admin")),
        viewer=user("viewer", (acme, "viewer")),
        outsider=user("outsider", (rival, "owner")),
        consultant=user("consultant", (rival, "owner"), (acme, "viewer")),
    )
