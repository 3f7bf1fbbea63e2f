from django.contrib import admin

from access.admin.base import Removable, TenantAdmin
from access.admin.menu import Menu
from bots.models import Persona


@admin.register(Persona)
class PersonaAdmin(Removable, TenantAdmin):
    menu = Menu("Fleet", "theater_comedy", order=45)
    empty_text = (
        "A persona is a named prompt, model, effort and voice. /persona picks one in chat."
    )
    list_display = ["name", "model", "effort", "voice"]
    search_fields = ["name"]
    fieldsets = [(None, {"fields": ["tenant", "name", "prompt", "model", "effort", "voice"]})]
