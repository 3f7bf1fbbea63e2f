"""Pages that keep themselves up to date. The other half is static/botyard/live.js."""

from typing import Any

from django.http import HttpRequest
from django.template.response import TemplateResponse

from access.admin.forms import render


def is_refresh(request: HttpRequest) -> bool:
    return "X-Refresh" in request.headers


def render_live(request: HttpRequest, template: str, **context: Any) -> TemplateResponse:
    """The template extends botyard/live.html. A refresh leaves out the frame and its messages."""
    if is_refresh(request):
        return TemplateResponse(request, template, {**context, "frame": "botyard/frameless.html"})
    return render(request, template, frame="admin/base_site.html", **context)
