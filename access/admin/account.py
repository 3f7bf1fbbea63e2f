"""The pages where a user looks after their own account."""

import time
from base64 import b32encode
from typing import Any

from django import forms
from django.contrib import auth
from django.contrib.auth import forms as auth_forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.crypto import get_random_string, salted_hmac
from django.views.decorators.http import require_POST

from access.actions import signin
from access.admin.display import qr_code
from access.admin.forms import PlainForm, came_from, conclude, form_page, style
from access.admin.menu import page
from access.admin.scope import CHOSEN_TENANT, actor_of, scope_of, user_of
from access.admin.signin import LINK_USED_AT, WRONG_CODE, code_field
from access.models import Authenticator
from botyard.core.errors import Refused

KEY_SEED = "totp_seed"
PASSWORD_HELP = "At least 10 characters, and not a common password."


class CodeForm(PlainForm):
    code = code_field("The six digits that your authenticator app shows now.")


def password_form(request: HttpRequest) -> forms.BaseForm:
    """A link that was used a moment ago stands in for a forgotten password."""
    user = user_of(request)
    by_link = time.time() - request.session.get(LINK_USED_AT, 0) < signin.LINK_LIFE.total_seconds()
    asks_old = user.has_usable_password() and not by_link
    form_class = auth_forms.PasswordChangeForm if asks_old else auth_forms.SetPasswordForm
    form = form_class(user, request.POST if request.method == "POST" else None)
    form.fields["new_password1"].help_text = PASSWORD_HELP
    style(form)
    return form


@page("password_change/", "password_change")
def password(request: HttpRequest) -> HttpResponse:
    user, form = user_of(request), password_form(request)
    back = came_from(request, reverse("admin:index"))

    def perform() -> HttpResponse:
        signin.set_password(user, form.cleaned_data["new_password1"])
        auth.update_session_auth_hash(request, user)
        request.session.pop(LINK_USED_AT, None)
        return conclude(request, f"The password is set. Your username is {user}.", back)

    text = f"You sign in as {user}. Setting a password signs you out everywhere else."
    return form_page(
        request, form, perform, title="Password", submit="Set password", text=text, back=back
    )


def _offered_key(request: HttpRequest) -> str:
    """The same through reloads, yet not to be had from the session's row in the database."""
    seed = request.session.setdefault(KEY_SEED, get_random_string(32))
    return salted_hmac(KEY_SEED, seed, algorithm="sha256").hexdigest()[:40]


@page("two-step/", "two_step")
def two_step(request: HttpRequest) -> HttpResponse:
    user, form, back = user_of(request), CodeForm(request), reverse("admin:index")

    def turn_off() -> HttpResponse:
        if not signin.check_code(user, form.cleaned_data["code"]):
            raise Refused(WRONG_CODE)
        signin.reset_totp(actor_of(request), user)
        return conclude(request, "Two-step sign-in is off.", back)

    def turn_on() -> HttpResponse:
        signin.enrol_totp(user, _offered_key(request), form.cleaned_data["code"])
        del request.session[KEY_SEED]
        return conclude(request, "Two-step sign-in is on.", back)

    context: dict[str, Any] = {"title": "Two-step sign-in", "back": back}
    if signin.has_totp(user):
        text = "It is on: signing in with your password also asks for a code."
        return form_page(request, form, turn_off, submit="Turn off", text=text, **context)
    device = Authenticator(user=user, secret=_offered_key(request))
    context |= {"qr": qr_code(device.config_url), "secret": b32encode(device.bin_key).decode()}
    text = "Scan this with an authenticator app, or type the key into it. Then enter its code."
    return form_page(request, form, turn_on, submit="Turn on", text=text, **context)


@page("switch-tenant/", "switch_tenant")
@require_POST
def switch_tenant(request: HttpRequest) -> HttpResponse:
    offered = {str(pk): pk for pk in scope_of(request).tenants}
    request.session[CHOSEN_TENANT] = offered.get(request.POST.get("tenant", ""))
    return redirect(came_from(request, reverse("admin:index")).partition("?")[0])
