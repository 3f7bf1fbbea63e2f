from django.db import transaction
from django.db.models import QuerySet

from access import audit, mentions
from access.audit import Actor
from access.models import Allowed, Group, Person, Policy
from access.signals import access_narrowed, policy_changing
from botyard.core.errors import Refused
from botyard.core.locks import lock_row
from botyard.core.prepared import Prepared

# Telegram shows these in place of anonymous admins and channels: anyone can be behind them.
PLACEHOLDER_IDS = {1087968824, 136817688, 777000}


def admitted(policy: Policy, telegram_id: int, group: Group | None = None) -> Allowed | None:
    """The entry that lets this account in, in private or in the given group."""
    if policy.dm_mode == Policy.Mode.DISABLED or (group and not group.enabled):
        return None
    lists = (None, group.pk) if group else (None,)
    entries = [entry for entry in _entries(policy.pk, telegram_id) if entry.group_id in lists]
    return max(entries, key=lambda entry: entry.is_owner, default=None)


@Prepared
def _entries(policy_id: int, telegram_id: int) -> QuerySet[Allowed]:
    entries = Allowed.objects.select_related("person")
    return entries.filter(policy=policy_id, person__telegram_id=telegram_id)


def people(policy_id: int) -> QuerySet[Person]:
    """Everyone who may write to the bot in private."""
    return _listed(policy_id, Allowed.Role.values)


def owners(policy_id: int) -> QuerySet[Person]:
    return _listed(policy_id, [Allowed.Role.OWNER])


def chat_ids(policy: Policy) -> set[int]:
    """Every chat that the bot may write to: its people's, and its enabled groups."""
    allowed = set(people(policy.pk).values_list("telegram_id", flat=True))
    if policy.dm_mode != Policy.Mode.DISABLED:
        allowed |= set(policy.groups.filter(enabled=True).values_list("chat_id", flat=True))
    return allowed


def _listed(policy_id: int, roles: list[str]) -> QuerySet[Person]:
    entries = Allowed.objects.filter(policy=policy_id, group=None, role__in=roles)
    entries = entries.exclude(policy__dm_mode=Policy.Mode.DISABLED)
    return Person.objects.filter(pk__in=entries.values("person"))


def hold(policy_id: int) -> None:
    """Begin every change with this: one at a time, and never in the middle of a message."""
    policy_changing.send(Policy, policy_id=policy_id)
    lock_row(Policy, policy_id)


@transaction.atomic
def allow(
    actor: Actor,
    policy: Policy,
    telegram_id: int,
    role: str = "",
    *,
    name: str = "",
    username: str = "",
    group: Group | None = None,
) -> Allowed:
    """With no role, a bot's first person is an owner and later ones are guests."""
    if not 0 < telegram_id < 2**63 or telegram_id in PLACEHOLDER_IDS:
        raise Refused(f"{telegram_id} is not a person's Telegram id; have them pair instead.")
    hold(policy.pk)
    person, _ = Person.objects.update_or_create(
        tenant_id=policy.tenant_id,
        telegram_id=telegram_id,
        defaults={"name": name, "username": username} if name else {},
    )
    first = not policy.allowlist.filter(group=None).exists()
    entry, _ = policy.allowlist.get_or_create(person=person, group=group)
    if group is None and (role or first):
        entry.role = role or Allowed.Role.OWNER
        entry.save(update_fields=["role"])
    if entry.is_owner:
        # These were made to find a first owner, and may be lying in a log.
        policy.invites.filter(role="").delete()
    policy.pairings.filter(telegram_id=telegram_id).delete()
    audit.record(actor, policy.tenant_id, "person.allowed", entry, group or "")
    return entry


@transaction.atomic
def revoke(actor: Actor, entry: Allowed) -> None:
    """Taking someone off the bot's own list also takes them off its groups' lists."""
    hold(entry.policy_id)
    audit.record(actor, entry.policy.tenant_id, "person.revoked", entry, entry.group or "")
    entries = entry.policy.allowlist.filter(person=entry.person_id)
    (entries.filter(pk=entry.pk) if entry.group_id else entries).delete()
    access_narrowed.send(Policy, policy=entry.policy)


@transaction.atomic
def set_dm_mode(actor: Actor, policy: Policy, mode: str) -> None:
    hold(policy.pk)
    policy.dm_mode = mode
    policy.save(update_fields=["dm_mode"])
    if mode != Policy.Mode.PAIRING:
        policy.pairings.all().delete()
    audit.record(actor, policy.tenant_id, "policy.changed", policy, f"DM mode {mode}")
    access_narrowed.send(Policy, policy=policy)


@transaction.atomic
def save_group(actor: Actor, group: Group) -> Group:
    hold(group.policy_id)
    group.full_clean()
    mentions.compiled(group.mention_patterns)
    group.save()
    state = "enabled" if group.enabled else "not enabled"
    audit.record(actor, group.policy.tenant_id, "group.changed", group, state)
    access_narrowed.send(Policy, policy=group.policy)
    return group


@transaction.atomic
def remove_group(actor: Actor, group: Group) -> None:
    hold(group.policy_id)
    audit.record(actor, group.policy.tenant_id, "group.removed", group)
    group.delete()
    access_narrowed.send(Policy, policy=group.policy)
