"""The web server, on the node's own loop."""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module

from django.conf import settings

from botyard.core.errors import Refused


def listen() -> socket.socket:
    """Bound before anything else starts, so that a port in use is reported plainly."""
    family = socket.AF_INET6 if ":" in settings.BIND_HOST else socket.AF_INET
    try:
        return socket.create_server((settings.BIND_HOST, settings.BIND_PORT), family=family)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0].lower()
        raise Refused(
            f"Cannot listen on {settings.BIND} ({cause}); set BOTYARD_BIND to another address."
        ) from None


@asynccontextmanager
async def serve(listener: socket.socket) -> AsyncIterator[None]:
    asgi = await asyncio.to_thread(import_module, "botyard.asgi")
    import uvicorn

    config = uvicorn.Config(
        asgi.application,
        lifespan="off",
        log_config=None,
        # Sign-in links and webhook paths are secrets.
        access_log=False,
        server_header=False,
        # BOTYARD_PROXIES says whom to believe. Uvicorn would believe anything from loopback.
        proxy_headers=False,
        timeout_graceful_shutdown=2,
    )
    server = uvicorn.Server(config)
    serving = asyncio.create_task(server.serve([listener]))
    try:
        yield
    finally:
        server.should_exit = True
        await serving
