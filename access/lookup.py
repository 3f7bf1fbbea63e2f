from typing import TypeVar

from django.db.models import Model, QuerySet

from access.models import Tenant
from botyard.core.errors import Refused

Owned = TypeVar("Owned", bound=Model)


def by_name(rows: QuerySet[Owned], name: str) -> Owned:
    """Find a tenant's row by `tenant/name`, or by a bare name where that is unambiguous."""
    tenant, _, bare = name.strip().rpartition("/")
    matches = rows.filter(name=bare, **({"tenant__name": tenant} if tenant else {}))
    kind = rows.model._meta.verbose_name
    match list(matches[:2]):
        case [row]:
            return row
        case []:
            raise Refused(f"There is no {kind} named {name!r}; `botyard {kind} list` shows them.")
    raise Refused(f"Several tenants have a {kind} named {bare!r}; write it as TENANT/{bare}.")


def tenant_named(name: str) -> Tenant:
    if tenant := Tenant.objects.filter(name=name.strip()).first():
        return tenant
    raise Refused(f"There is no tenant named {name!r}; `botyard status` shows them.")
