"""Signing in, by password or by link."""

import time
from typing import Any

from django import forms
from django.contrib import admin, auth, messages
from django.contrib.auth import forms as auth_forms
from django.contrib.auth.models import User
from django.contrib.auth.signals import user_logged_in, user_login_failed
from django.contrib.auth.views import LoginView
from django.core.exceptions import ValidationError
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from access import roles
from access.actions import signin
from access.addresses import client_address
from access.admin.forms import render, style
from access.admin.menu import page
from access.admin.scope import scope_of
from access.audit import Actor
from botyard.core.errors import Refused

LINK_USED_AT = "link_used_at"
WRONG_CODE = "That code is not right; wait for the app's next one."


def code_field(help_text: str, *, required: bool = True) -> forms.CharField:
    widget = forms.TextInput({"autocomplete": "one-time-code", "inputmode": "numeric"})
    return forms.CharField(max_length=12, required=required, widget=widget, help_text=help_text)


class LoginForm(auth_forms.AuthenticationForm):
    code = code_field("From your authenticator app, if two-step sign-in is on.", required=False)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        style(self)

    def confirm_login_allowed(self, user: Any) -> None:
        super().confirm_login_allowed(user)
        if not signin.has_totp(user):
            return
        if not (code := self.cleaned_data.get("code")):
            raise ValidationError("This account also needs the code from its authenticator app.")
        if not signin.check_code(user, code):
            # Counts towards the lockout, as a wrong password does.
            credentials = {"username": user.get_username()}
            user_login_failed.send(__name__, credentials=credentials, request=self.request)
            raise ValidationError(WRONG_CODE)


@page("login/", "login", role=None)
def login(request: HttpRequest) -> HttpResponse:
    context = {**admin.site.each_context(request), "title": "Sign in"}
    view = LoginView.as_view(
        form_class=LoginForm, template_name="botyard/login.html", extra_context=context
    )
    response = view(request)
    assert isinstance(response, HttpResponse)
    return response


def start_session(request: HttpRequest, user: User) -> None:
    auth.login(request, user, "django.contrib.auth.backends.ModelBackend")


@page(signin.LINK_ROUTE, "sign_in", role=None)
def sign_in(request: HttpRequest) -> HttpResponse:
    """A browser posts the page by itself. A chat app's preview does not, and uses nothing up."""
    if request.method != "POST":
        return render(
            request, "botyard/outside.html", title="Sign in", form=forms.Form(), auto=True
        )
    try:
        start_session(request, signin.redeem(request.GET.get("token", "")))
    except Refused as refusal:
        if not scope_of(request).allows(roles.VIEWER):
            messages.error(request, str(refusal))
    else:
        request.session[LINK_USED_AT] = time.time()
    return redirect("admin:index")


@receiver(user_logged_in)
def record_sign_in(request: HttpRequest, user: User, **kwargs: Any) -> None:
    signin.record(Actor.of_user(user), user, "user.signed_in", client_address(request) or "")


@receiver(user_login_failed)
def record_failure(credentials: dict[str, Any], request: HttpRequest, **kwargs: Any) -> None:
    """Only real accounts, and only until the lockout, or a stranger could fill the trail."""
    user = User.objects.filter(username=credentials.get("username", "")).first()
    if user and not getattr(request, "axes_locked_out", False):
        signin.record(Actor("a visitor"), user, "sign_in.refused", client_address(request) or "")
