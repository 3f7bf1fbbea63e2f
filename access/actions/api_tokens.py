from collections.abc import Collection
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from access import audit
from access.audit import Actor
from access.models import ApiToken, Right, Tenant
from access.secrets import digest, new_secret
from access.signals import token_revoking

PREFIX = "yard_"
# Recording every use would turn each read into a write.
USE_PRECISION = timedelta(minutes=1)


@transaction.atomic
def create(
    actor: Actor, tenant: Tenant, name: str = "", rights: Collection[str] = tuple(Right.values)
) -> tuple[ApiToken, str]:
    """The token and its secret, which cannot be had again."""
    secret, hashed = new_secret(PREFIX)
    token = ApiToken(tenant=tenant, name=name, digest=hashed, made_by=actor.name)
    token.rights = [right for right in Right.values if right in rights]
    token.clean_fields(exclude=["used_at"])
    token.save()
    audit.record(actor, tenant.pk, "token.created", token, ", ".join(token.rights))
    return token, secret


@transaction.atomic
def revoke(actor: Actor, token: ApiToken) -> None:
    audit.record(actor, token.tenant_id, "token.revoked", token)
    token_revoking.send(ApiToken, actor=actor, token=token)
    ApiToken.objects.filter(pk=token.pk).delete()


def recognise(secret: str) -> ApiToken | None:
    found = ApiToken.objects.filter(digest=digest(secret))
    token, now = found.select_related("tenant").first(), timezone.now()
    if token and (token.used_at is None or now - token.used_at > USE_PRECISION):
        found.update(used_at=now)
    return token


def in_force(token: ApiToken) -> bool:
    return ApiToken.objects.filter(pk=token.pk).exists()
