"""Where the platform is, and its HTTP API."""

import os
import time
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlsplit

from botyard.core.errors import Refused
from botyard.remote import shapes

if TYPE_CHECKING:
    import httpx

DEFAULT_URL = "http://127.0.0.1:8000"
TIMEOUT_SECONDS = 300
THROTTLED_TRIES = 5


@dataclass(frozen=True)
class Platform:
    url: str
    token: str = field(repr=False)

    @classmethod
    def from_environment(cls) -> "Platform":
        url = os.environ.get("BOTYARD_URL", "").strip().rstrip("/") or DEFAULT_URL
        token = os.environ.get("BOTYARD_API_TOKEN", "").strip()
        if not _is_root(url):
            raise Refused("BOTYARD_URL must look like https://bots.example.com; correct it.")
        if not (token and token.isascii() and token.isprintable()):
            raise Refused(shapes.BAD_TOKEN)
        return cls(url, token)

    @property
    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.token}"}

    @property
    def local(self) -> bool:
        """A proxy named in the environment would reach its own machine instead."""
        return urlsplit(self.url).hostname in ("localhost", "127.0.0.1", "::1")

    def unreachable(self, cause: object) -> str:
        return f"Cannot reach Botyard at {self.url} ({cause}); check BOTYARD_URL and that it runs."

    @cached_property
    def _http(self) -> "httpx.Client":
        import httpx  # Kept out of the start of `botyard mcp`.

        # A kept connection may be closed just as a message is sent on it.
        limits = httpx.Limits(max_keepalive_connections=0)
        return httpx.Client(
            headers=self.headers, timeout=TIMEOUT_SECONDS, limits=limits, trust_env=not self.local
        )

    def request(self, method: str, path: str, **options: Any) -> "httpx.Response":
        import httpx

        try:
            for _ in range(THROTTLED_TRIES):
                response = self._http.request(method, f"{self.url}/api/{path}", **options)
                if response.status_code != httpx.codes.TOO_MANY_REQUESTS:
                    break
                time.sleep(1)
        except httpx.HTTPError as error:
            raise Refused(self.unreachable(error)) from None
        if response.is_success:
            return response
        try:
            reason = str(response.json()["detail"])
        except (ValueError, LookupError, TypeError):
            reason = self.unreachable(f"HTTP {response.status_code}")
        raise Refused(reason)

    def json(self, method: str, path: str, **options: Any) -> Any:
        try:
            return self.request(method, path, **options).json()
        except ValueError:
            raise Refused(self.unreachable("the answer was not JSON")) from None


def bot_path(bot: str, action: str) -> str:
    return f"bots/{quote(bot, errors='replace')}/{action}"


def _is_root(url: str) -> bool:
    try:
        parts = urlsplit(url)
        usable = parts.hostname and parts.port != 0 and url.isprintable()
    except ValueError:
        return False
    extras = parts.username or parts.query or parts.fragment
    return parts.scheme in ("http", "https") and bool(usable) and not extras
