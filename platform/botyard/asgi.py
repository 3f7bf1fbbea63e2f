from typing import Any

from channels.routing import ProtocolTypeRouter, URLRouter
from django.core.asgi import get_asgi_application
from django.urls import re_path

django = get_asgi_application()

# These need the apps to be loaded.
from bots import webhook  # noqa: E402
from bots.api import asgi as api  # noqa: E402
from botyard import bodies  # noqa: E402
from botyard.admin import sockets  # noqa: E402


def _route(pattern: str, app: Any) -> Any:
    """Django's types know only of views, and Channels routes to ASGI apps."""
    return re_path(pattern, app)


http = [
    _route(pattern, bodies.limited(app, limit))
    for pattern, app, limit in (
        (webhook.ROUTE, webhook.application, bodies.MAX_JSON),
        (r"^api/.*/file\Z", api.http, bodies.MAX_API_UPLOAD),
        ("^api/", api.http, bodies.MAX_JSON),
        ("^hooks/", django, bodies.MAX_JSON),
        ("", django, bodies.MAX_FORM),
    )
]
websocket = [_route(r"^api/terminal\Z", api.terminal), *sockets.routes]
application = ProtocolTypeRouter({"http": URLRouter(http), "websocket": URLRouter(websocket)})
