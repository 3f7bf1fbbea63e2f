from collections.abc import Callable
from typing import Any

from django.contrib import admin
from django.db import transaction
from django.db.models import OuterRef, QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.html import format_html

from access.actions import allowlist
from access.admin.base import TenantAdmin
from access.admin.display import admin_url, ago, label, link, link_page
from access.admin.forms import RowForm, conclude
from access.admin.menu import Menu
from access.admin.operations import operation
from access.admin.panels import Panel
from access.admin.scope import actor_of
from access.audit import Actor
from bots import status
from bots.actions import bots, claims, invites, modes, onetap, receiving, setup, tokens
from bots.admin import forms, problems
from bots.models import Bot
from botyard.core import leases
from sessions.models import Workspace

_VARIANTS = {"running": "success", "failing": "danger", "stopped": "warning", "locked": "danger"}


def _in(*modes: str) -> Callable[[Bot], bool]:
    return lambda bot: bot.mode in modes


@admin.register(Bot)
class BotAdmin(TenantAdmin):
    menu = Menu("Fleet", "smart_toy", order=10)
    empty_text = "Send /newbot to @BotFather in Telegram, then add the bot here with its token."
    add_form = forms.NewBotForm
    add_text = "To make a bot, send /newbot to @BotFather in Telegram. It answers with a token."
    change_form_template = "botyard/bot.html"
    list_display = ["name", "handle", "state", "held_by", "last_poll"]
    list_select_related = ["claim__workspace", "claim__terminal", "policy"]
    list_filter = ["mode"]
    search_fields = ["name", "username"]
    fieldsets = [
        ("Settings", {"fields": ["tenant", "name", "workspaces", "fallback"]}),
        ("Chat", {"fields": ["ack_reaction", "threading", "announce_return"]}),
        ("Sessions", {"fields": ["fresh_after_hours", "memory"]}),
        ("Voice", {"fields": ["language", "vocabulary", "voice"]}),
        ("Tripwires", {"fields": ["lock_on_stranger", "lock_on_report"]}),
    ]
    exclude = ["token"]
    panels = [
        Panel(
            "agent_sessions.Workspace",
            "claim__workspace",
            ["name", "handle", "state"],
            title="Connected bots",
            empty="None. Connect one from its own page.",
        ),
        Panel("access.Tenant", "tenant", ["name", "handle", "state", "held_by"], order=5),
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        node = leases.live_nodes().filter(pk=OuterRef("node")).values("pk")
        rows: QuerySet[Any] = super().get_queryset(request).annotate(live_node=node)
        return rows

    @admin.display(description="username", ordering="username")
    def handle(self, bot: Bot) -> str:
        return f"@{bot.username}" if bot.username else ""

    def state(self, bot: Any) -> str:
        state = status.state_of(bot, {bot.live_node} - {None})
        return label(state, _VARIANTS.get(state, ""))

    @admin.display(description="connected to", ordering="claim__workspace__name")
    def held_by(self, bot: Bot) -> str:
        claim = bot.holder
        if claim and claim.workspace and not claim.terminal:
            return link(claim.workspace)
        return str(claim or "Released")

    @admin.display(description="last good poll", ordering="polled_at")
    def last_poll(self, bot: Bot) -> str:
        return ago(bot.polled_at) if bot.polled_at else "not yet"

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], **kwargs: Any
    ) -> Any:
        bot = context["original"]
        rows = Bot.objects.filter(pk=bot.pk)
        [health] = status.bots(rows)
        context["problems"] = [*problems.of_keys(rows), *problems.of_bots(rows, [health])]
        context["facts"] = {
            "In Telegram": format_html(
                '<a href="https://t.me/{}" class="text-link">{}</a>',
                bot.username,
                self.handle(bot),
            ),
            "State": self.state(bot),
            "Connected to": self.held_by(bot),
            "Receives by": "Webhook" if bot.webhook else "Polling",
            "Last good poll": self.last_poll(bot),
            "DM mode": bot.policy.dm_mode.capitalize(),
            "Turns running": health.turns,
            "Waiting / unsent": f"{health.waiting} / {health.unsent}",
        }
        return super().render_change_form(request, context, **kwargs)

    def add(self, request: HttpRequest, **cleaned: Any) -> HttpResponse:
        actor, tenant = actor_of(request), cleaned["tenant"]
        identity = tokens.check(cleaned["token"])
        name = cleaned["name"] or identity.username
        if cleaned["workspace"]:
            with transaction.atomic():
                bot = bots.add_bot(actor, tenant, name, identity)
                claims.connect(actor, bot, cleaned["workspace"])
        else:
            is_new = not tenant.workspaces.filter(name=name).exists()
            agent = forms.agent_for(tenant) if is_new else ""
            bot = setup.set_up_bot(actor, tenant.name, name, identity, keys={}, agent=agent)
        added = f"Added @{bot.username}. Next, make an invite link and open it in Telegram."
        return conclude(request, added, admin_url(bot))

    def save(self, actor: Actor, row: Bot, form: RowForm) -> None:
        if form.changed_data:
            bots.change_bot(actor, row, form.changed_data)

    @operation("Connect", icon="link", form=forms.ConnectForm, when=lambda bot: not bot.holder)
    def connect(self, request: HttpRequest, bot: Bot, workspace: Workspace) -> str:
        claims.connect(actor_of(request), bot, workspace)
        return f"{bot} now reaches {workspace}."

    @operation("Move", icon="move_up", form=forms.ConnectForm, when=lambda bot: bot.holder)
    def move(self, request: HttpRequest, bot: Bot, workspace: Workspace) -> str:
        return self.connect(request, bot, workspace)

    @operation("Release", icon="link_off", bulk=True, when=lambda bot: bot.holder)
    def release(self, request: HttpRequest, bot: Bot) -> str:
        claims.release(actor_of(request), bot)
        return f"Released {bot}. Its messages wait until it is connected again."

    @operation("Pause", icon="pause", bulk=True, when=_in(Bot.Mode.AWAKE, Bot.Mode.ASLEEP))
    def pause(self, request: HttpRequest, bot: Bot) -> str:
        modes.set_mode(actor_of(request), bot, Bot.Mode.PAUSED)
        return f"Paused {bot}. Telegram keeps its messages for a day."

    @operation("Wake", icon="play_arrow", bulk=True, when=_in(Bot.Mode.PAUSED, Bot.Mode.ASLEEP))
    def wake(self, request: HttpRequest, bot: Bot) -> str:
        modes.set_mode(actor_of(request), bot, Bot.Mode.AWAKE)
        return f"{bot} is awake."

    @operation("Unlock", icon="lock_open", when=_in(Bot.Mode.LOCKED))
    def unlock(self, request: HttpRequest, bot: Bot) -> str:
        modes.set_mode(actor_of(request), bot, Bot.Mode.AWAKE, unlocking=True)
        return f"{bot} is unlocked."

    @operation("Restart", icon="refresh", bulk=True, when=lambda bot: bot.problem)
    def restart(self, request: HttpRequest, bot: Bot) -> str:
        modes.restart(actor_of(request), bot)
        return f"{bot} is connecting to Telegram afresh."

    @operation(
        "Receive by webhook",
        icon="webhook",
        bulk=True,
        when=lambda bot: not bot.webhook and receiving.webhooks_possible(),
    )
    def use_webhook(self, request: HttpRequest, bot: Bot) -> str:
        receiving.set_webhook(actor_of(request), bot, wanted=True)
        return f"{bot} now receives by webhook."

    @operation("Receive by polling", icon="sync", bulk=True, when=lambda bot: bot.webhook)
    def use_polling(self, request: HttpRequest, bot: Bot) -> str:
        receiving.set_webhook(actor_of(request), bot, wanted=False)
        return f"{bot} now receives by polling."

    @operation("Set DM mode", icon="shield", form=forms.ModeForm)
    def dm_mode(self, request: HttpRequest, bot: Bot, dm_mode: str) -> str:
        allowlist.set_dm_mode(actor_of(request), bot.policy, dm_mode)
        return f"{bot.policy.get_dm_mode_display()}."

    @operation("Replace token", icon="key", form=forms.TokenForm)
    def replace_token(self, request: HttpRequest, bot: Bot, token: str) -> str:
        bots.replace_token(actor_of(request), bot, tokens.check(token))
        return f"{bot} now uses the new token."

    @operation(
        "Make manager",
        icon="touch_app",
        form=forms.ManagerForm,
        when=lambda bot: not hasattr(bot, "manager"),
        text="Members can then make one-tap bots through it. It can fetch all their tokens.",
    )
    def appoint(self, request: HttpRequest, bot: Bot, shared: bool) -> str:
        onetap.appoint(actor_of(request), bot, shared=shared)
        return f"{bot} is a manager. Make a link under One-tap bots."

    @operation(
        "Stop managing",
        icon="touch_app",
        when=lambda bot: hasattr(bot, "manager"),
        text="The bots made through it stay, but their tokens no longer follow changes.",
    )
    def dismiss(self, request: HttpRequest, bot: Bot) -> str:
        onetap.dismiss(actor_of(request), bot)
        return f"{bot} is no longer a manager."

    @operation("Allow a person", form=forms.AllowForm)
    def allow(self, request: HttpRequest, bot: Bot, telegram_id: int, role: str) -> str:
        entry = allowlist.allow(actor_of(request), bot.policy, telegram_id, role)
        return f"{entry.person} is now {entry.role} of {bot}."

    @operation("Make an invite link", form=forms.InviteForm)
    def invite(self, request: HttpRequest, bot: Bot, role: str) -> HttpResponse:
        url = invites.invite_link(actor_of(request), bot, role)
        text = f"The first to scan or open this within a day becomes {role} of {bot}."
        return link_page(request, url, title="Invite link", text=text, back=admin_url(bot))

    @operation(
        "Remove",
        icon="delete",
        danger=True,
        text="It stops at once, and its allowlist, groups and unsent messages go. "
        "Its workspaces, transcripts and usage stay, and so does the bot in Telegram.",
    )
    def remove(self, request: HttpRequest, bot: Bot) -> str:
        bots.remove_bot(actor_of(request), bot)
        return f"Removed {bot}."
