from django.contrib import admin

from access.admin.base import Removable, TenantAdmin
from access.admin.forms import RowForm
from access.admin.panels import Panel
from access.audit import Actor
from bots.models import SpeechEndpoint
from botyard.core.errors import Refused


@admin.register(SpeechEndpoint)
class SpeechEndpointAdmin(Removable, TenantAdmin):
    empty_text = "Voice notes are transcribed on this server. An endpoint sends them to an API."
    list_display = ["url", "model"]
    fieldsets = [(None, {"fields": ["tenant", "url", "key", "model"]})]
    panels = [Panel("access.Tenant", "tenant", ["url", "model"], title="Transcription")]

    def save(self, actor: Actor, row: SpeechEndpoint, form: RowForm) -> None:
        if not row.pk or "url" in form.changed_data:
            if row.pk and "key" not in form.changed_data:
                raise Refused("Give the key again: a stored key is never sent to a new address.")
            row.private = actor.operator
        super().save(actor, row, form)
