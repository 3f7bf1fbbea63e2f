from typing import Any

from channels.routing import ProtocolTypeRouter, URLRouter
from django.core.asgi import get_asgi_application
from django.urls import re_path

django = get_asgi_application()

# These need the apps to be loaded.
from bots import webhook  # noqa: E402
from bots.api import asgi as api  # noqa: E402
from botyard.admin import sockets  # noqa: E402


def _route(pattern: str, app: Any) -> Any:
    """Django's types know only of views, and Channels routes to ASGI apps."""
    return re_path(pattern, app)


http = [_route(webhook.ROUTE, webhook.application), _route("^api/", api.http), _route("", django)]
websocket = [_route(r"^api/terminal\Z", api.terminal), *sockets.routes]
application = ProtocolTypeRouter({"http": URLRouter(http), "websocket": URLRouter(websocket)})
