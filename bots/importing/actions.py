"""Makes one bot from a plan. A part that Botyard refuses becomes a note, and the rest goes on."""

import os
from collections.abc import Container, Iterator, Mapping
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Model
from django.utils.text import slugify

from access import audit, mentions
from access.actions import allowlist, tenants
from access.audit import Actor
from access.models import Allowed, Group
from bots.actions import bots, claims, modes, setup
from bots.actions.tokens import Identity
from bots.importing.plans import Fields, Plan
from bots.models import Bot, Chat, Persona
from botyard.core.errors import Refused
from botyard.core.text import clip
from sessions.ledger.actions import set_budget
from sessions.models import Budget, Workspace

MAX_ENTRIES = 1000


@transaction.atomic
def import_bot(
    actor: Actor,
    tenant_name: str,
    plan: Plan,
    identity: Identity,
    keys: Mapping[str, str],
    revoked: Container[int],
) -> Bot:
    in_groups = sum(1 + len(group.people) for group in plan.groups)
    if len(plan.people) + in_groups + len(plan.personas) > MAX_ENTRIES:
        raise Refused(f"It lists over {MAX_ENTRIES:,} people, groups and personas; trim them.")
    bot = bots.add_bot(actor, tenants.ensure_tenant(actor, tenant_name), plan.name, identity)
    claims.connect(actor, bot, _workspace(actor, bot, plan, keys), announce=False)
    if changed := _assign(plan, bot, plan.bot):
        bots.change_bot(actor, bot, changed)
    if plan.dm_mode != bot.policy.dm_mode:
        allowlist.set_dm_mode(actor, bot.policy, plan.dm_mode)
    admitted = _admit(actor, bot, plan, plan.people, revoked)
    if not bot.policy.allowlist.filter(role=Allowed.Role.OWNER).exists():
        nobody = "It has no owner" if admitted else "Its allowlist is empty, which means nobody"
        plan.notes.append(f"{nobody}. Make an invite link on its page in the admin.")
    _groups(actor, bot, plan, revoked)
    _chats(bot, plan, admitted, _personas(actor, bot, plan))
    if plan.allowance:
        with _optional(plan, "Its token budget"):
            scope = {"unit": Budget.Unit.TOKENS, "per": Budget.Period.DAY, "autonomous": True}
            set_budget(actor, bot.tenant, Decimal(plan.allowance), bot=bot, **scope)
    if plan.mode:
        modes.set_mode(actor, bot, plan.mode, "as in its old bridge")
        plan.notes.append(f"It is {plan.mode}, as it was. Wake or unlock it in the admin.")
    audit.record(actor, bot.tenant_id, "bot.imported", bot, f"{plan.layout} at {plan.origin}")
    return bot


@contextmanager
def _optional(plan: Plan, what: str) -> Iterator[None]:
    try:
        with transaction.atomic():
            yield
    except (Refused, ValidationError) as refusal:
        why = refusal.messages[0] if isinstance(refusal, ValidationError) else refusal
        plan.notes.append(f"{what} was left out: {why}")


def _assign(plan: Plan, row: Model, values: Fields) -> list[str]:
    """Set those of `values` that are given and valid, and return their names."""
    assigned = []
    for name, value in values.items():
        if value not in (None, ""):
            with _optional(plan, f"The setting {name}"):
                field: Any = row._meta.get_field(name)
                setattr(row, name, field.clean(value, row))
                assigned.append(name)
    return assigned


def _workspace(actor: Actor, bot: Bot, plan: Plan, keys: Mapping[str, str]) -> Workspace:
    fields = {name: plan.workspace[name] for name in _assign(plan, Workspace(), plan.workspace)}
    if plan.directory:
        with _optional(plan, "Its directory"):
            path = os.path.expanduser(plan.directory)  # noqa: PTH111 (`Path`'s would raise)
            if not (Path(path).is_absolute() and os.path.isdir(path)):  # noqa: PTH112
                raise Refused(f"{clip(path, 200)} is not a directory of this machine.")
            hidden = _token_files(plan, Path(path).resolve())
            workspace = setup.set_up_workspace(
                actor, bot.tenant, bot.name, keys, path=path, hidden=hidden, **fields
            )
            if hidden and not workspace.sandboxed:
                plan.notes.append(
                    f"The agent can read the old token in {plan.origin}; move that out of its "
                    "workspace once the bot works."
                )
            return workspace
    return setup.set_up_workspace(actor, bot.tenant, bot.name, keys, **fields)


def _token_files(plan: Plan, root: Path) -> str:
    """Where the old bridge keeps its token within the new workspace, one path a line."""
    places = (plan.origin / ".env", plan.origin / "token.txt", root / "bridge" / ".env")
    found = (place.resolve() for place in places if place.is_file())
    return "\n".join(str(file.relative_to(root)) for file in found if file.is_relative_to(root))


def _admit(
    actor: Actor,
    bot: Bot,
    plan: Plan,
    people: list[int | None],
    revoked: Container[int],
    group: Group | None = None,
) -> set[int]:
    """Only the first entry is an owner, so that nobody is promoted by another's being left out."""
    admitted, whose = set(), f"group {group}'s list" if group else "the allowlist"
    for number, person in enumerate(people, 1):
        with _optional(plan, f"Entry {number} of {whose}"):
            if person is None:
                raise Refused("it is not a numeric Telegram id.")
            if person in revoked:
                raise Refused(f"{person} was once revoked here; allow them in the admin.")
            if person not in admitted:
                role = Allowed.Role.OWNER if number == 1 else Allowed.Role.GUEST
                allowlist.allow(actor, bot.policy, person, role, group=group)
                admitted.add(person)
    return admitted


def _groups(actor: Actor, bot: Bot, plan: Plan, revoked: Container[int]) -> None:
    patterns = ""
    for number, pattern in enumerate(plan.mention_patterns[: 2 * mentions.MAX_PATTERNS], 1):
        with _optional(plan, f"Mention pattern {number}"):
            mentions.compiled(longer := f"{patterns}\n{pattern}".strip())
            patterns = longer
    for each in plan.groups:
        group = Group(
            policy=bot.policy,
            chat_id=each.chat_id,
            enabled=True,
            require_mention=each.require_mention,
            mention_patterns=patterns,
        )
        with _optional(plan, f"Group {group}"):
            _admit(actor, bot, plan, each.people, revoked, allowlist.save_group(actor, group))


def _personas(actor: Actor, bot: Bot, plan: Plan) -> dict[str, Persona]:
    """A tenant's bots share its personas, so one that differs from its namesake is renamed."""
    made = {}
    for name, fields in plan.personas.items():
        with _optional(plan, f"The persona {name}"):
            ours = slugify(name)[:20]
            namesake = bot.tenant.personas.filter(name=ours)
            if namesake.exclude(**fields).exists():
                ours = f"{ours}-{bot.name}"[:40]
                plan.notes.append(f"The persona {name} is named {ours} here.")
            if not (persona := bot.tenant.personas.filter(name=ours, **fields).first()):
                persona = Persona(tenant=bot.tenant, name=ours, **fields)
                persona.full_clean()
                persona.save()
                audit.record(actor, bot.tenant_id, "persona.added", persona)
            made[name] = persona
    return made


def _chats(bot: Bot, plan: Plan, admitted: set[int], personas: dict[str, Persona]) -> None:
    for person in admitted.intersection(plan.chats):
        fields = dict(plan.chats[person])
        chat = Chat(bot=bot, chat_id=person, persona=personas.get(fields.pop("persona", "")))
        _assign(plan, chat, fields)
        chat.save()
