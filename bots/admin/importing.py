from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse

from access import roles
from access.admin.display import admin_url
from access.admin.forms import PlainForm, form_page, render
from access.admin.menu import Menu, page
from access.admin.scope import actor_of
from access.models import Tenant
from bots.importing import run, uploads
from bots.models import Bot

VARIANTS = {run.IMPORTED: "success", run.READY: "info", run.FAILED: "danger"}
TEXT = (
    "Bring in bots from Claude Code's Telegram plugin, Telegram Switch, ccc-node or either "
    "claudegram, with their allowlists, groups and settings. Each gets a new, empty workspace. "
    "Bots that are already here are left alone."
)
BUSY = "Uploading and reading the files. Hundreds of bots take some seconds…"


class FilesInput(forms.FileInput):
    allow_multiple_selected = True


class FilesField(forms.FileField):
    def clean(self, data: Any, initial: Any = None) -> list[Any]:
        return [forms.FileField.clean(self, each) for each in data or [None]]


class ImportForm(PlainForm):
    tenant = forms.ModelChoiceField(Tenant.objects.all(), help_text="Whose bots they become.")
    upload = FilesField(
        label="Files",
        widget=FilesInput({"class": "yard-button"}),
        allow_empty_file=True,
        help_text="A zip or tar.gz of the bridges' folders, or one bridge's files, such as .env "
        f"and access.json. Up to {uploads.MAX_UPLOAD // 10**6} MB.",
    )
    preview = forms.BooleanField(
        label="Preview only",
        required=False,
        initial=True,
        help_text="Show what would be imported, and change nothing.",
    )


@page("import/", "import", role=roles.ADMIN, menu=Menu("Fleet", "upload", order=90))
def import_bots(request: HttpRequest) -> HttpResponse:
    form = ImportForm(request, files=request.FILES or None)
    back = admin_url(Bot)

    def perform() -> HttpResponse:
        tenant, files, preview = (
            form.cleaned_data[name] for name in ("tenant", "upload", "preview")
        )
        source = uploads.source_of((file.name, file) for file in files)
        outcomes = list(run.Import(actor_of(request), tenant.name, source, preview).outcomes())
        then = "Nothing has changed. To import, upload again with the preview off."
        return render(
            request,
            "botyard/imported.html",
            title="Preview of the import" if preview else "Import",
            summary=f"{run.tally(outcomes)} {then if preview else run.STOP_THE_OLD}",
            outcomes=[(each, VARIANTS.get(each.status, "")) for each in outcomes],
            back=back,
        )

    return form_page(
        request,
        form,
        perform,
        title="Import bots",
        submit="Upload",
        back=back,
        text=TEXT,
        busy=BUSY,
    )
