from django.db import transaction

from access import audit
from access.audit import Actor
from access.models import Credential, Tenant
from access.signals import clock_changed
from botyard.core.errors import Refused

DEFAULT_TENANT = "default"
OPERATOR_FIELDS = ("name", "max_bots", "max_turns")


@transaction.atomic
def ensure_tenant(actor: Actor, name: str) -> Tenant:
    if tenant := Tenant.objects.filter(name=name).first():
        return tenant
    return save_tenant(actor, Tenant(name=name))


@transaction.atomic
def save_tenant(actor: Actor, tenant: Tenant) -> Tenant:
    action = "tenant.changed" if tenant.pk else "tenant.added"
    as_given = {name: getattr(tenant, name) for name in OPERATOR_FIELDS}
    if not Tenant.objects.filter(pk=tenant.pk, **as_given).exists():
        actor.require_operator("add, rename or cap a tenant")
    tenant.full_clean()
    moved = Tenant.objects.filter(pk=tenant.pk).exclude(time_zone=tenant.time_zone).exists()
    tenant.save()
    if moved:
        clock_changed.send(Tenant, actor=actor, tenant=tenant)
    audit.record(actor, tenant.pk, action, tenant)
    return tenant


def clean_key(key: str) -> str:
    key = key.strip()
    if not (key.isascii() and key.isprintable()) or " " in key:
        raise Refused("That API key holds spaces or unusual characters; copy it again.")
    return key


@transaction.atomic
def save_credential(actor: Actor, credential: Credential) -> Credential:
    before = Credential.objects.filter(pk=credential.pk).first()
    if credential.url != (before.url if before else ""):
        actor.require_operator("set a custom API URL")
    credential.key = clean_key(credential.key)
    credential.full_clean()
    credential.save()
    action = "credential.changed" if before else "credential.added"
    audit.record(actor, credential.tenant_id, action, credential)
    return credential


@transaction.atomic
def remove_credential(actor: Actor, credential: Credential) -> None:
    audit.record(actor, credential.tenant_id, "credential.removed", credential)
    credential.delete()


@transaction.atomic
def ensure_credential(actor: Actor, tenant: Tenant, provider: str, key: str) -> Credential:
    """The tenant's credential with this key, added if it is new."""
    existing = list(tenant.credentials.all())
    for credential in existing:
        if (credential.provider, credential.key) == (provider, key.strip()):
            return credential
    names = (provider if n == 1 else f"{provider}-{n}" for n in range(1, len(existing) + 2))
    name = next(name for name in names if all(name != other.name for other in existing))
    return save_credential(actor, Credential(tenant=tenant, name=name, provider=provider, key=key))
