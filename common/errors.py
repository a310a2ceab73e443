"""The one error that pages, the API and commands all know how to show."""

from collections.abc import Sequence
from typing import NamedTuple


class Issue(NamedTuple):
    message: str
    path: str = ""
    code: str = "INVALID"

    def __str__(self) -> str:
        return f"{self.path}: {self.message}" if self.path else self.message


class Refusal(Exception):
    """A request that cannot be honoured. The message says why, in words for the person who made it."""

    status = 422
    code = "VALIDATION_ERROR"

    def __init__(self, message: str = "", *, code: str | None = None, issues: Sequence[Issue] = ()) -> None:
        self.message = message or summarise(issues)
        self.code = code or self.code
        self.issues = list(issues)
        super().__init__(self.message)


class Forbidden(Refusal):
    status = 403
    code = "FORBIDDEN"


class NotFound(Refusal):
    status = 404
    code = "NOT_FOUND"


class Conflict(Refusal):
    status = 409
    code = "CONFLICT"


class TooLarge(Refusal):
    status = 413
    code = "TOO_LARGE"


def summarise(issues: Sequence[Issue], most: int = 10) -> str:
    rest = f" (and {len(issues) - most} more)" if len(issues) > most else ""
    return "; ".join(map(str, issues[:most])) + rest
