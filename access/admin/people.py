"""Telegram accounts: who is let in, and who is asking to be."""

from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Count, Q, QuerySet
from django.http import HttpRequest

from access import roles
from access.actions import allowlist, pairing
from access.admin.base import TenantAdmin
from access.admin.display import expires_in
from access.admin.forms import PlainForm
from access.admin.menu import Menu
from access.admin.operations import operation
from access.admin.panels import Panel
from access.admin.scope import actor_of, scope_of
from access.models import Allowed, Invite, Pairing, Person

OWNER, GUEST = Allowed.Role.OWNER, Allowed.Role.GUEST
ROLE_HELP = "Owners approve tool requests, their own and guests'."


def role_field() -> forms.ChoiceField:
    choices = [("", "Owner if the bot has nobody yet, else guest"), *Allowed.Role.choices]
    return forms.ChoiceField(choices=choices, required=False, help_text=ROLE_HELP)


@admin.display(description="username", ordering="username")
def handle(account: Person | Pairing) -> str:
    return f"@{account.username}" if account.username else ""


@admin.register(Person)
class PersonAdmin(TenantAdmin):
    menu = Menu("Access", "group", order=30)
    empty_text = "People appear here once they have paired with a bot or opened its invite link."
    add_role = change_role = None
    list_display = ["called", handle, "telegram_id", "bots"]
    search_fields = ["name", "username", "=telegram_id"]
    ordering = ["name"]
    fields = ["tenant", "name", handle, "telegram_id"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        bots = Count("allowed__policy", distinct=True)
        rows: QuerySet[Any] = super().get_queryset(request).annotate(bot_count=bots)
        return rows

    @admin.display(description="name", ordering="name")
    def called(self, person: Person) -> str:
        return person.name or "Not yet known"

    @admin.display(ordering="bot_count")
    def bots(self, person: Any) -> int:
        return int(person.bot_count)

    @operation(
        "Revoke everywhere",
        icon="block",
        danger=True,
        when=lambda person: person.bot_count,
        text="They lose every bot of this tenant at once, and their queued messages are dropped.",
    )
    def revoke(self, request: HttpRequest, person: Person) -> str:
        for entry in person.allowed.all():
            allowlist.revoke(actor_of(request), entry)
        return f"{person} can no longer reach any of this tenant's bots."


@admin.register(Allowed)
class AllowedAdmin(TenantAdmin):
    tenant_path = "policy__tenant"
    add_role = change_role = None
    empty_text = "Nobody is allowed, so nobody is answered."
    list_display = fields = ["person", "bot", "where", "role"]
    list_display_links = None
    list_select_related = ["person", "group"]
    search_fields = ["person__name", "person__username", "=person__telegram_id"]
    ordering = ["-role", "pk"]
    panels = [
        Panel(
            "bots.Bot",
            "policy__bot",
            ["person", "role"],
            title="People",
            empty="Nobody yet. Make an invite link, or message the bot to get a pairing code.",
            only=Q(group=None),
            add="allow",
            order=20,
        ),
        Panel(
            "access.Group",
            "group",
            ["person"],
            title="Guests of this group only",
            empty="None. The bot's own people are answered here without being listed.",
            add="allow",
        ),
        Panel(
            "access.Person",
            "person",
            ["bot", "where", "role"],
            title="Bots",
            empty="They can reach no bot.",
            order=10,
        ),
    ]

    def bot(self, entry: Allowed) -> str:
        return entry.policy.name

    def where(self, entry: Allowed) -> str:
        return f"Only in {entry.group}" if entry.group else "Everywhere"

    @operation("Make owner", in_rows=True, when=lambda e: not (e.is_owner or e.group_id))
    def make_owner(self, request: HttpRequest, entry: Allowed) -> str:
        return self._set_role(request, entry, OWNER)

    @operation("Make guest", in_rows=True, when=lambda entry: entry.is_owner)
    def make_guest(self, request: HttpRequest, entry: Allowed) -> str:
        return self._set_role(request, entry, GUEST)

    def _set_role(self, request: HttpRequest, entry: Allowed, role: str) -> str:
        account = entry.person.telegram_id
        entry = allowlist.allow(actor_of(request), entry.policy, account, role, group=entry.group)
        return f"{entry.person} is now {entry.role} of {entry.policy}."

    @operation("Revoke", in_rows=True, danger=True)
    def revoke(self, request: HttpRequest, entry: Allowed) -> str:
        allowlist.revoke(actor_of(request), entry)
        return f"Revoked {entry.person}."


class AccountForm(PlainForm):
    """Cleans to a `telegram_id`, whichever way the account is named."""

    person = forms.ModelChoiceField(
        Person.objects.order_by("name"), required=False, help_text="Someone already known here."
    )
    telegram_id = forms.IntegerField(
        label="Or a Telegram id", required=False, help_text="A number, not an @username."
    )

    def clean(self) -> dict[str, Any] | None:
        cleaned = super().clean() or {}
        person = cleaned.pop("person", None)
        if not self.errors and bool(person) == (cleaned["telegram_id"] is not None):
            raise forms.ValidationError("Pick a person or type an id, but not both.")
        if person:
            cleaned["telegram_id"] = person.telegram_id
        return cleaned


class CodeForm(PlainForm):
    code = forms.CharField(
        max_length=20,
        widget=forms.TextInput({"autofocus": True, "autocomplete": "off"}),
        help_text="The six characters that the bot sent them. A code is good for an hour.",
    )
    role = role_field()


def _waiting(request: HttpRequest) -> int:
    return scope_of(request).focus(pairing.waiting()).count()


@admin.register(Pairing)
class PairingAdmin(TenantAdmin):
    tenant_path = "policy__tenant"
    menu = Menu("Access", "person_add", order=20, badge=_waiting)
    empty_text = "Nobody is waiting. A stranger who messages a bot gets a code, and shows up here."
    change_role = None
    add_form = CodeForm
    add_title = "Enter a code"
    add_text = "Anyone can take any name in Telegram, so a code read out to you is the surest way."
    list_display = fields = ["name", handle, "telegram_id", "bot", "code"]
    list_display_links = None
    search_fields = ["name", "username", "=code", "=telegram_id"]
    ordering = ["-pk"]
    panels = [
        Panel(
            "bots.Bot",
            "policy__bot",
            ["name", handle, "telegram_id", "code"],
            title="Waiting to pair",
            hide_empty=True,
            order=10,
        )
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return super().get_queryset(request) & pairing.waiting()

    def bot(self, asking: Pairing) -> str:
        return asking.policy.name

    def add(self, request: HttpRequest, **cleaned: Any) -> str:
        mine = scope_of(request).limit(pairing.waiting(), roles.ADMIN)
        return self._approve(request, pairing.by_code(mine, cleaned["code"]), cleaned["role"])

    @operation("Approve as guest", in_rows=True, bulk=True)
    def approve_guest(self, request: HttpRequest, asking: Pairing) -> str:
        return self._approve(request, asking, GUEST)

    @operation("Approve as owner", in_rows=True)
    def approve_owner(self, request: HttpRequest, asking: Pairing) -> str:
        return self._approve(request, asking, OWNER)

    def _approve(self, request: HttpRequest, asking: Pairing, role: str) -> str:
        entry = pairing.approve(actor_of(request), asking, role)
        return f"{entry.person} is now {entry.role} of {entry.policy}, and is being told."

    @operation("Deny", in_rows=True, bulk=True, danger=True)
    def deny(self, request: HttpRequest, asking: Pairing) -> str:
        pairing.deny(actor_of(request), asking)
        return f"Denied {asking}."


@admin.register(Invite)
class InviteAdmin(TenantAdmin):
    tenant_path = "policy__tenant"
    add_role = change_role = None
    empty_text = "A link pairs whoever opens it, once, with no code to read out."
    list_display = fields = ["makes", expires_in]
    list_display_links = None
    panels = [Panel("bots.Bot", "policy__bot", fields, "Invite links", add="invite", order=30)]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return super().get_queryset(request) & pairing.open_invites()

    def makes(self, invite: Invite) -> str:
        return invite.get_role_display() or "The first owner"

    @operation("Withdraw", in_rows=True, danger=True)
    def withdraw(self, request: HttpRequest, invite: Invite) -> str:
        pairing.withdraw(actor_of(request), invite)
        return "That link no longer works."
