from typing import Any

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.conf import settings
from django.core.validators import RegexValidator
from django.db import models

from botyard.core.errors import Refused

validate_name = RegexValidator(
    r"^[A-Za-z0-9][\w.-]*\Z",
    "A name starts with a letter or digit, and may also hold dots, dashes and underscores.",
)


def cipher() -> MultiFernet:
    """Encrypts with the first key, and decrypts with any."""
    return MultiFernet([Fernet(key) for key in settings.ENCRYPTION_KEYS])


def decrypt(value: str) -> bytes:
    try:
        return cipher().decrypt(value)
    except InvalidToken:
        raise Refused(
            "The database was encrypted with another key; put back its encryption.key, "
            "or set BOTYARD_ENCRYPTION_KEYS."
        ) from None


class EncryptedTextField(models.TextField):
    """Text that is encrypted at rest. Only the empty string can be searched for."""

    def get_prep_value(self, value: Any) -> Any:
        text = super().get_prep_value(value)
        return cipher().encrypt(text.encode()).decode() if text else text

    def from_db_value(self, value: str | None, *args: object) -> str | None:
        return decrypt(value).decode() if value else value
