from channels.routing import ProtocolTypeRouter, URLRouter
from django.core.asgi import get_asgi_application

http = get_asgi_application()

from botyard.admin import sockets  # noqa: E402  (needs the apps to be loaded)

application = ProtocolTypeRouter({"http": http, "websocket": URLRouter(sockets.routes)})
