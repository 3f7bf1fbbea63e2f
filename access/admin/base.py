"""The base of every model's admin."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.helpers import ACTION_CHECKBOX_NAME
from django.contrib.admin.utils import flatten_fieldsets
from django.contrib.admin.widgets import RelatedFieldWidgetWrapper
from django.core.exceptions import BadRequest, PermissionDenied
from django.db import transaction
from django.db.models import ManyToManyField, Model, QuerySet, TextField, URLField
from django.http import HttpRequest, HttpResponse, HttpResponseNotAllowed, HttpResponseRedirect
from django.template.loader import render_to_string
from django.urls import URLPattern, path
from unfold.widgets import UnfoldAdminCheckboxSelectMultipleWidget, UnfoldAdminTextareaWidget

from access import audit
from access.admin import forms
from access.admin.display import admin_url
from access.admin.forms import REFUSALS, Outcome, PlainForm, RowForm
from access.admin.menu import Menu
from access.admin.operations import Operation, operation, operations_of
from access.admin.panels import panels_of, panels_on
from access.admin.scope import actor_of, note_subject, record_refusal, scope_of, tenant_id_of
from access.admin.scoped import ScopedAdmin
from access.audit import Actor
from botyard.core.fields import EncryptedTextField
from botyard.core.text import count


class TenantAdmin(ScopedAdmin):
    """A model's pages, scoped to the user's tenants. See "An admin page" in docs/extending.md."""

    menu: Menu | None = None
    empty_text = ""
    operator_fields: Sequence[str] = ()
    """Read-only for everyone else."""
    fixed_fields: Sequence[str] = ()
    """Read-only once the row exists, as the way to its tenant always is."""
    add_form: type[PlainForm] | None = None
    """Asked in place of the model's own form, and handed to `add`."""
    add_title = ""
    add_text = ""

    form = RowForm
    formfield_overrides = {
        EncryptedTextField: {"widget": forms.SecretInput},
        ManyToManyField: {"widget": UnfoldAdminCheckboxSelectMultipleWidget},
        TextField: {"widget": UnfoldAdminTextareaWidget({"rows": 4})},
        URLField: {"assume_scheme": "https"},
    }
    change_form_template = "botyard/change_form.html"
    list_per_page = 50

    def save(self, actor: Actor, row: Any, form: RowForm) -> None:
        """Override it to call the model's action. A refusal comes back as an error on the form."""
        action = f"{self.opts.model_name}.{'changed' if row.pk else 'added'}"
        row.save()
        audit.record(actor, tenant_id_of(row), action, row, ", ".join(form.changed_data))

    def verify(self, actor: Actor, row: Any, form: RowForm) -> None:
        """Checks that need the network. They run before the transaction around `save` opens."""

    def add(self, request: HttpRequest, **cleaned: Any) -> Outcome:
        raise NotImplementedError

    @property
    def add_label(self) -> str:
        return self.add_title or f"Add {self.opts.verbose_name}"

    def load_columns(self, rows: Sequence[Any]) -> None:
        """Fetch what a list's or a panel's columns need, for only the rows that are shown."""

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        listing = super().get_changelist_instance(request)
        self.load_columns(list(listing.result_list))
        return listing

    def peers(self) -> list["TenantAdmin"]:
        return list(self.admin_site._registry.values())

    # The form

    def get_fieldsets(self, request: HttpRequest, obj: Model | None = None) -> list[Any]:
        """A field that no fieldset names goes under "More", so a new one is never unreachable."""
        fieldsets = list(super().get_fieldsets(request, obj))
        if self.fieldsets and self.change_role:
            placed = {*flatten_fieldsets(fieldsets), *(self.exclude or ()), "id"}
            fields = [*self.opts.fields, *self.opts.many_to_many]
            rest = [field.name for field in fields if field.editable and field.name not in placed]
            fieldsets.append(("More", {"fields": rest}))
        read_only = set(self.get_readonly_fields(request, obj))
        secrets = forms.secret_fields(self.model)
        if obj is None:
            hidden = read_only
        else:
            hidden = secrets & read_only if self.has_change_permission(request, obj) else secrets
            hidden |= {n for n in self.operator_fields if n in read_only and _unset(obj, n)}
        return [
            (title, {**options, "fields": shown})
            for title, options in fieldsets
            if (shown := [name for name in options["fields"] if name not in hidden])
        ]

    def get_readonly_fields(self, request: HttpRequest, obj: Model | None = None) -> list[str]:
        names = list(super().get_readonly_fields(request, obj))
        if not scope_of(request).operator:
            names += self.operator_fields
        if obj:
            names += self.fixed_fields
            if self.tenant_path not in ("pk", ""):
                names.append(self.tenant_path.partition("__")[0])
        return list(dict.fromkeys(names))

    def get_form(self, request: HttpRequest, obj: Model | None = None, **kwargs: Any) -> Any:
        form = super().get_form(request, obj, **kwargs)  # A new class for each call.
        form.request = request
        form.role = (self.change_role if obj else self.add_role) or self.view_role
        return form

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        field = super().formfield_for_dbfield(db_field, request, **kwargs)
        if field and isinstance(field.widget, RelatedFieldWidgetWrapper):
            field.widget = field.widget.widget  # Its pop-ups would bypass `add_form`.
        return field

    def changeform_view(
        self, request: HttpRequest, object_id: str | None = None, *args: Any, **kwargs: Any
    ) -> HttpResponse:
        if "_saveasnew" in request.POST:
            raise PermissionDenied
        view = partial(super().changeform_view, request, object_id, *args, **kwargs)
        try:
            if request.method == "POST" and type(self).verify is not TenantAdmin.verify:
                self._verify(request, self.get_object(request, object_id) if object_id else None)
            response: HttpResponse = view()
        except REFUSALS as refusal:
            # The transaction is undone. This time the form fails, and shows why.
            record_refusal(request, forms.explain(refusal))
            vars(request)["botyard_refusal"] = refusal
            response = view()
        return response

    def _verify(self, request: HttpRequest, row: Model | None) -> None:
        if self.has_change_permission(request, row) if row else self.has_add_permission(request):
            form = self.get_form(request, row, change=bool(row))(request.POST, instance=row)
            if form.is_valid():
                self.verify(actor_of(request), form.instance, form)

    def save_model(self, request: HttpRequest, obj: Model, form: RowForm, change: bool) -> None:
        self.save(actor_of(request), obj, form)

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], **kwargs: Any
    ) -> Any:
        context["show_save_and_add_another"] = False
        if context["original"]:
            row = context["original"]
            in_panels = {panel.add for panel, _ in panels_of(self)}
            names = [name for name in self.operations if name not in in_panels]
            context["buttons"] = self.buttons(request, row, names)
            context["panels"] = panels_on(request, self, row)
        return super().render_change_form(request, context, **kwargs)

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        if self.add_form is None or self.add_role is None:
            return super().add_view(request, *args, **kwargs)
        if not self.has_add_permission(request):
            raise PermissionDenied
        form = self.add_form(request, role=self.add_role, initial=request.GET.dict())
        back = forms.came_from(request, admin_url(self.model))

        return forms.form_page(
            request,
            form,
            lambda: forms.conclude(request, self.add(request, **form.cleaned_data), back),
            title=self.add_label,
            submit=self.add_label,
            text=self.add_text,
            back=back,
        )

    # Operations

    @property
    def operations(self) -> dict[str, Operation]:
        return operations_of(type(self))

    def get_urls(self) -> list[URLPattern]:
        own = [
            path(
                f"<int:pk>/{name}/",
                self.admin_site.admin_view(partial(self._operate, name)),
                name=f"{self.opts.app_label}_{self.opts.model_name}_{name}",
            )
            for name in self.operations
        ]
        return [*own, *super().get_urls()]

    def _operate(self, name: str, request: HttpRequest, pk: int) -> HttpResponse:
        operation, row = self.operations[name], self.get_object(request, str(pk))
        if not scope_of(request).allows(operation.role, row):
            raise PermissionDenied
        own_page = admin_url(row)
        back = forms.came_from(request, own_page)

        def perform(**cleaned: Any) -> HttpResponse:
            outcome = getattr(self, name)(request, row, **cleaned)
            gone = own_page in back and not self.get_queryset(request).filter(pk=pk).exists()
            return forms.conclude(request, outcome, admin_url(self.model) if gone else back)

        if operation.asks:
            form = (operation.form or PlainForm)(request, row, operation.role)
            return forms.form_page(
                request,
                form,
                lambda: perform(**form.cleaned_data),
                title=f"{operation.label}: {row}",
                submit=operation.label,
                text=operation.text.format(row),
                points=operation.points(row),
                danger=operation.danger,
                back=back,
            )
        if request.method != "POST":
            return HttpResponseNotAllowed(["POST"])
        try:
            return perform()
        except REFUSALS as refusal:
            _report(request, forms.explain(refusal))
            return HttpResponseRedirect(back)

    def get_actions(self, request: HttpRequest) -> dict[str, Any]:
        bulk = {
            name: (partial(_operate_on_each, name), name, operation.label)
            for name, operation in self.operations.items()
            if operation.bulk and scope_of(request).allows(operation.role)
        }
        return {**super().get_actions(request), **bulk}

    def response_action(self, request: HttpRequest, queryset: QuerySet[Any]) -> Any:
        if not all(map(str.isdecimal, request.POST.getlist(ACTION_CHECKBOX_NAME))):
            raise BadRequest
        return super().response_action(request, queryset)

    def get_list_display(self, request: HttpRequest) -> list[Any]:
        @admin.display(description="")
        def buttons(row: Model) -> str:
            return self.row_buttons(request, row)

        in_rows = any(operation.in_rows for operation in self.operations.values())
        return [*super().get_list_display(request), *([buttons] if in_rows else [])]

    def row_buttons(self, request: HttpRequest, row: Model) -> str:
        names = [name for name, operation in self.operations.items() if operation.in_rows]
        return self.buttons(request, row, names, small=True)

    def buttons(
        self, request: HttpRequest, row: Model, names: Iterable[str], *, small: bool = False
    ) -> str:
        context = {"buttons": list(self._offered(request, row, names)), "small": small}
        return render_to_string("botyard/buttons.html", context)

    def add_button(self, query: str) -> str:
        button = Operation(self.add_label, form=PlainForm)
        url = f"{admin_url(self.model, 'add')}?{query}"
        return render_to_string("botyard/buttons.html", {"buttons": [(button, url)]})

    def _offered(
        self, request: HttpRequest, row: Model, names: Iterable[str]
    ) -> Iterator[tuple[Operation, str]]:
        for name in names:
            operation = getattr(self, name).operation
            if scope_of(request).allows(operation.role, row) and operation.when(row):
                yield operation, admin_url(row, name)


