"""Every URL of the admin against every kind of visitor. A new page joins by existing."""

import pytest
from django.apps import apps
from django.contrib import admin
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import URLResolver, reverse

from access.admin.base import TenantAdmin
from access.admin.display import admin_url
from access.models import AuditEntry, Tenant
from sessions.models import Approval, Session, Turn
from tests.admin.cast import HOSTILE, SECRET, sample_rows

PUBLIC = {"login", "sign_in", "join"}
# What goes in the URL of a page that belongs to no model.
ARGUMENTS = {"app_list": lambda rows: ["access"], "view_on_site": lambda rows: [1, 1]}


def admins():
    return admin.site._registry.items()


def patterns(entries):
    for entry in entries:
        if isinstance(entry, URLResolver):
            yield from patterns(entry.url_patterns)
        elif entry.name:
            yield entry


def table(rows):
    """Each named URL, filled in with these rows, and whether it names one of them."""
    urls = {}
    for model, model_admin in admins():
        assert model in rows, f"Add a {model.__name__} to sample_rows() in tests/admin/cast.py."
        for pattern in patterns(model_admin.urls):
            urls[pattern.name] = [rows[model].pk] * pattern.pattern.regex.groups
    for pattern in patterns(admin.site.get_urls()):
        if pattern.name not in urls:
            needs = pattern.pattern.regex.groups
            assert not needs or pattern.name in ARGUMENTS, f"Add {pattern.name} to ARGUMENTS."
            urls[pattern.name] = ARGUMENTS[pattern.name](rows) if needs else []
    return [
        (reverse(f"admin:{name}", args=args), bool(args) and name != "app_list")
        for name, args in urls.items()
        if name not in {*PUBLIC, "logout"}
    ]


def state():
    models = [m for m in apps.get_models() if m._meta.app_label != "sessions"]
    return {m: list(m._base_manager.values()) for m in models if m is not AuditEntry}


def bulk_posts(client, rows):
    for model, model_admin in admins():
        declared = [getattr(action, "__name__", action) for action in model_admin.actions or ()]
        for name in [*model_admin.operations, *declared, "delete_selected"]:
            data = {"action": name, "_selected_action": rows[model].pk, "post": "yes"}
            yield client.post(admin_url(model), data)


def test_every_admin_is_scoped_and_sound():
    assert all(isinstance(model_admin, TenantAdmin) for _, model_admin in admins())
    assert admin.site.check(None) == []
    for _, each in admins():
        assert not (each.actions_row or each.actions_detail or each.actions_list or each.inlines)
        assert each.empty_text, each


def test_it_sends_anonymous_visitors_to_sign_in(cast, client):
    for url, _ in table(cast.acme):
        for response in (client.get(url), client.post(url)):
            assert response.url.startswith("/admin/login/"), url


def test_it_hides_a_tenant_from_outsiders(cast, as_user):
    client = as_user(cast.outsider)
    before = state()
    for url, names_a_row in table(cast.acme):
        for response in (client.get(url), client.post(url)):
            assert b"acme" not in response.getvalue(), url
            assert response.status_code == 404 or not names_a_row, url
    for response in bulk_posts(client, cast.acme):
        assert b"acme" not in response.content
    assert state() == before


def test_it_hides_a_tenant_from_searches_filters_and_autocomplete(cast, as_user):
    client, acme = as_user(cast.outsider), cast.acme
    for model, model_admin in admins():
        queries = [{"q": "acm"}, {"tenant__id__exact": acme[Tenant].pk}]
        queries += [{p.path: acme[apps.get_model(p.on)].pk} for p in model_admin.panels]
        for query in queries:
            assert b"acme" not in client.get(admin_url(model), query).content, (model, query)
        for field in model._meta.get_fields():
            if field.concrete and field.is_relation:
                names = {"app_label": model._meta.app_label, "model_name": model._meta.model_name}
                found = client.get("/admin/autocomplete/", {**names, "field_name": field.name})
                assert b"acme" not in found.content, field


@pytest.mark.parametrize("who", ["viewer", "consultant"])
def test_it_lets_a_viewer_change_nothing(cast, as_user, who):
    client = as_user(getattr(cast, who))
    before = state()
    for url, names_a_row in table(cast.acme):
        if names_a_row:
            page = client.get(url).content.decode()
            assert SECRET not in page and "formaction" not in page, url
        if not url.endswith("/history/"):
            status = client.post(url).status_code
            assert status in (403, 404) or not names_a_row, url
    list(bulk_posts(client, cast.acme))
    assert state() == before
    assert AuditEntry.objects.filter(action="admin.refused", actor=who).exists()


def test_it_shows_every_page_without_a_secret_markup_or_a_change(cast, as_user):
    client = as_user(cast.operator)
    before = state()
    for url, _ in table(cast.acme):
        response = client.get(url)
        page = response.getvalue().decode(errors="replace")
        assert SECRET not in page and HOSTILE not in page, url
        assert response.status_code == 200 or not url.endswith("/change/"), url
        assert "default-src 'self'" in response["Content-Security-Policy"]
        context = response.context or {}
        form = context["adminform"].form if "adminform" in context else context.get("form")
        bare = [name for name, field in getattr(form, "fields", {}).items() if not field.help_text]
        assert not bare or not url.endswith(("/add/", "/change/")), url
    assert state() == before


def test_it_refuses_every_post_without_a_csrf_token(cast, as_user):
    client = Client(enforce_csrf_checks=True)
    client.cookies = as_user(cast.operator).cookies
    for url in [url for url, _ in table(cast.acme)] + ["/admin/login/", "/admin/join/"]:
        assert client.post(url).status_code == 403, url


def test_it_makes_no_more_queries_for_more_rows(cast, as_user):
    client = as_user(cast.operator)
    urls = [admin_url(each) for model, _ in admins() for each in (model, cast.acme[model])]
    urls.append("/admin/")
    for url in urls:
        client.get(url)  # A first visit also fills caches, and audits a reading.

    def queries(url):
        with CaptureQueriesContext(connection) as captured:
            client.get(url)
        return len(captured)

    few = {url: queries(url) for url in urls}
    for _ in range(2):
        rows = sample_rows(cast.acme[Tenant])
        for row in rows.values():
            # Hang them on the first bot, so that its page grows too.
            if hasattr(row, "policy_id") and not hasattr(row, "token"):
                row.policy = cast.acme[type(row)].policy
                row.save()
        rows[Turn].session = rows[Approval].session = cast.acme[Session]
        rows[Turn].save()
        rows[Approval].save()
    assert {url: queries(url) for url in urls} == few
