import hashlib
import hmac
import json
import secrets
from typing import Any
from urllib.parse import parse_qs
from uuid import UUID

from django.http import HttpRequest, JsonResponse
from django.utils.crypto import constant_time_compare
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from access.secrets import digest
from bots.hooks import actions, prompts
from bots.models import Hook
from botyard.core.errors import Refused

ID_HEADERS = ("Idempotency-Key", "X-GitHub-Delivery")


@csrf_exempt
@require_POST
def receive(request: HttpRequest, key: UUID) -> JsonResponse:
    if not (hook := Hook.objects.filter(key=key, enabled=True).first()):
        return _error(404, "There is no such webhook, or it is turned off; check the admin.")
    if not (identity := _authenticate(request, hook.secret, request.body)):
        return _error(401, "Send the secret as a bearer token, or sign with X-Hub-Signature-256.")
    event, payload = request.headers.get("X-GitHub-Event", ""), _payload(request)
    if not _wanted(hook, event, payload):
        return JsonResponse({"status": "ignored"})
    prompt = prompts.fill(hook.template, {"event": event, "payload": payload})
    try:
        status = actions.accept(hook, identity, prompt)
    except actions.TooMany as refusal:
        return _error(429, str(refusal), {"Retry-After": "60"})
    except Refused as refusal:
        return _error(409, str(refusal))
    return JsonResponse({"status": status}, status=200 if status == "duplicate" else 202)


def _authenticate(request: HttpRequest, secret: str, body: bytes) -> str:
    """A digest that a repeat of this delivery shares. Empty if the sender lacks the secret."""
    signature = hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
    if constant_time_compare(
        request.headers.get("X-Hub-Signature-256", ""), f"sha256={signature}"
    ):
        # Only the body is signed, so anyone who saw it could send it again under a new id.
        return hashlib.sha256(body).hexdigest()
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "bearer" and constant_time_compare(token.strip(), secret):
        ids = filter(None, map(request.headers.get, ID_HEADERS))
        return digest(f"id:{next(ids, secrets.token_hex())}")
    return ""


def _payload(request: HttpRequest) -> Any:
    text = request.body.decode("utf-8-sig", errors="replace")
    if request.content_type == "application/x-www-form-urlencoded" and text.startswith("payload="):
        text = parse_qs(text, keep_blank_values=True)["payload"][0]  # GitHub's default.
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _wanted(hook: Hook, event: str, payload: Any) -> bool:
    action = payload.get("action") if isinstance(payload, dict) else None
    wanted = hook.events.replace(",", " ").split()
    return event != "ping" and (not wanted or event in wanted or f"{event}.{action}" in wanted)


def _error(status: int, reason: str, headers: dict[str, str] | None = None) -> JsonResponse:
    return JsonResponse({"detail": reason}, status=status, headers=headers)
