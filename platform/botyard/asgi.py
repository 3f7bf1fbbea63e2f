from channels.routing import ProtocolTypeRouter, URLRouter
from django.core.asgi import get_asgi_application
from django.urls import re_path

django = get_asgi_application()

# These need the apps to be loaded.
from bots import webhook  # noqa: E402
from botyard.admin import sockets  # noqa: E402

http = URLRouter([re_path(webhook.ROUTE, webhook.application), re_path("", django)])  # type: ignore[arg-type]
application = ProtocolTypeRouter({"http": http, "websocket": URLRouter(sockets.routes)})
