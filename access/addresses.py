from ipaddress import ip_address

from django.conf import settings
from django.http import HttpRequest


def client_address(request: HttpRequest) -> str | None:
    """Each proxy appends its peer to X-Forwarded-For. Anything before that is the client's say."""
    peer: str | None = request.META.get("REMOTE_ADDR")
    hops = request.headers.get("X-Forwarded-For", "").split(",")
    if 0 < settings.PROXIES <= len(hops):
        try:
            return str(ip_address(hops[-settings.PROXIES].strip()))
        except ValueError:
            return peer
    return peer
