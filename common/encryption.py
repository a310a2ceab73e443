"""Keys and other secrets at rest."""

import base64

from cryptography.fernet import Fernet, InvalidToken
from django.utils.crypto import salted_hmac

from common.errors import Refusal


def encrypt(secret: str) -> str:
    return _fernet().encrypt(secret.encode()).decode() if secret else ""


def decrypt(stored: str) -> str:
    try:
        return _fernet().decrypt(stored).decode() if stored else ""
    except InvalidToken:
        message = "A stored key cannot be read, because OMAWEB_SECRET_KEY changed. An admin must enter it again."
        raise Refusal(message, code="SECRET_UNREADABLE") from None


def _fernet() -> Fernet:
    return Fernet(base64.urlsafe_b64encode(salted_hmac("omaweb.encryption", "", algorithm="sha256").digest()))
