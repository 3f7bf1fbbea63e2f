from django.http import HttpRequest, JsonResponse

from botyard.core import leases


def healthz(request: HttpRequest) -> JsonResponse:
    healthy = leases.holder.valid()
    return JsonResponse({"ok": healthy}, status=200 if healthy else 503)
