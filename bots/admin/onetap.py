from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from access.admin.base import TenantAdmin
from access.admin.display import admin_url, label, link, link_page
from access.admin.forms import PlainForm
from access.admin.menu import Menu
from access.admin.scope import actor_of
from access.models import Tenant
from bots.actions import onetap
from bots.models import Bot, Order


class OrderForm(PlainForm):
    tenant = forms.ModelChoiceField(Tenant.objects.all())
    name = Bot._meta.get_field("name").formfield(validators=Bot._meta.get_field("name").validators)


@admin.register(Order)
class OrderAdmin(TenantAdmin):
    menu = Menu("Fleet", "touch_app", order=60)
    empty_text = (
        "Make a bot from a Telegram link, with no token to copy. It takes a manager: turn on Bot "
        "Management Mode for one bot in @BotFather, then press Make manager on its page here."
    )
    change_role = None
    add_form = OrderForm
    add_title = "Make a link"
    add_text = "Whoever opens the link makes the bot in Telegram, and becomes its owner here."
    list_display = fields = ["name", "state", "ordered_by", "through"]
    list_display_links = None
    list_select_related = ["bot", "manager__bot"]
    ordering = ["-pk"]

    def state(self, order: Order) -> str:
        if order.problem:
            return order.problem
        if order.bot:
            return link(order.bot, f"@{order.username}")
        if order.telegram_id:
            return label("fetching its token", "info")
        if order.expires_at <= timezone.now():
            return label("expired")
        return label("link opened" if order.creator else "link not yet opened", "info")

    def through(self, order: Order) -> str:
        return str(order.manager)

    def add(self, request: HttpRequest, **cleaned: Any) -> HttpResponse:
        url = onetap.order(actor_of(request), cleaned["tenant"], cleaned["name"])
        text = "Scan or open this within an hour, and follow the manager bot's answer."
        return link_page(request, url, title="One-tap link", text=text, back=admin_url(Order))
