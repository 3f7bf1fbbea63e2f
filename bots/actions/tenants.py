from django.db import transaction

from access import audit
from access.audit import Actor
from access.models import Member, Tenant
from access.signals import membership_narrowed
from bots.actions.bots import remove_bot
from sessions.actions.workspaces import remove_workspace


@transaction.atomic
def remove_tenant(actor: Actor, tenant: Tenant) -> None:
    """Its audit trail stays, and so does any directory that Botyard did not make."""
    actor.require_operator("delete a tenant")
    for bot in tenant.bots.all():
        remove_bot(actor, bot)
    for workspace in tenant.workspaces.all():
        remove_workspace(actor, workspace)
    for user_id in tenant.members.values_list("user", flat=True):
        membership_narrowed.send(Member, user_id=user_id, tenant_id=tenant.pk)
    audit.record(actor, tenant.pk, "tenant.removed", tenant)
    Tenant.objects.filter(pk=tenant.pk).delete()
