from django import forms
from django.contrib import admin
from django.http import HttpRequest

from access import audit
from access.admin.base import Removable, TenantAdmin
from access.admin.forms import PlainForm, RowForm
from access.admin.menu import Menu
from access.admin.operations import operation
from access.admin.scope import actor_of
from access.audit import Actor
from bots.email import actions, letters, transport
from bots.models import Mailer


class TrialForm(PlainForm):
    to = forms.CharField(help_text="One address, such as your own.")


@admin.register(Mailer)
class MailerAdmin(Removable, TenantAdmin):
    menu = Menu("Automation", "mail", order=70, title="Email")
    empty_text = "With an SMTP or Resend account, agents can send email that an owner approves."
    list_display = ["sender", "provider", "host"]
    fieldsets = [
        (None, {"fields": ["tenant", "provider", "sender", "secret"]}),
        ("For SMTP", {"fields": ["host", "port", "security", "username"]}),
    ]

    def save(self, actor: Actor, row: Mailer, form: RowForm) -> None:
        actions.save_mailer(actor, row, form.changed_data)

    @operation("Send a test", icon="send", form=TrialForm, in_rows=True)
    def send_test(self, request: HttpRequest, mailer: Mailer, to: str) -> str:
        letter = letters.Letter(letters.addresses(to), "A test from Botyard", "Email works.")
        audit.record(actor_of(request), mailer.tenant_id, "email.sending", mailer, to)
        transport.send(mailer, letter)
        return f"Sent a test to {to}."
