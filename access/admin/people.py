"""Telegram accounts, and the bots that each may reach."""

from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Count, Q, QuerySet
from django.http import HttpRequest

from access.actions import allowlist
from access.admin.base import TenantAdmin
from access.admin.forms import PlainForm
from access.admin.menu import Menu
from access.admin.operations import operation
from access.admin.panels import Panel
from access.admin.scope import actor_of
from access.models import Allowed, Pairing, Person

OWNER, GUEST = Allowed.Role.OWNER, Allowed.Role.GUEST


def role_field() -> forms.ChoiceField:
    choices = [("", "Owner if the bot has nobody yet, else guest"), *Allowed.Role.choices]
    help_text = Allowed._meta.get_field("role").help_text
    return forms.ChoiceField(choices=choices, required=False, help_text=help_text)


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
