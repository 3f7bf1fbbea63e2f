"""The half of the base admin that keeps tenants apart."""

from collections.abc import Sequence
from typing import Any

from django.contrib import admin
from django.contrib.admin.utils import get_fields_from_path
from django.db.models import Model, QuerySet
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.http import urlencode
from unfold.admin import ModelAdmin

from access import roles
from access.admin.display import admin_url
from access.admin.panels import Panel
from access.admin.scope import note_subject, scope_of, tenant_id_of, with_tenant
from access.models import AuditEntry


class OutOfScope(Http404):
    """Another tenant's row. The user cannot tell it from one that does not exist."""


class ScopedFilter(admin.RelatedFieldListFilter):
    def field_choices(self, field: Any, request: HttpRequest, model_admin: Any) -> list[Any]:
        rows = scope_of(request).focus(field.related_model._default_manager.all())
        return [(row.pk, str(row)) for row in rows]


class ScopedAdmin(ModelAdmin):
    """Roles take the place of Django's model permissions."""

    tenant_path = "tenant"
    """The lookup to the tenant, such as "policy__tenant". Empty: the rows are the operator's."""
    view_role: str = roles.VIEWER
    add_role: str | None = roles.ADMIN
    change_role: str | None = roles.ADMIN
    """None means that nobody may, not even the operator."""
    panels: Sequence[Panel] = ()

    list_select_related: Sequence[str] = ()
    show_facets = admin.ShowFacets.NEVER

    def has_module_permission(self, request: HttpRequest) -> bool:
        return self.has_view_permission(request)

    def has_view_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return scope_of(request).allows(self.view_role, obj)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self.may_add_to(request, None)

    def may_add_to(self, request: HttpRequest, parent: Model | None) -> bool:
        return self.add_role is not None and scope_of(request).allows(self.add_role, parent)

    def has_change_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return self.change_role is not None and scope_of(request).allows(self.change_role, obj)

    def has_delete_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        """Django's delete page loads every dependent row. Removing is an operation instead."""
        return False

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        scope = scope_of(request)
        rows = scope.limit(with_tenant(super().get_queryset(request)), self.view_role)
        if self.list_select_related:
            rows = rows.select_related(*self.list_select_related)
        # A link from a panel names its row, whichever tenant the switcher is on.
        from_panel = any(panel.path in request.GET for panel in self.panels)
        is_list = request.path == admin_url(self.model)
        return scope.focus(rows) if is_list and not from_panel else rows

    def get_object(self, request: HttpRequest, object_id: str, from_field: Any = None) -> Any:
        if row := super().get_object(request, object_id):
            note_subject(request, row)
            return row
        is_id = object_id.isdecimal() and len(object_id) < 20
        rows = self.model._default_manager.filter(pk=object_id if is_id else None)
        hidden = rows.exists() and not scope_of(request).limit(rows, self.view_role).exists()
        raise OutOfScope if hidden else Http404

    def get_list_filter(self, request: HttpRequest) -> list[Any]:
        return [
            (entry, ScopedFilter)
            if isinstance(entry, str) and get_fields_from_path(self.model, entry)[-1].is_relation
            else entry
            for entry in super().get_list_filter(request)
        ]

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        """Django lets a URL filter on any column, which would spell out a hidden one."""
        if lookup in (panel.path for panel in self.panels):
            return True
        entries = [e[0] if isinstance(e, tuple | list) else e for e in self.list_filter]
        names = [getattr(entry, "parameter_name", entry) for entry in entries]
        offered = any(f"{lookup}__".startswith(f"{n}__") for n in [*names, self.date_hierarchy])
        return offered and bool(super().lookup_allowed(lookup, value, request))

    def get_list_display(self, request: HttpRequest) -> list[Any]:
        scope = scope_of(request)

        @admin.display(description="tenant")
        def tenant_name(row: Model) -> object:
            return scope.tenants.get(tenant_id_of(row) or 0)

        mixed = scope.current is None and self.tenant_path not in ("pk", "")
        return [*super().get_list_display(request), *([tenant_name] if mixed else [])]

    def history_view(
        self, request: HttpRequest, object_id: str, extra_context: Any = None
    ) -> HttpResponse:
        """The audit trail also has what was done from chat and the command line."""
        words = str(self.get_object(request, object_id)).replace('"', " ")
        return HttpResponseRedirect(f"{admin_url(AuditEntry)}?{urlencode({'q': words})}")

    def delete_view(
        self, request: HttpRequest, object_id: str, extra_context: Any = None
    ) -> HttpResponse:
        raise Http404

    def log_addition(self, *args: Any) -> None:
        """The audit trail is the only log."""

    log_change = log_addition
