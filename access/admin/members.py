from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.auth.forms import UserCreationForm
from django.core.exceptions import ValidationError
from django.db.models import Exists, OuterRef, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from access import audit, roles
from access.actions import members, signin
from access.admin.account import PASSWORD_HELP
from access.admin.base import TenantAdmin
from access.admin.display import admin_url, ago, expires_in, link_page
from access.admin.forms import PlainForm, RowForm, conclude, form_page, style
from access.admin.menu import Menu, page
from access.admin.operations import operation
from access.admin.panels import Panel
from access.admin.scope import actor_of, user_of
from access.admin.signin import start_session
from access.audit import Actor
from access.models import Authenticator, Member, MemberInvite, Tenant
from botyard.core.errors import Refused


class InviteForm(PlainForm):
    tenant = forms.ModelChoiceField(Tenant.objects.all(), help_text="The one that they join.")
    role = Member._meta.get_field("role").formfield()
    reads_transcripts = Member._meta.get_field("reads_transcripts").formfield()


@admin.register(Member)
class MemberAdmin(TenantAdmin):
    menu = Menu("Organisation", "badge", order=20)
    empty_text = "Members sign in to this admin, and see only their own tenants."
    add_role = change_role = roles.OWNER
    add_form = InviteForm
    add_title = "Invite a member"
    add_text = "You get a link to pass on. Whoever opens it picks a username and a password."
    panels = [Panel("access.Tenant", "tenant", ["user", "role", "last_seen"], order=10)]
    list_display = ["user", "role", "reads_transcripts", "two_step", "last_seen"]
    list_select_related = ["user", "tenant"]
    list_filter = ["role"]
    search_fields = ["user__username"]
    ordering = ["user__username"]
    fields = ["tenant", "user", "role", "reads_transcripts"]
    fixed_fields = ["user"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        devices = Authenticator.objects.filter(user=OuterRef("user"))
        rows: QuerySet[Any] = super().get_queryset(request).annotate(has_device=Exists(devices))
        return rows

    @admin.display(description="two-step sign-in", boolean=True)
    def two_step(self, member: Any) -> bool:
        return bool(member.has_device)

    @admin.display(description="last signed in", ordering="user__last_login")
    def last_seen(self, member: Member) -> str:
        return ago(member.user.last_login)

    def add(self, request: HttpRequest, **cleaned: Any) -> HttpResponse:
        url = members.invite(actor_of(request), **cleaned)
        text = (
            f"The first to open this within a week joins {cleaned['tenant']} as {cleaned['role']}."
        )
        return link_page(request, url, title="Invite link", text=text, back=admin_url(Member))

    def save(self, actor: Actor, row: Member, form: RowForm) -> None:
        members.save_member(actor, row)

    @operation("Make a sign-in link", icon="link", role=roles.OPERATOR)
    def sign_in_link(self, request: HttpRequest, member: Member) -> HttpResponse:
        url = signin.sign_in_link(actor_of(request), member.user.get_username())
        text = f"This signs {member.user} in once, within an hour, to set a new password."
        return link_page(request, url, title="Sign-in link", text=text, back=admin_url(member))

    @operation(
        "Reset two-step sign-in",
        icon="phonelink_erase",
        role=roles.OPERATOR,
        when=lambda member: member.has_device,
        text="Their password alone will sign them in, until they set up an app again.",
    )
    def reset_two_step(self, request: HttpRequest, member: Member) -> str:
        signin.reset_totp(actor_of(request), member.user)
        return f"Two-step sign-in is off for {member.user}."

    @operation(
        "Remove",
        icon="person_remove",
        role=roles.OWNER,
        danger=True,
        text="They lose this tenant at once, and keep any others.",
        points=lambda member: [f"{token} is revoked." for token in members.tokens_of(member)],
    )
    def remove(self, request: HttpRequest, member: Member) -> str:
        members.remove_member(actor_of(request), member)
        return f"{member.user} is no longer a member of {member.tenant}."


@admin.register(MemberInvite)
class MemberInviteAdmin(TenantAdmin):
    view_role = roles.OWNER
    add_role = change_role = None
    empty_text = "No invite link is waiting to be opened."
    list_display = fields = ["role", "made_by", expires_in]
    list_display_links = None
    list_select_related = ["tenant"]
    panels = [Panel("access.Tenant", "tenant", list_display, title="Open invites", order=20)]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return super().get_queryset(request) & members.open_invites()

    @operation("Withdraw", role=roles.OWNER, in_rows=True, danger=True)
    def withdraw(self, request: HttpRequest, invite: MemberInvite) -> str:
        members.withdraw(actor_of(request), invite)
        return "That link no longer works."


class SignUpForm(UserCreationForm):  # type: ignore[type-arg]
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["username"].help_text = "Letters, digits and @ . + - _"
        self.fields["password1"].help_text = PASSWORD_HELP
        style(self)

    def clean_username(self) -> str:
        reserved = (signin.OPERATOR_NAME, audit.BOTYARD.name.lower())
        if self.cleaned_data["username"].lower() in reserved:
            raise ValidationError("That name has a meaning in the audit trail; pick another.")
        return super().clean_username()


@page(members.INVITE_ROUTE, "join", role=None)
def join(request: HttpRequest) -> HttpResponse:
    """Opening the link uses nothing up, so a chat app's preview of it does no harm."""
    secret = request.GET.get("token", "")
    try:
        invite = members.find_invite(secret)
    except Refused as refusal:
        messages.error(request, str(refusal))
        return redirect("admin:login")
    data = request.POST if request.method == "POST" else None
    signed_in = request.user.is_authenticated
    form = forms.Form(data) if signed_in else SignUpForm(data)

    def perform() -> HttpResponse:
        user = form.save(commit=False) if isinstance(form, SignUpForm) else user_of(request)
        members.join(user, secret)
        start_session(request, user)
        return conclude(request, f"Welcome to {invite.tenant}.", reverse("admin:index"))

    how = (
        f"You are signed in as {request.user}."
        if signed_in
        else "If you have an account already, sign in first and open the link again."
    )
    text = f"{invite.made_by} has invited you as {invite.role}. {how}"
    title = f"Join {invite.tenant}"
    return form_page(request, form, perform, "botyard/outside.html", title=title, text=text)
