"""What monitors ask a node."""

from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.utils.crypto import constant_time_compare
from django.views.decorators.cache import never_cache

from botyard.core import leases, vitals


def healthy() -> bool:
    return leases.holder.valid() and not vitals.stalled()


@never_cache
async def healthz(request: HttpRequest) -> JsonResponse:
    """Anyone may ask, so it reads nothing but memory and says nothing but yes or no."""
    ok = healthy()
    return JsonResponse({"ok": ok}, status=200 if ok else 503)


@never_cache
def metrics(request: HttpRequest) -> HttpResponse:
    if not settings.METRICS_TOKEN:
        raise Http404
    offered = request.headers.get("Authorization", "")
    if not constant_time_compare(offered, f"Bearer {settings.METRICS_TOKEN}"):
        return HttpResponse(status=401, headers={"WWW-Authenticate": "Bearer"})
    # Most nodes are never scraped, and are spared the library.
    from botyard.ops.metrics import CONTENT_TYPE, render

    return HttpResponse(render(healthy=healthy()), content_type=CONTENT_TYPE)
