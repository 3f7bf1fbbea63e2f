from django.contrib import admin

from access.admin.base import TenantAdmin
from access.admin.display import link
from access.admin.forms import RowForm
from access.admin.panels import Panel
from access.audit import Actor
from bots.actions import chats
from bots.models import Chat


@admin.register(Chat)
class ChatAdmin(TenantAdmin):
    tenant_path = "bot__tenant"
    empty_text = (
        "Each chat or topic appears after its first message, and can have its own workspace."
    )
    add_role = None
    list_display = ["chat", "bot", "kind", "works_in"]
    list_select_related = ["workspace"]
    search_fields = ["title", "bot__name"]
    ordering = ["chat_id", "thread_id"]
    fieldsets = [(None, {"fields": ["bot", "title", "chat_id", "thread_id", "workspace"]})]
    fixed_fields = ["title", "chat_id", "thread_id"]
    exclude = ["session"]
    panels = [Panel("bots.Bot", "bot", ["chat", "kind", "works_in"], "Chats and topics", order=45)]

    @admin.display(ordering="title")
    def chat(self, chat: Chat) -> str:
        return str(chat)

    def kind(self, chat: Chat) -> str:
        if chat.thread_id:
            return f"Topic {chat.thread_id}"
        return "Private" if chat.chat_id > 0 else "Group"

    @admin.display(description="workspace")
    def works_in(self, chat: Chat) -> str:
        return link(chat.workspace) if chat.workspace else "The bot's"

    def save(self, actor: Actor, row: Chat, form: RowForm) -> None:
        chats.change_chat(actor, row, form.changed_data)
