"""What the gateway lets through in each direction, and how it words a refusal."""

import re
import urllib.request
from collections.abc import Mapping
from urllib.parse import urlsplit

from aiohttp import web

from sessions.confinement.grants import Grant, Upstream
from sessions.confinement.usage import Provider

_BILLABLE = {
    "anthropic": re.compile(r"POST /v1/messages"),
    "openai": re.compile(r"POST /v1/responses(/compact)?"),
}
_MODELS = r"GET /v1/models(/\w[\w.:-]*)?"
_FREE = {
    "anthropic": re.compile(rf"POST /v1/messages/count_tokens|{_MODELS}", re.ASCII),
    "openai": re.compile(_MODELS, re.ASCII),
}

_OPENAI = "https://api.openai.com"
_CHATGPT = "https://chatgpt.com/backend-api/codex"

_CREDENTIALS = ("authorization", "x-api-key")
_REQUEST_HEADERS = re.compile(
    r"accept|user-agent|originator|version|x-app|x-client-request-id|openai-beta"
    r"|(session|thread|conversation)[-_]id|chatgpt-account-id"
    r"|anthropic-(version|beta|dangerous-direct-browser-access)"
    r"|x-(stainless|claude|anthropic|codex|openai)-.*"
)
_REPLY_HEADERS = re.compile(
    r"content-type|cache-control|(x-)?request-id|retry-after(-ms)?|x-should-retry|openai-model"
    r"|(anthropic-ratelimit|x-ratelimit|x-codex)-.*|x-models-etag|x-reasoning-included"
)
_ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    404: "not_found_error",
    413: "request_too_large",
}


def is_billable(provider: Provider, method: str, path: str) -> bool:
    return _BILLABLE[provider].fullmatch(f"{method} {path}") is not None


def is_free(provider: Provider, method: str, path: str) -> bool:
    return _FREE[provider].fullmatch(f"{method} {path}") is not None


def presented_tokens(headers: Mapping[str, str]) -> list[str]:
    return [headers.get(name, "").removeprefix("Bearer ") for name in _CREDENTIALS]


def target_url(upstream: Upstream, path: str, headers: Mapping[str, str]) -> str:
    root = upstream.url.rstrip("/")
    # The public API does not take a ChatGPT login.
    if upstream.key is None and root == _OPENAI and "chatgpt-account-id" in headers:
        return _CHATGPT + path.removeprefix("/v1")
    return root + path


def request_headers(headers: Mapping[str, str], grant: Grant) -> dict[str, str]:
    provider, key = grant.upstream.provider, grant.upstream.key
    kept = {
        name: value
        for name, value in headers.items()
        if grant.token not in value
        and (
            _REQUEST_HEADERS.fullmatch(name.lower())
            or (key is None and name.lower() in _CREDENTIALS)
        )
    }
    # A compressed stream would arrive in bursts.
    kept |= {"content-type": "application/json", "accept-encoding": "identity"}
    if key is None:
        return kept
    if provider == "anthropic":
        return kept | {"x-api-key": key}
    return kept | {"authorization": f"Bearer {key}"}


def reply_headers(headers: Mapping[str, str], key: str | None) -> dict[str, str]:
    return {
        name.lower(): value
        for name, value in headers.items()
        if _REPLY_HEADERS.fullmatch(name.lower()) and not (key and key in value)
    }


def error_reply(status: int, message: str) -> web.Response:
    """An error in a shape that both providers' clients read."""
    error = {"type": _ERROR_TYPES.get(status, "api_error"), "message": message}
    headers = {"x-should-retry": "false"} if status < 500 else {}
    return web.json_response({"type": "error", "error": error}, status=status, headers=headers)


def proxy_for(url: str) -> str | None:
    """The operator's HTTPS_PROXY or HTTP_PROXY, unless NO_PROXY or loopback rules it out."""
    parts = urlsplit(url)
    host = parts.hostname or ""
    if host in ("localhost", "::1") or re.fullmatch(r"127(\.\d+){3}", host):
        return None
    proxy = urllib.request.getproxies_environment().get(parts.scheme)
    if not proxy or urllib.request.proxy_bypass(host):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"
