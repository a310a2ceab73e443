"""One try at sending a notification, by email or by webhook."""

import base64
import hmac
import json
import secrets
import smtplib
import time
from html import escape
from http import HTTPStatus

import httpx
from django.conf import settings
from django.core.mail import EmailMessage
from django.core.mail.backends.smtp import EmailBackend
from django.core.mail.message import sanitize_address
from pydantic import PositiveFloat

from approvals.models import Delivery, Destination
from approvals.notifications.notices import Notice, notice_of, people_concerned
from common.encryption import decrypt
from common.errors import Refusal
from common.limits import EnvironmentSettings
from common.text import excerpt
from teams.llm.failures import retry_after_ms

SECRET_PREFIX = "whsec_"
LONGEST_PAUSE_S = 3600
WORTH_RETRYING = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)

Refused = dict[str, tuple[int, bytes]]


class NotificationSettings(EnvironmentSettings):
    notification_timeout_s: PositiveFloat = 10
    notification_retry_s: PositiveFloat = 10


notification_settings = NotificationSettings()


class Undelivered(Exception):
    """Another try may work, after `wait_s` if the other side asked for a pause."""

    def __init__(self, message: str, wait_s: float = 0) -> None:
        super().__init__(message)
        self.wait_s = wait_s


class Undeliverable(Undelivered):
    """No try will work until an admin changes something."""


class NobodyToTell(Undeliverable):
    pass


def send(delivery: Delivery) -> None:
    transport = _email if delivery.destination.medium == Destination.Medium.EMAIL else _webhook
    try:
        transport(delivery, notice_of(delivery))
    except Refusal as refusal:
        raise Undeliverable(refusal.message) from None


def new_signing_secret() -> str:
    return SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


def _email(delivery: Delivery, notice: Notice) -> None:
    destination = delivery.destination
    if not settings.EMAIL_ENABLED:
        raise Undeliverable("This server cannot send email. Set OMAWEB_EMAIL_URL and OMAWEB_EMAIL_FROM.")
    recipients = [*destination.recipients, *(people_concerned(delivery) if destination.people_concerned else [])]
    if not recipients:
        raise NobodyToTell("Nobody to write to: none of the people concerned has an email address.")
    message = EmailMessage(
        subject=f"[omaweb] {excerpt(notice.headline, 200)}",
        body="\n".join([notice.headline, "", *notice.lines, "", notice.url, ""]),
        to=list(dict.fromkeys(recipients)),
        headers={"Auto-Submitted": "auto-generated"},
    )
    try:
        refused = _hand_over(message)
    except smtplib.SMTPRecipientsRefused as error:
        failure = Undeliverable if all(code >= 500 for code, _ in error.recipients.values()) else Undelivered
        raise failure(f"The mail server refused {_listed(error.recipients)}") from None
    except smtplib.SMTPNotSupportedError as error:
        raise Undeliverable(f"{error} Check OMAWEB_EMAIL_URL.") from None
    except smtplib.SMTPResponseException as error:
        failure = Undeliverable if error.smtp_code >= 500 else Undelivered
        raise failure(f"The mail server refused it: {error}") from None
    except OSError as error:
        raise Undelivered(f"Could not hand it to the mail server: {error}") from None
    if refused:  # Not retried, because the others would get it again each time.
        raise Undeliverable(f"The others got it, but the mail server refused {_listed(refused)}")


def _hand_over(message: EmailMessage) -> Refused:
    """Django's own `send` says nothing when the server takes only some of the recipients."""
    sender, *recipients = (sanitize_address(each, "utf-8") for each in [message.from_email, *message.to])
    content = message.message().as_bytes(linesep="\r\n")  # type: ignore[call-arg]
    with EmailBackend(timeout=notification_settings.notification_timeout_s) as backend:
        assert backend.connection
        return backend.connection.sendmail(sender, recipients, content)


def _listed(refused: Refused) -> str:
    return ", ".join(f"{address} ({code} {why.decode(errors='replace')})" for address, (code, why) in refused.items())


def _webhook(delivery: Delivery, notice: Notice) -> None:
    destination = delivery.destination
    payload = {"type": delivery.event, "timestamp": delivery.created_at.isoformat(), "text": _slack_text(notice)}
    body = json.dumps({**payload, "data": notice.data})
    headers = {"content-type": "application/json", **_signature(delivery.id, body, decrypt(destination.secret))}
    timeout = notification_settings.notification_timeout_s
    try:
        # Streamed and left unread: the answer's body could be endless, or repeat the secret URL.
        with httpx.stream("POST", decrypt(destination.url), content=body, headers=headers, timeout=timeout) as answer:
            said = f"{destination.origin} answered {answer.status_code}"
    except httpx.HTTPError as error:
        raise Undelivered(f"Could not reach {destination.origin}: {error}") from None
    if answer.is_redirect:
        raise Undeliverable(f"{said}. Redirects are not followed: enter the final URL.")
    if answer.is_server_error or answer.status_code in WORTH_RETRYING:
        raise Undelivered(f"{said}.", min((retry_after_ms(answer.headers) or 0) / 1000, LONGEST_PAUSE_S))
    if not answer.is_success:
        raise Undeliverable(f"{said}. Check the URL and the signing secret.")


def _slack_text(notice: Notice) -> str:
    """Escaped, so that a goal cannot mention a channel or disguise a link."""
    headline, *lines = (escape(line, quote=False) for line in [notice.headline, *notice.lines])
    return "\n".join([f"*{headline}*", *lines, f"<{notice.url}|Open in omaweb>"])


def _signature(message_id: str, body: str, secret: str) -> dict[str, str]:
    """The headers of the Standard Webhooks scheme."""
    timestamp = str(int(time.time()))
    key = base64.b64decode(secret.removeprefix(SECRET_PREFIX))
    signed = base64.b64encode(hmac.digest(key, f"{message_id}.{timestamp}.{body}".encode(), "sha256")).decode()
    return {"webhook-id": message_id, "webhook-timestamp": timestamp, "webhook-signature": f"v1,{signed}"}
