"""Every failure as a Refusal, shown as JSON under /api/ and as a page elsewhere."""

import errno
import sqlite3
import sys
from typing import Any

import psycopg
from django.conf import settings
from django.core.exceptions import DisallowedHost, RequestDataTooBig, TooManyFieldsSent, TooManyFilesSent
from django.db import InterfaceError, OperationalError
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.views import defaults
from ninja.errors import AuthenticationError, HttpError, ValidationError
from redis.exceptions import RedisError

from common.errors import NotFound, Refusal, TooLarge
from common.limits import limits
from common.schema import issues_from
from common.text import clean

API_PREFIX = "/api/"


class BadRequest(Refusal):
    status = 400
    code = "BAD_REQUEST"


class Unauthorized(Refusal):
    status = 401
    code = "UNAUTHORIZED"


class MethodNotAllowed(Refusal):
    status = 405
    code = "METHOD_NOT_ALLOWED"


class InternalError(Refusal):
    status = 500
    code = "INTERNAL_ERROR"


class Unavailable(Refusal):
    status = 503
    code = "UNAVAILABLE"


class DiskFull(Refusal):
    status = 507
    code = "DISK_FULL"


def as_refusal(error: BaseException) -> Refusal:
    """What to tell a caller whose request is at fault."""
    match error:
        case Refusal():
            return error
        case AuthenticationError():
            return Unauthorized("Send a valid API token as `Authorization: Bearer TOKEN`. `omaweb token` makes one.")
        case ValidationError():
            # django-ninja puts "body" and the parameter's name, or "query", before each path.
            errors = [{**each, "loc": each["loc"][2 if each["loc"][0] == "body" else 1 :]} for each in error.errors]
            return Refusal(issues=issues_from(errors))
        case RequestDataTooBig():
            message = f"The body is over the limit of {limits.max_body_bytes:,} bytes (OMAWEB_MAX_BODY_BYTES)."
            return TooLarge(message, code="LIMIT_EXCEEDED")
        case TooManyFieldsSent():
            return TooLarge(f"Send at most {settings.DATA_UPLOAD_MAX_NUMBER_FIELDS:,} fields.", code="LIMIT_EXCEEDED")
        case TooManyFilesSent():
            return TooLarge(f"Send at most {settings.DATA_UPLOAD_MAX_NUMBER_FILES:,} files.", code="LIMIT_EXCEEDED")
        case DisallowedHost():
            return BadRequest(
                "omaweb does not answer to this host name. "
                "Set OMAWEB_PUBLIC_URL to this address, or add the name to OMAWEB_ALLOWED_HOSTS.",
                code="HOST_NOT_ALLOWED",
            )
        case Http404():
            return NotFound("There is nothing at this address. /api/v1/docs lists the calls.")
        case HttpError() if error.__cause__:
            return as_refusal(error.__cause__)
        case HttpError():
            return Refusal(str(error))
        case _:
            return BadRequest(f"The request cannot be read: {error}")


def as_outage(error: BaseException | None) -> Refusal | None:
    """What to tell a caller when the disk, the database or Redis is at fault."""
    if error is None:
        return None
    if _is_disk_full(error) or _is_disk_full(error.__cause__):
        return DiskFull("The server's disk is full, so this was not saved. Free some space and try again.")
    if isinstance(error, OperationalError | InterfaceError):
        return Unavailable("The database cannot be reached or written to. Try again in a moment.")
    if isinstance(error, RedisError):
        return Unavailable("Redis cannot be reached. Try again in a moment.")
    return as_outage(error.__cause__)


def _is_disk_full(error: BaseException | None) -> bool:
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    full_sqlite = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
    return full_sqlite or isinstance(error, psycopg.errors.DiskFull)


def error_response(refusal: Refusal) -> HttpResponse:
    error: dict[str, Any] = {"code": refusal.code, "message": refusal.message}
    if refusal.issues:
        error["issues"] = [issue._asdict() for issue in refusal.issues]
    headers = {"WWW-Authenticate": "Bearer"} if isinstance(refusal, Unauthorized) else None
    return JsonResponse({"error": clean(error)}, status=refusal.status, headers=headers)


def show(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    if request.path.startswith(API_PREFIX):
        return error_response(refusal)
    if refusal.status >= 500:
        # The navigation needs the database, which may be what failed.
        return render(None, "operations/outage.html", {"refusal": refusal}, status=refusal.status)
    return render(request, "refusal.html", {"refusal": refusal}, status=refusal.status)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    return show(request, as_refusal(exception))


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    if request.path.startswith(API_PREFIX):
        return error_response(as_refusal(exception))
    return defaults.page_not_found(request, exception)


def server_error(request: HttpRequest) -> HttpResponse:
    unexpected = InternalError("Something went wrong. If it keeps happening, the server's log has the cause.")
    return show(request, as_outage(sys.exception()) or unexpected)
