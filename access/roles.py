"""What a signed-in user may do in which tenant. Each call reads the database afresh."""

from django.contrib.auth.models import AnonymousUser, User
from django.db.models import QuerySet

from access.models import Member, Tenant

VIEWER: str = Member.Role.VIEWER
ADMIN: str = Member.Role.ADMIN
OWNER: str = Member.Role.OWNER
OPERATOR = "operator"

_RANKS = [VIEWER, ADMIN, OWNER, OPERATOR]


def roles_from(lowest: str) -> list[str]:
    return _RANKS[_RANKS.index(lowest) :]


def is_operator(user: User | AnonymousUser) -> bool:
    return user.is_active and user.is_superuser


def tenants_of(user: User | AnonymousUser, at_least: str = VIEWER) -> QuerySet[Tenant]:
    if is_operator(user):
        return Tenant.objects.all()
    return Tenant.objects.filter(pk__in=_memberships(user, at_least).values("tenant"))


def may_read_transcripts(user: User | AnonymousUser, tenant_id: int) -> bool:
    """A permission of its own, which no role below the operator implies."""
    readers = _memberships(user, VIEWER).filter(tenant=tenant_id, reads_transcripts=True)
    return is_operator(user) or readers.exists()


def _memberships(user: User | AnonymousUser, at_least: str) -> QuerySet[Member]:
    if user.pk is None:
        return Member.objects.none()
    return Member.objects.filter(user=user.pk, user__is_active=True, role__in=roles_from(at_least))
