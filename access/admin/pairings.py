"""The two ways to be let in to a bot: a stranger's code, and an invite link."""

from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from access import roles
from access.actions import pairing
from access.admin.base import TenantAdmin
from access.admin.display import expires_in
from access.admin.forms import PlainForm
from access.admin.menu import Menu
from access.admin.operations import operation
from access.admin.panels import Panel
from access.admin.people import GUEST, OWNER, handle, role_field
from access.admin.scope import actor_of, scope_of
from access.models import Invite, Pairing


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
        return (
            invite.get_role_display()
            or "The first owner (shown by the guide, or printed by runbot)"
        )

    @operation("Withdraw", in_rows=True, danger=True)
    def withdraw(self, request: HttpRequest, invite: Invite) -> str:
        pairing.withdraw(actor_of(request), invite)
        return "That link no longer works."
