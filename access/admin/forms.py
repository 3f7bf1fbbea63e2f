"""Forms that stay within one tenant, and the page that shows one."""

from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import urlsplit

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import ValidationError
from django.db.models import Model
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from unfold import widgets

from access import roles
from access.admin.scope import (
    note_subject,
    of_tenant,
    record_refusal,
    scope_of,
    tenant_id_of,
    with_tenant,
)
from access.models import Tenant
from botyard.core.errors import Refused
from botyard.core.fields import EncryptedTextField

Outcome = str | HttpResponse
"""What a change answers with: a sentence that says what happened, or a page of its own."""

REFUSALS = (Refused, ValidationError)

_STYLES = {
    forms.TextInput: widgets.INPUT_CLASSES,
    forms.NumberInput: widgets.INPUT_CLASSES,
    forms.PasswordInput: widgets.INPUT_CLASSES,
    forms.Textarea: widgets.TEXTAREA_CLASSES,
    forms.CheckboxInput: widgets.SWITCH_CLASSES,
}


class SecretInput(widgets.UnfoldAdminPasswordWidget):
    def __init__(self) -> None:
        super().__init__({"autocomplete": "new-password"})


class SecretTextarea(widgets.UnfoldAdminTextareaWidget):
    def __init__(self) -> None:
        super().__init__({"rows": 3, "autocomplete": "off", "spellcheck": "false"})

    def format_value(self, value: object) -> None:
        return None


def style(form: forms.BaseForm) -> None:
    """Give Django's plain widgets Unfold's look."""
    for field in form.fields.values():
        if type(field.widget) is forms.Select:
            field.widget = widgets.UnfoldAdminSelectWidget(choices=field.widget.choices)
        elif classes := _STYLES.get(type(field.widget)):
            field.widget.attrs["class"] = " ".join(classes)


def explain(refusal: Refused | ValidationError) -> str:
    return " ".join(refusal.messages) if isinstance(refusal, ValidationError) else str(refusal)


def add_refusal(form: forms.BaseForm, refusal: Refused | ValidationError) -> None:
    if isinstance(refusal, ValidationError) and hasattr(refusal, "error_dict"):
        for name, errors in refusal.message_dict.items():
            form.add_error(name if name in form.fields else None, ValidationError(errors))
    else:
        form.add_error(None, explain(refusal))


class ScopedForm(forms.BaseForm):
    """Offers only rows of tenants where the user has `role`, and accepts them from only one."""

    request: HttpRequest

    def confine(self, role: str, subject: Model | None) -> None:
        scope = scope_of(self.request)
        for name, field in self.fields.items():
            if not isinstance(field, forms.ModelChoiceField) or field.queryset is None:
                continue
            rows = scope.limit(with_tenant(field.queryset), role)
            field.queryset = of_tenant(rows, tenant_id_of(subject)) if subject else rows
            if rows.model is Tenant:
                field.help_text = field.help_text or "Whose it is. This cannot be changed later."
                self.initial = {name: scope.current, **self.initial}
            elif not subject and len(scope.tenants) > 1:
                vars(field)["label_from_instance"] = lambda row: (
                    f"{scope.tenants.get(tenant_id_of(row) or 0)}/{row}"
                )

    def clean(self) -> dict[str, Any] | None:
        chosen = list(self._chosen_rows())
        if len(set(map(tenant_id_of, chosen))) > 1:
            raise ValidationError("These choices belong to different tenants; pick from one.")
        if chosen:
            note_subject(self.request, chosen[0])
        return super().clean()

    def _chosen_rows(self) -> Iterator[Model]:
        for name, value in self.cleaned_data.items():
            if isinstance(self.fields[name], forms.ModelMultipleChoiceField):
                yield from value
            elif isinstance(value, Model):
                yield value


class PlainForm(ScopedForm, forms.Form):
    """What an operation asks for. `subject` is the row that it acts on, if there is one."""

    def __init__(
        self, request: HttpRequest, subject: Any = None, role: str = roles.ADMIN, **kwargs: Any
    ) -> None:
        super().__init__(request.POST if request.method == "POST" else None, **kwargs)
        self.request, self.subject = request, subject
        self.prepare(request)
        style(self)
        self.confine(role, subject)

    def prepare(self, request: HttpRequest) -> None:
        """Adjust the fields to the request or the subject."""


class RowForm(ScopedForm, forms.ModelForm):  # type: ignore[type-arg]
    """A `TenantAdmin`'s form. Its encrypted fields are write-only: empty keeps what is stored."""

    role: str

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.confine(self.role, self.instance if self.instance.pk else None)
        self._stored = {}
        for name in secret_fields(type(self.instance)) & self.fields.keys():
            self.initial.pop(name, None)
            if stored := getattr(self.instance, name):
                self._stored[name] = stored
                self.fields[name].required = False
                self.fields[name].widget.attrs["placeholder"] = "Stored. Leave empty to keep it."

    def clean(self) -> dict[str, Any] | None:
        for name, stored in self._stored.items():
            self.cleaned_data[name] = self.cleaned_data.get(name) or stored
        if refusal := getattr(self.request, "botyard_refusal", None):
            add_refusal(self, refusal)
        return super().clean()


def secret_fields(model: type[Model]) -> set[str]:
    return {field.name for field in model._meta.fields if isinstance(field, EncryptedTextField)}


def render(request: HttpRequest, template: str, **context: Any) -> TemplateResponse:
    """A page inside the admin's frame."""
    return TemplateResponse(request, template, {**admin.site.each_context(request), **context})


def came_from(request: HttpRequest, otherwise: str) -> str:
    url = request.POST.get("next", request.headers.get("Referer", ""))
    if not (url_has_allowed_host_and_scheme(url, {request.get_host()}) and url.isprintable()):
        return otherwise
    path = urlsplit(url).path
    return url if path.startswith(reverse("admin:index")) and path != request.path else otherwise


def conclude(request: HttpRequest, outcome: Outcome, back: str) -> HttpResponse:
    if isinstance(outcome, HttpResponse):
        return outcome
    messages.success(request, outcome)
    return HttpResponseRedirect(back)


def form_page(
    request: HttpRequest,
    form: forms.BaseForm,
    perform: Callable[[], HttpResponse],
    template: str = "botyard/form.html",
    **context: Any,
) -> HttpResponse:
    """Show a form, and call `perform` once it is valid. No transaction is open around it.

    The template takes `title`, `submit`, `back`, and optionally `text`, `points`, `danger` and
    `busy`, which it says while it waits.
    """
    if form.is_valid():
        try:
            return perform()
        except REFUSALS as refusal:
            if request.user.is_authenticated:
                record_refusal(request, explain(refusal))
            add_refusal(form, refusal)
    return render(request, template, form=form, **context)
