"""Secrets that are handed out once and recognised later by their digest."""

import hashlib
import secrets


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def new_secret(prefix: str = "") -> tuple[str, str]:
    """A secret that is safe in a URL, and its digest."""
    secret = prefix + secrets.token_urlsafe(24)
    return secret, digest(secret)
