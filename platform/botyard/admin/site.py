import pkgutil
from collections.abc import Callable, Iterator
from functools import wraps
from importlib import import_module
from typing import Any, NoReturn

from django.conf import settings
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.urls import URLPattern, path, reverse
from django.utils.text import capfirst
from django.views.decorators.cache import never_cache
from unfold.sites import UnfoldAdminSite

from access import roles
from access.admin.display import admin_url
from access.admin.menu import SECTIONS, Menu, pages
from access.admin.scope import record_refusal, scope_of
from access.admin.scoped import OutOfScope

View = Callable[..., HttpResponseBase]


def discover() -> None:
    """Import every module of our own admin packages. Other apps' admins know no tenants."""
    for app in ("access", "sessions", "bots", "botyard"):
        package = import_module(f"{app}.admin")
        for module in pkgutil.iter_modules(package.__path__):
            import_module(f"{package.__name__}.{module.name}")


class Site(UnfoldAdminSite):
    def has_permission(self, request: HttpRequest) -> bool:
        return scope_of(request).allows(roles.VIEWER)

    def admin_view(self, view: View, cacheable: bool = False, role: str = roles.VIEWER) -> Any:
        @wraps(view)
        def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
            try:
                if not scope_of(request).allows(role):
                    raise PermissionDenied
                return view(request, *args, **kwargs)
            except (PermissionDenied, OutOfScope):
                record_refusal(request)
                raise

        return super().admin_view(guarded, cacheable)

    def extra_urls(self) -> list[URLPattern]:
        return [
            path(
                page.route,
                self.admin_view(page.view, role=page.role)
                if page.role
                else never_cache(page.view),
                name=page.name,
            )
            for page in pages
        ]

    def app_index(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        return redirect("admin:index")

    def search(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        """Unfold's site-wide search caches its results, which would outlive a membership."""
        raise Http404

    def autocomplete_view(self, request: HttpRequest) -> NoReturn:
        """No form uses it, and it would search sessions' titles unaudited."""
        raise Http404

    def extra_context(self, context: dict[str, Any], request: HttpRequest) -> dict[str, Any]:
        scope = scope_of(request)
        context |= {"site_url": None, "banner": settings.BANNER}
        if scope.tenants:
            context["site_subheader"] = scope.current or "All tenants"
        if len(scope.tenants) > 1:
            context["site_dropdown"] = list(scope.tenants.values())
        return context

    def get_sidebar_list(self, request: HttpRequest) -> list[dict[str, Any]]:
        sections: dict[str, list[dict[str, Any]]] = {section: [] for section in SECTIONS}
        for menu, title, url in sorted(self._menus(request), key=lambda each: each[0].order):
            is_home = url == reverse("admin:index")
            sections[menu.section].append(
                {
                    "title": menu.title or capfirst(title),
                    "icon": menu.icon,
                    "link": url,
                    "active": request.path == url if is_home else request.path.startswith(url),
                    "badge": menu.badge and menu.badge(request),
                    "has_permission": True,
                }
            )
        return [{"title": title, "items": items} for title, items in sections.items() if items]

    def _menus(self, request: HttpRequest) -> Iterator[tuple[Menu, str, str]]:
        for model, model_admin in self._registry.items():
            if model_admin.menu and model_admin.has_view_permission(request):
                yield model_admin.menu, model._meta.verbose_name_plural, admin_url(model)
        for page in pages:
            if page.menu and scope_of(request).allows(page.role or roles.VIEWER):
                yield page.menu, page.name, reverse(f"admin:{page.name}")
