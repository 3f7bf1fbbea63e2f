from typing import Any

from channels.routing import ProtocolTypeRouter, URLRouter
from django.core.asgi import get_asgi_application
from django.urls import re_path

django = get_asgi_application()

# These need the apps to be loaded.
from bots import webhook  # noqa: E402
from bots.api import asgi as api  # noqa: E402
from bots.hooks import views as hooks  # noqa: E402
from botyard.admin import sockets  # noqa: E402
from botyard.bodies import limited  # noqa: E402

# A little over the largest upload, so that its form can explain its own limit.
MAX_BODY = 30_000_000


def _route(pattern: str, app: Any) -> Any:
    """Django's types know only of views, and Channels routes to ASGI apps."""
    return re_path(pattern, app)


http = [
    _route(webhook.ROUTE, webhook.application),
    _route("^api/", api.http),
    _route("^(?=hooks/)", limited(django, hooks.MAX_BODY)),
    _route("", limited(django, MAX_BODY)),
]
websocket = [_route(r"^api/terminal\Z", api.terminal), *sockets.routes]
application = ProtocolTypeRouter({"http": URLRouter(http), "websocket": URLRouter(websocket)})
