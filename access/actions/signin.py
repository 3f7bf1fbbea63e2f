"""Ways into the admin that need no password, and changes to an account's own protection."""

from datetime import timedelta

from django.conf import settings
from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from access import audit
from access.actions import tenants
from access.audit import Actor
from access.models import Authenticator, SignInLink, Tenant
from access.secrets import digest, new_secret
from botyard.core.errors import Refused

OPERATOR_NAME = "operator"
LINK_LIFE = timedelta(hours=1)
# Spelled out, since reversing it would import the whole admin at start-up.
LINK_ROUTE = "sign-in/"


def operator_has_signed_in() -> bool:
    return User.objects.filter(is_superuser=True, last_login__isnull=False).exists()


def account(username: str | None) -> User:
    """The named user or, with no name, the first operator, who is made if there is none."""
    users = User.objects.filter(is_active=True).order_by("pk")
    if user := (
        users.filter(username=username) if username else users.filter(is_superuser=True)
    ).first():
        return user
    if username and username != OPERATOR_NAME:
        raise Refused(
            f"There is no active user named {username!r}; leave it out for the operator."
        )
    # Nodes that start together all get here.
    fields = {"is_staff": True, "is_superuser": True, "password": make_password(None)}
    user, _ = User.objects.get_or_create(username=OPERATOR_NAME, defaults=fields)
    if not (user.is_active and user.is_superuser):
        raise Refused("No operator is active; make one with `botyard createsuperuser`.")
    return user


@transaction.atomic
def sign_in_link(actor: Actor, username: str | None = None) -> str:
    actor.require_operator("make a sign-in link")
    user = account(username)
    secret, secret_digest = new_secret()
    expires_at = timezone.now() + LINK_LIFE
    SignInLink.objects.create(user=user, digest=secret_digest, expires_at=expires_at)
    record(actor, user, "link.made")
    # In the query, which unlike the path stays out of Django's log.
    return f"{settings.SITE_URL}/admin/{LINK_ROUTE}?token={secret}"


@transaction.atomic
def redeem(secret: str) -> User:
    links = SignInLink.objects.filter(expires_at__gt=timezone.now(), user__is_active=True)
    link = links.filter(digest=digest(secret)).first()
    if not link or not link.delete()[0]:
        raise Refused("That link was used or has expired; `botyard login` prints a new one.")
    # The others may be lying in a log.
    SignInLink.objects.filter(user=link.user).delete()
    if link.user.is_superuser and not Tenant.objects.exists():
        # Every form asks for a tenant, so a first visit should find one.
        tenants.ensure_tenant(Actor.of_user(link.user), tenants.DEFAULT_TENANT)
    return link.user


@transaction.atomic
def set_password(user: User, password: str) -> None:
    user.set_password(password)
    user.save(update_fields=["password"])
    record(Actor.of_user(user), user, "password.set")


def has_totp(user: User) -> bool:
    return bool(Authenticator.objects.filter(user=user).exists())


@transaction.atomic
def check_code(user: User, code: str) -> bool:
    """The row is locked, so that a code works once however many requests carry it."""
    device = Authenticator.objects.select_for_update().filter(user=user).first()
    return bool(device and device.verify_token(code.replace(" ", "")))


@transaction.atomic
def enrol_totp(user: User, key: str, code: str) -> None:
    if has_totp(user):
        raise Refused("Two-step sign-in is already on; turn it off first to change the app.")
    Authenticator.objects.create(user=user, name="Authenticator", key="", secret=key)
    if not check_code(user, code):
        raise Refused("That code is not right; check the phone's clock and try the next one.")
    record(Actor.of_user(user), user, "two_step.on")


@transaction.atomic
def reset_totp(actor: Actor, user: User) -> None:
    if actor != Actor.of_user(user):
        actor.require_operator("turn off someone else's two-step sign-in")
    if Authenticator.objects.filter(user=user).delete()[0]:
        record(actor, user, "two_step.off")


def record(actor: Actor, user: User, action: str, detail: object = "") -> None:
    """An account belongs to no one tenant, so each of its tenants gets the entry."""
    tenant_ids: list[int | None] = list(user.memberships.values_list("tenant", flat=True))
    for tenant_id in tenant_ids or [None]:
        audit.record(actor, tenant_id, action, user, detail)
