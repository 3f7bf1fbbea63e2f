"""Small pieces of markup that several pages show."""

from datetime import datetime
from typing import Any

import segno
from django.db.models import Model
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html
from django.utils.timesince import timesince, timeuntil

from access.admin.forms import render


def admin_url(target: Model | type[Model], view: str = "") -> str:
    """The page of a row, the list of a model, or the named view of either."""
    prefix = f"admin:{target._meta.app_label}_{target._meta.model_name}"
    if isinstance(target, Model):
        return reverse(f"{prefix}_{view or 'change'}", args=[target.pk])
    return reverse(f"{prefix}_{view or 'changelist'}")


def link(row: Model, text: object = "") -> str:
    return format_html('<a href="{}" class="text-link">{}</a>', admin_url(row), text or row)


def label(text: str, variant: str = "") -> str:
    """A coloured tag. The variants are success, info, warning and danger."""
    return render_to_string("unfold/helpers/label.html", {"text": text, "variant": variant})


def ago(moment: datetime | None) -> str:
    if moment is None:
        return "never"
    if (timezone.now() - moment).total_seconds() < 60:
        return "just now"
    return f"{timesince(moment, depth=1)} ago"


def expires_in(row: Any) -> str:
    """A column."""
    return timeuntil(row.expires_at, depth=1)


def qr_code(text: str) -> str:
    """The `src` of an image."""
    return segno.make_qr(text).svg_data_uri(scale=6, light="#fff")


def link_page(request: HttpRequest, url: str, *, title: str, text: str, back: str) -> HttpResponse:
    """Show a secret link, once: it is kept neither in the session nor in a message."""
    return render(
        request, "botyard/link.html", url=url, qr=qr_code(url), title=title, text=text, back=back
    )
