from django import forms
from django.http import HttpRequest

from access.actions import allowlist
from access.admin.forms import PlainForm, SecretInput
from access.admin.people import AccountForm, role_field
from access.admin.scope import scope_of
from access.models import Allowed, Policy, Tenant
from bots.models import Bot, Manager
from sessions.models import Workspace
from sessions.models.workspaces import PROVIDERS, AgentName


def agent_for(tenant: Tenant) -> str:
    """The first agent that the tenant has a key for, so that a new bot can answer at once."""
    held = set(tenant.credentials.values_list("provider", flat=True))
    return next((agent for agent in PROVIDERS if PROVIDERS[agent] in held), AgentName.CLAUDE)


class TokenForm(PlainForm):
    token = forms.CharField(
        max_length=200,
        widget=SecretInput,
        help_text="From @BotFather. Telegram checks it; it is then stored and never shown again.",
    )


class NewBotForm(TokenForm):
    tenant = forms.ModelChoiceField(Tenant.objects.all(), help_text="Whose bot it is.")
    name = Bot._meta.get_field("name").formfield(
        required=False, help_text="Your name for it. Empty takes its Telegram username."
    )
    workspace = forms.ModelChoiceField(
        Workspace.objects.all(),
        required=False,
        empty_label="A new one, named after the bot",
        help_text="Where its agent works. You can move it later.",
    )


class ConnectForm(PlainForm):
    workspace = forms.ModelChoiceField(
        Workspace.objects.all(),
        empty_label=None,
        help_text="Its people are told, and messages that were waiting are delivered.",
    )

    def prepare(self, request: HttpRequest) -> None:
        """Start from where the bot last worked, and not from whichever project sorts first."""
        bot = self.subject
        last = bot.sessions.order_by("active_at").values_list("workspace", flat=True).last()
        namesake = bot.tenant.workspaces.filter(name=bot.name).first()
        self.initial = {"workspace": bot.fallback_id or last or namesake}


class AllowForm(AccountForm):
    role = role_field()


class InviteForm(PlainForm):
    role = Allowed._meta.get_field("role").formfield()

    def prepare(self, request: HttpRequest) -> None:
        if not allowlist.owners(self.subject.policy_id).exists():
            self.initial = {"role": Allowed.Role.OWNER}


class ModeForm(PlainForm):
    dm_mode = Policy._meta.get_field("dm_mode").formfield()

    def prepare(self, request: HttpRequest) -> None:
        self.initial = {"dm_mode": self.subject.policy.dm_mode}


class ManagerForm(PlainForm):
    shared = Manager._meta.get_field("shared").formfield()

    def prepare(self, request: HttpRequest) -> None:
        self.fields["shared"].disabled = not scope_of(request).operator
