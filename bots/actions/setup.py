"""A bot with everything that it needs to work, in one step."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.db import transaction

from access.actions import allowlist, tenants
from access.audit import Actor
from access.models import Tenant
from bots.actions import bots, claims
from bots.actions.tokens import Identity
from bots.models import Bot
from botyard.core.errors import Refused
from sessions.actions.workspaces import save_workspace
from sessions.confinement import sandbox
from sessions.models import Workspace
from sessions.models.workspaces import PROVIDERS


@transaction.atomic
def set_up_bot(
    actor: Actor,
    tenant_name: str,
    name: str,
    identity: Identity,
    keys: Mapping[str, str],
    allow: Sequence[int] = (),
    **settings: Any,
) -> Bot:
    """`keys` are API keys by provider, and `settings` are fields of the new workspace."""
    tenant = tenants.ensure_tenant(actor, tenant_name)
    bot = bots.add_bot(actor, tenant, name, identity)
    workspace = tenant.workspaces.filter(name=name).first()
    if workspace is None:
        workspace = set_up_workspace(actor, tenant, name, keys, **settings)
    elif any(value and getattr(workspace, field) != value for field, value in settings.items()):
        raise Refused(
            f"A workspace named {name!r} exists with other settings; "
            "leave those options out to use it, or pick another name."
        )
    claims.connect(actor, bot, workspace, announce=False)
    for telegram_id in dict.fromkeys(allow):
        allowlist.allow(actor, bot.policy, telegram_id)
    return bot


@transaction.atomic
def set_up_workspace(
    actor: Actor, tenant: Tenant, name: str, keys: Mapping[str, str], **settings: Any
) -> Workspace:
    workspace = Workspace(tenant=tenant, name=name, **{k: v for k, v in settings.items() if v})
    for provider, key in keys.items():
        if key:
            credential = tenants.ensure_credential(actor, tenant, provider, key)
            if provider == PROVIDERS[workspace.agent] and not workspace.own_login:
                workspace.credential = credential
    return save_workspace(actor, workspace)


def describe(bot: Bot) -> str:
    assert bot.workspace
    return f"Added bot {bot} (@{bot.username}).\n{describe_workspace(bot.workspace)}"


def describe_workspace(workspace: Workspace) -> str:
    lines = [
        f"Workspace {workspace} is {workspace.root}: "
        f"{workspace.confinement}, shell {workspace.shell}."
    ]
    if not workspace.sandboxed:
        lines.append(f"It has no sandbox: a command runs as you. {sandbox.probe()}".strip())
    if not (workspace.own_login or workspace.credential_for(workspace.agent)):
        lines.append("It has no API key yet: add one in the admin, under Credentials.")
    return "\n".join(lines)
