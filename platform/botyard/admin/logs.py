from django.conf import settings
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse

from access import roles
from access.admin.forms import render
from access.admin.menu import Menu, page
from botyard.core import logs

ENTRIES = 100


@page("log/", "log", role=roles.OPERATOR, menu=Menu("Organisation", "subject", order=95))
def log(request: HttpRequest) -> HttpResponse:
    """Only the operator's, since the log is of every tenant."""
    query = request.GET.get("q", "")
    words = query.casefold().split()[:20]
    found = [e for e in reversed(logs.recent()) if all(word in e.casefold() for word in words)]
    return render(
        request,
        "botyard/log.html",
        title="Log",
        query=query,
        page=Paginator(found, ENTRIES).get_page(request.GET.get("page")),
        host=settings.HOST_NAME,
        file=settings.LOG_FILE,
    )
