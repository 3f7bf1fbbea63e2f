from datetime import timedelta

from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from access import audit, roles
from access.actions import api_tokens
from access.audit import Actor
from access.models import ApiToken, Member, MemberInvite, Tenant
from access.secrets import digest, new_secret
from access.signals import membership_narrowed
from botyard.core.errors import Refused

INVITE_LIFE = timedelta(days=7)
INVITE_ROUTE = "join/"


def open_invites() -> QuerySet[MemberInvite]:
    return MemberInvite.objects.filter(expires_at__gt=timezone.now())


@transaction.atomic
def invite(actor: Actor, tenant: Tenant, role: str, *, reads_transcripts: bool = False) -> str:
    """Returns the link."""
    _check_role(tenant, role)
    secret, secret_digest = new_secret()
    made = tenant.member_invites.create(
        digest=secret_digest,
        role=role,
        reads_transcripts=reads_transcripts,
        made_by=actor.name,
        expires_at=timezone.now() + INVITE_LIFE,
    )
    audit.record(actor, tenant.pk, "member.invited", made, _rights(made))
    return f"{settings.SITE_URL}/admin/{INVITE_ROUTE}?token={secret}"


@transaction.atomic
def withdraw(actor: Actor, invite: MemberInvite) -> None:
    audit.record(actor, invite.tenant_id, "member.uninvited", invite)
    invite.delete()


def find_invite(secret: str) -> MemberInvite:
    if found := open_invites().filter(digest=digest(secret)).first():
        return found
    raise Refused("That invite was used or has expired; ask an owner for a new link.")


@transaction.atomic
def join(user: User, secret: str) -> Member:
    """`user` may be a new account, which is then saved only if the invite holds."""
    found = find_invite(secret)
    if user.pk and user.memberships.filter(tenant=found.tenant).exists():
        raise Refused(f"You are already in {found.tenant}; pass the link on to whom it is for.")
    _check_role(found.tenant, found.role)
    if not found.delete()[0]:
        raise Refused("Someone has just used that invite; ask an owner for a new link.")
    if not user.pk:
        user.save()
    member = found.tenant.members.create(
        user=user, role=found.role, reads_transcripts=found.reads_transcripts
    )
    detail = f"{_rights(member)}; invited by {found.made_by}"
    audit.record(Actor.of_user(user), member.tenant_id, "member.joined", member, detail)
    return member


@transaction.atomic
def save_member(actor: Actor, member: Member) -> Member:
    before = _locked(member)
    _check_role(member.tenant, member.role)
    if member.role != roles.OWNER:
        _give_up_ownership(before)
    if member.role == roles.VIEWER:
        _revoke_tokens(actor, member)
    member.save(update_fields=["role", "reads_transcripts"])
    audit.record(actor, member.tenant_id, "member.changed", member, _rights(member))
    demoted = member.role not in roles.roles_from(before.role)
    if demoted or before.reads_transcripts > member.reads_transcripts:
        _narrowed(member)
    return member


@transaction.atomic
def remove_member(actor: Actor, member: Member) -> None:
    _give_up_ownership(_locked(member))
    _revoke_tokens(actor, member)
    audit.record(actor, member.tenant_id, "member.removed", member)
    member.delete()
    _narrowed(member)


def tokens_of(member: Member) -> QuerySet[ApiToken]:
    return member.tenant.api_tokens.filter(made_by=member.user.get_username())


def _revoke_tokens(actor: Actor, member: Member) -> None:
    for token in tokens_of(member):
        api_tokens.revoke(actor, token)


def require_no_admins(tenant: Tenant) -> None:
    """For a workspace with no sandbox. An admin could connect a bot to it, and own that bot."""
    admins = tenant.members.exclude(role=roles.VIEWER).exclude(user__is_superuser=True)
    if admin := admins.first():
        raise Refused(
            f"{admin.user} is {admin.role} of {tenant}, and could run commands on this server "
            "through a workspace with no sandbox. Give it a sandbox (`botyard doctor` says how), "
            "or put it in a tenant whose members are all viewers."
        )


def _check_role(tenant: Tenant, role: str) -> None:
    """The other half of `require_no_admins`."""
    if role != roles.VIEWER and (exposed := tenant.workspaces.filter(confinement="host").first()):
        raise Refused(
            f"The workspace {exposed} has no sandbox, so an {role} of {tenant} could run commands "
            "on this server. Make them a viewer, or have the operator give it a sandbox first."
        )


def _locked(member: Member) -> Member:
    """Under the tenant's lock, two owners cannot each step down by counting on the other."""
    Tenant.objects.select_for_update().get(pk=member.tenant_id)
    if current := Member.objects.filter(pk=member.pk).first():
        return current
    raise Refused("That member has just been removed; invite them again if they should stay.")


def _give_up_ownership(member: Member) -> None:
    if member.role != roles.OWNER:
        return
    if not member.tenant.members.filter(role=roles.OWNER).exclude(pk=member.pk).exists():
        raise Refused(f"{member.user} is the last owner; make someone else an owner first.")
    # A link that they kept would let them back in.
    member.tenant.member_invites.filter(made_by=member.user.get_username()).delete()


def _narrowed(member: Member) -> None:
    membership_narrowed.send(Member, user_id=member.user_id, tenant_id=member.tenant_id)


def _rights(holder: Member | MemberInvite) -> str:
    return f"{holder.role}, reads transcripts" if holder.reads_transcripts else holder.role
