"""Which tenants a request may see and act in."""

from dataclasses import dataclass
from functools import reduce
from typing import TypeVar

from django.contrib import admin
from django.contrib.auth.models import User
from django.db.models import Model, QuerySet
from django.http import HttpRequest

from access import audit, roles
from access.audit import Actor
from access.models import Member, Tenant

CHOSEN_TENANT = "tenant"

Row = TypeVar("Row", bound=Model)


@dataclass(frozen=True)
class Scope:
    """A user's roles, read once for a request."""

    operator: bool
    tenants: dict[int, Tenant]
    held: dict[int, str]
    readable: set[int]
    """The tenants whose transcripts the user may read."""
    current: Tenant | None
    """The user's only tenant, or the one picked in the switcher. A view, never a permission."""

    @property
    def shown(self) -> list[Tenant]:
        return [self.current] if self.current else list(self.tenants.values())

    def prefix(self, tenant_id: int) -> str:
        """Goes before a name where several tenants are shown, since each may have that name."""
        return "" if self.current else f"{self.tenants[tenant_id]}/"

    def allows(self, role: str, row: Model | None = None) -> bool:
        """Whether the user has the role in the row's tenant or, with no row, in any."""
        if self.operator:
            return True
        held = self._holding(role)
        return bool(held) if row is None else tenant_id_of(row) in held

    def reads(self, tenant_id: int) -> bool:
        return tenant_id in self.readable

    def limit(self, rows: QuerySet[Row], role: str = roles.VIEWER) -> QuerySet[Row]:
        if self.operator:
            return rows
        path = tenant_path(rows.model)
        return rows.filter(**{f"{path}__in": self._holding(role)}) if path else rows.none()

    def focus(self, rows: QuerySet[Row]) -> QuerySet[Row]:
        """What a list shows: the rows that the user may see, narrowed by the switcher."""
        if self.current and len(self.tenants) > 1 and tenant_path(rows.model):
            return of_tenant(rows, self.current.pk)
        return self.limit(rows)

    def _holding(self, role: str) -> list[int]:
        return [pk for pk, held in self.held.items() if held in roles.roles_from(role)]


def scope_of(request: HttpRequest) -> Scope:
    if not isinstance(scope := getattr(request, "botyard_scope", None), Scope):
        tenants = {tenant.pk: tenant for tenant in roles.tenants_of(request.user)}
        members = list(Member.objects.filter(user=request.user.pk or 0)) if tenants else []
        operator = roles.is_operator(request.user)
        readers = (member.tenant_id for member in members if member.reads_transcripts)
        chosen = next(iter(tenants)) if len(tenants) == 1 else request.session.get(CHOSEN_TENANT)
        scope = Scope(
            operator=operator,
            tenants=tenants,
            held={member.tenant_id: member.role for member in members},
            readable=set(tenants if operator else readers),
            current=tenants.get(chosen or 0),
        )
        vars(request)["botyard_scope"] = scope
    return scope


def user_of(request: HttpRequest) -> User:
    assert isinstance(request.user, User)
    return request.user


def actor_of(request: HttpRequest) -> Actor:
    return Actor.of_user(user_of(request))


def note_subject(request: HttpRequest, row: Model) -> None:
    """Say which row the request is about, so that a refusal goes to its tenant's trail."""
    vars(request)["botyard_tenant_id"] = tenant_id_of(row)


def record_refusal(request: HttpRequest, reason: object = "") -> None:
    """Never under the switcher's tenant, whose members would read another's names in `reason`."""
    own = list(scope_of(request).held)
    tenant_id = getattr(request, "botyard_tenant_id", own[0] if len(own) == 1 else None)
    what = f"{request.method} {request.get_full_path().partition('?')[0]}"
    audit.record(actor_of(request), tenant_id, "admin.refused", what, reason)


def tenant_path(model: type[Model]) -> str:
    """The lookup from a model to its tenant, as its admin declares it."""
    if admin.site.is_registered(model):
        return getattr(admin.site.get_model_admin(model), "tenant_path", "tenant")
    return "tenant"


def tenant_id_of(row: Model) -> int | None:
    *steps, last = tenant_path(type(row)).split("__")
    return reduce(getattr, steps, row).serializable_value(last) if last else None


def of_tenant(rows: QuerySet[Row], tenant_id: int | None) -> QuerySet[Row]:
    return rows.filter(**{tenant_path(rows.model): tenant_id})


def with_tenant(rows: QuerySet[Row]) -> QuerySet[Row]:
    """Fetch whatever `tenant_id_of` walks through, so that it costs no query a row."""
    steps = tenant_path(rows.model).rpartition("__")[0]
    return rows.select_related(steps) if steps else rows