class Removable:
    """For a model whose rows nothing depends on, and so have no action of their own."""

    @operation("Remove", icon="delete", danger=True, text="This cannot be undone.")
    def remove(self, request: HttpRequest, row: Model) -> str:
        name = str(row)
        with transaction.atomic():
            action = f"{row._meta.model_name}.removed"
            audit.record(actor_of(request), tenant_id_of(row), action, row)
            row.delete()
        return f"Removed {name}."


def _unset(row: Model, name: str) -> bool:
    value = getattr(row, name)
    return value is None or value is False or value == ""


def _operate_on_each(
    name: str, model_admin: TenantAdmin, request: HttpRequest, rows: QuerySet[Any]
) -> None:
    operation, done = model_admin.operations[name], 0
    for row in rows:
        note_subject(request, row)
        if not scope_of(request).allows(operation.role, row):
            _report(request, f"{row}: your role in its tenant does not allow that.")
        elif operation.when(row):
            try:
                getattr(model_admin, name)(request, row)
                done += 1
            except REFUSALS as refusal:
                _report(request, f"{row}: {forms.explain(refusal)}")
    what = count(done, str(model_admin.opts.verbose_name))
    messages.info(request, f"{operation.label}: done for {what}.")


def _report(request: HttpRequest, reason: str) -> None:
    record_refusal(request, reason)
    messages.error(request, reason)
