from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.urls import path
from ninja import NinjaAPI
from ninja.errors import AuthenticationError, Throttled, ValidationError
from ninja.openapi.docs import DocsBase

from bots.api import chats, fleet, scripts
from bots.api.auth import Unknown
from botyard import __version__
from botyard.core.errors import Refused
from botyard.remote.shapes import BAD_TOKEN


class Docs(DocsBase):
    """Ninja's own page uses a CDN unless it is an installed app, which slows every command."""

    def render_page(self, request: HttpRequest, api: NinjaAPI, **kwargs: Any) -> HttpResponse:
        options = {"url": self.get_openapi_url(api, kwargs), "validatorUrl": None}
        return render(request, "botyard/api.html", {"options": options})


api = NinjaAPI(title="Botyard", version=__version__, docs=Docs(), urls_namespace="api")
for module in (scripts, fleet, chats):
    api.add_router("", module.router)


@api.exception_handler(Refused)
def refused(request: HttpRequest, error: Refused) -> HttpResponse:
    return _problem(404 if isinstance(error, Unknown) else 409, str(error))


@api.exception_handler(AuthenticationError)
def unauthenticated(request: HttpRequest, error: AuthenticationError) -> HttpResponse:
    response = _problem(401, BAD_TOKEN)
    response["WWW-Authenticate"] = "Bearer"
    return response


@api.exception_handler(Throttled)
def throttled(request: HttpRequest, error: Throttled) -> HttpResponse:
    response = _problem(429, "This token is making too many requests; slow down.")
    response["Retry-After"] = str(error.wait)
    return response


@api.exception_handler(ValidationError)
def invalid(request: HttpRequest, error: ValidationError) -> HttpResponse:
    return _problem(422, " ".join(f"{e['loc'][-1]}: {e['msg']}." for e in error.errors[:5]))


def handler404(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _problem(404, "There is no such endpoint; /api/docs lists them.")


def _problem(status: int, detail: str) -> HttpResponse:
    return JsonResponse({"detail": detail}, status=status)


urlpatterns = [path("api/", api.urls)]
