"""Hands a letter to a tenant's provider. It blocks, so call it on a thread."""

import mimetypes
import smtplib
import socket
from collections.abc import Callable
from email.utils import make_msgid
from ipaddress import ip_address
from typing import Any

from django.conf import settings
from django.core.mail import EmailMessage
from django.core.mail.backends import smtp

from bots.email.letters import Letter
from bots.models import Mailer
from botyard.core.errors import Refused
from botyard.core.redaction import MASK
from botyard.core.text import one_line
from sessions.confinement.addresses import is_public, own_addresses

TIMEOUT_SECONDS = 30


def send(mailer: Mailer, letter: Letter) -> None:
    message = EmailMessage(letter.subject, letter.body, mailer.sender, letter.to, cc=letter.cc)
    # The default would name this machine.
    message.extra_headers["Message-ID"] = make_msgid(domain=mailer.sender.rpartition("@")[2])
    for name, data in letter.files:
        message.attach(name, data, _media_type(name))
    if mailer.provider == Mailer.Provider.RESEND:
        _through_resend(mailer, message)
    else:
        _through_smtp(mailer, message)


def _media_type(name: str) -> str:
    """Text and mail would be re-encoded on the way, so they too go as plain bytes."""
    guess, compression = mimetypes.guess_type(name)
    if not guess or compression or guess.startswith(("text/", "message/", "multipart/")):
        return "application/octet-stream"
    return guess


def _through_resend(mailer: Mailer, message: EmailMessage) -> None:
    # Imported here to keep `requests` out of every node's start-up.
    from anymail.backends.resend import EmailBackend
    from anymail.exceptions import AnymailError

    backend = EmailBackend(
        api_key=mailer.secret, api_url=settings.RESEND_URL, timeout=TIMEOUT_SECONDS
    )
    try:
        backend.send_messages([message])
    except AnymailError as error:
        raise _failure(mailer, error) from None


def _through_smtp(mailer: Mailer, message: EmailMessage) -> None:
    try:
        backend = _Backend(mailer)
        backend.send_messages([message])
    except (OSError, UnicodeError) as error:
        raise _failure(mailer, error) from None
    if backend.refused:
        raise Refused(f"It was sent to the others, but refused for {', '.join(backend.refused)}.")


def _failure(mailer: Mailer, error: Exception) -> Refused:
    # A server is apt to repeat what it was sent.
    cause = str(error).replace(mailer.secret, MASK) if mailer.secret else str(error)
    return Refused(
        f"The email could not be sent ({one_line(cause, 300)}). "
        "Check the tenant's email account in the admin."
    )


def _look_up(host: str) -> list[str]:
    return [str(entry[4][0]) for entry in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]


def public_address(host: str, resolve: Callable[[str], list[str]] = _look_up) -> str:
    own = own_addresses()
    found = [address for address in resolve(host) if is_public(ip_address(address), own)]
    if not found:
        raise Refused(f"{host} is not on the public internet; only the operator may set it.")
    return found[0]


class _Backend(smtp.EmailBackend):
    """Dials the address that was checked, so that a second DNS answer cannot differ."""

    def __init__(self, mailer: Mailer) -> None:
        super().__init__(
            mailer.host,
            mailer.port,
            mailer.username,
            mailer.secret,
            use_tls=mailer.security == Mailer.Security.STARTTLS,
            use_ssl=mailer.security == Mailer.Security.TLS,
            timeout=TIMEOUT_SECONDS,
        )
        self.address = mailer.host if mailer.private else public_address(mailer.host)
        self.refused: list[str] = []

    @property
    def connection_class(self) -> Any:
        backend, base = self, smtplib.SMTP_SSL if self.use_ssl else smtplib.SMTP

        class Connection(base):  # type: ignore[valid-type, misc]
            def _get_socket(self, host: str, port: int, timeout: float) -> Any:
                return super()._get_socket(backend.address, port, timeout)

            def sendmail(self, *args: Any) -> None:
                """Django drops the list of recipients that the server turned down."""
                backend.refused += super().sendmail(*args)

        return Connection
