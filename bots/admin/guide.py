"""The first run. Which step shows follows from what exists, so it can be left and resumed."""

from typing import Any

from django import forms
from django.db import transaction
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect

from access import roles
from access.actions import allowlist, pairing, tenants
from access.admin.account import password_form
from access.admin.display import qr_code
from access.admin.forms import REFUSALS, PlainForm, SecretInput, add_refusal
from access.admin.live import is_refresh, render_live
from access.admin.menu import page
from access.admin.scope import actor_of, scope_of, user_of
from access.audit import Actor
from access.models import Credential
from access.providers import check_key
from bots.actions import bots, claims, invites, setup, tokens
from bots.admin.forms import TokenForm, agent_for
from bots.models import Bot
from botyard.core.errors import Refused
from sessions.actions.workspaces import save_workspace
from sessions.agents import registry
from sessions.models import Turn, Workspace
from sessions.models.workspaces import PROVIDERS

STEPS = ["Bot", "API key", "Directory", "Pair", "First answer", "Password"]


class BotStep(TokenForm):
    def perform(self, actor: Actor) -> None:
        identity = tokens.check(self.cleaned_data["token"])
        tenant = tenants.ensure_tenant(actor, tenants.DEFAULT_TENANT)
        bots.add_bot(actor, tenant, identity.username, identity)


class KeyStep(PlainForm):
    provider = Credential._meta.get_field("provider").formfield()
    key = forms.CharField(
        label="API key",
        widget=SecretInput,
        help_text="The provider checks it. It is stored encrypted, and no agent ever sees it.",
    )

    def perform(self, actor: Actor) -> None:
        agent = next(a for a in PROVIDERS if PROVIDERS[a] == self.cleaned_data["provider"])
        # Once the key is stored, there is no way back to this step.
        if problem := registry.missing(agent):
            raise Refused(problem)
        check_key(Credential(**self.cleaned_data))
        with transaction.atomic():
            tenants.ensure_credential(actor, self.subject.tenant, **self.cleaned_data)
            if workspace := self.subject.workspace:
                if workspace.own_login:  # Which is what ruled a sandbox out.
                    workspace.own_login, workspace.confinement, workspace.shell = False, "", ""
                workspace.agent = agent
                save_workspace(actor, workspace)


class DirectoryStep(PlainForm):
    path = Workspace._meta.get_field("path").formfield()

    @transaction.atomic
    def perform(self, actor: Actor) -> None:
        bot, keyed = self.subject, self.subject.tenant.credentials.exists()
        workspace = bot.tenant.workspaces.filter(name=bot.name).first() or setup.set_up_workspace(
            actor,
            bot.tenant,
            bot.name,
            keys={},
            path=self.cleaned_data["path"],
            agent=agent_for(bot.tenant),
            own_login=not keyed,
            confinement="" if keyed else Workspace.Confinement.HOST,
        )
        claims.connect(actor, bot, workspace, announce=False)


FORMS: dict[str, type[BotStep | KeyStep | DirectoryStep]] = {
    "Bot": BotStep,
    "API key": KeyStep,
    "Directory": DirectoryStep,
}


def unfinished(request: HttpRequest) -> bool:
    """Setting a password is the last step. Whoever has a second bot needs no guide."""
    new = scope_of(request).operator and not user_of(request).has_usable_password()
    return new and not Bot.objects.all()[1:].exists()


@page("start/", "guide", role=roles.OPERATOR)
def guide(request: HttpRequest) -> HttpResponse:
    bot = Bot.objects.order_by("pk").first()
    step = _step(bot, request.GET)
    context: dict[str, Any] = {"bot": bot, "step": step, "steps": STEPS, "at": STEPS.index(step)}
    if step in FORMS:
        context["form"] = form = FORMS[step](request, bot)
        if form.is_valid():
            try:
                form.perform(actor_of(request))
            except REFUSALS as refusal:
                add_refusal(form, refusal)
            else:
                return redirect("admin:guide")
    elif bot:
        context |= _progress(request, bot, step)
    return render_live(request, "botyard/guide.html", title="Welcome to Botyard", **context)


def _step(bot: Bot | None, asked: QueryDict) -> str:
    if bot is None:
        return "Bot"
    own_login = bot.workspace.own_login if bot.workspace else "own-login" in asked
    if "key" in asked or not (own_login or bot.tenant.credentials.exists()):
        return "API key"
    if not bot.holder:
        return "Directory"
    if not allowlist.owners(bot.policy_id).exists():
        return "Pair"
    answered = Turn.objects.filter(session__bot=bot, state=Turn.State.DONE).exists()
    return "Password" if answered else "First answer"


def _progress(request: HttpRequest, bot: Bot, step: str) -> dict[str, Any]:
    context: dict[str, Any] = {
        "pairings": pairing.waiting().filter(policy=bot.policy_id).order_by("pk")[:3],
        "turn": Turn.objects.filter(session__bot=bot).order_by("pk").last(),
        "password": password_form(request),
    }
    # Only a digest of the link is stored, so the page holds on to it through its refreshes.
    if step == "Pair" and bot.username and not is_refresh(request):
        url = invites.invite_link(actor_of(request), bot)
        context |= {"url": url, "qr": qr_code(url)}
    return context
