"""Both profiles. Setting OMAWEB_REDIS_URL turns the embedded one into the scaled-out one."""

import os
import re
import secrets
import ssl
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured
from django.http.request import split_domain_port
from environ import Env
from filelock import FileLock

from common.limits import limits


def _setting(name: str, default: str = "") -> str:
    return os.environ.get(name) or default


def _url(name: str, *schemes: str) -> str:
    url = _setting(name)
    if url and not url.startswith(tuple(f"{scheme}://" for scheme in schemes)):
        raise ImproperlyConfigured(f"{name} must start with {' or '.join(f'{scheme}://' for scheme in schemes)}")
    return url


def _data_dir() -> Path:
    path = Path(_setting("OMAWEB_DATA_DIR", "~/.omaweb")).expanduser().resolve()
    with suppress(OSError):
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not (os.access(path, os.W_OK | os.X_OK) and path.is_dir()):
        raise ImproperlyConfigured(f"OMAWEB_DATA_DIR must be a folder that user {os.getuid()} can write to: {path}")
    return path


BASE_DIR = Path(__file__).resolve().parent.parent
DATA_DIR = _data_dir()
REDIS_URL = _url("OMAWEB_REDIS_URL", "redis", "rediss")
EMBEDDED = not REDIS_URL


def _public_url() -> str:
    url = _setting("OMAWEB_PUBLIC_URL").rstrip("/").lower()
    if url and not re.fullmatch(r"https?://([a-z0-9.-]+|\[[0-9a-f:]+\])(:\d+)?", url):
        raise ImproperlyConfigured("OMAWEB_PUBLIC_URL must look like https://omaweb.example.com, with no path.")
    # Browsers leave a default port out of the Origin header.
    return url.removesuffix(":443" if url.startswith("https") else ":80")


def _allowed_hosts() -> list[str]:
    listed = f"{urlsplit(PUBLIC_URL).netloc},{_setting('OMAWEB_ALLOWED_HOSTS')}".replace(",", " ").split()
    return ["localhost", "127.0.0.1", "[::1]", *(split_domain_port(host)[0] or host for host in listed)]


def _choice(name: str, choices: Sequence[str], default: str) -> str:
    value = _setting(name, default).lower()
    if value not in choices:
        raise ImproperlyConfigured(f"{name} must be one of {', '.join(choices)}.")
    return value


def _stored_secret_key(path: Path) -> str:
    if not EMBEDDED:
        raise ImproperlyConfigured("With OMAWEB_REDIS_URL, set the same OMAWEB_SECRET_KEY in every process.")
    with FileLock(DATA_DIR / "secret-key.lock"):
        if not path.exists() or not path.read_text():
            path.touch(0o600)
            path.write_text(secrets.token_urlsafe(50))
        return path.read_text().strip()


def _database() -> dict[str, Any]:
    url = _url("OMAWEB_DATABASE_URL", "postgresql", "postgres", "sqlite")
    sqlite = {"ENGINE": "django.db.backends.sqlite3", "NAME": DATA_DIR / "omaweb.sqlite3"}
    database: dict[str, Any] = {**(Env.db_url_config(url) if url else sqlite), "CONN_MAX_AGE": None}
    if database["ENGINE"] != sqlite["ENGINE"]:
        return {
            **database,
            "CONN_HEALTH_CHECKS": True,
            "OPTIONS": {"connect_timeout": 5, **database.get("OPTIONS", {})},
        }
    if not EMBEDDED:
        raise ImproperlyConfigured("With OMAWEB_REDIS_URL, set OMAWEB_DATABASE_URL to a PostgreSQL database.")
    pragmas = "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL"
    return {**database, "OPTIONS": {"transaction_mode": "IMMEDIATE", "timeout": 30, "init_command": pragmas}}


DATABASES = {"default": _database()}
SECRET_KEY_FILE = None if _setting("OMAWEB_SECRET_KEY") else DATA_DIR / "secret-key"
SECRET_KEY = _stored_secret_key(SECRET_KEY_FILE) if SECRET_KEY_FILE else _setting("OMAWEB_SECRET_KEY")
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
USE_I18N = False
TIME_ZONE = "UTC"

PUBLIC_URL = _public_url()
ALLOWED_HOSTS = _allowed_hosts()
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL] if PUBLIC_URL else []

# omaweb speaks plain HTTP, so an https address means that a proxy stands in front.
BEHIND_TLS_PROXY = PUBLIC_URL.startswith("https://")
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = BEHIND_TLS_PROXY
SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https") if BEHIND_TLS_PROXY else None
SECURE_SSL_HOST = urlsplit(PUBLIC_URL).netloc
SECURE_REDIRECT_EXEMPT = ["^api/"]  # For commands and scrapers on the private network.
SECURE_HSTS_SECONDS = 365 * 24 * 3600 if BEHIND_TLS_PROXY else 0
ALLAUTH_TRUSTED_PROXY_COUNT = int(BEHIND_TLS_PROXY)
# HSTS for subdomains, and preloading, are for the domain's owner to decide.
SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django.contrib.humanize",
    "django.forms",
    "allauth",
    "allauth.account",
    "allauth.socialaccount",
    "auditlog",
    "ninja",
    "omaweb.accounts",
    "omaweb.operations",
    "teams",
    "runs",
    "approvals",
    "evals",
]

MIDDLEWARE = [
    "omaweb.middleware.front_door",
    "django.middleware.security.SecurityMiddleware",
    "omaweb.accounts.audit.remember_request",
    "omaweb.middleware.api_shortcut",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "omaweb.accounts.middleware.AccessMiddleware",
]

ROOT_URLCONF = "omaweb.urls"
APPEND_SLASH = False
DATA_UPLOAD_MAX_MEMORY_SIZE = limits.max_body_bytes
DATA_UPLOAD_MAX_NUMBER_FIELDS = 20 * limits.max_tasks

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [BASE_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "omaweb.operations.health.worker_banner",
            ],
            "builtins": ["django.templatetags.static", "common.templatetags.ui"],
        },
    }
]
FORM_RENDERER = "common.forms.Renderer"

STATIC_URL = "/static/"
STATICFILES_DIRS = [BASE_DIR / "static"]
WHITENOISE_USE_FINDERS = True

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {"default-src": ["'self'"], "base-uri": ["'none'"], "frame-ancestors": ["'none'"]}
}

AUTHENTICATION_BACKENDS = ["omaweb.accounts.roles.RoleBackend"]
LOGIN_URL = "/accounts/login/"
LOGIN_REDIRECT_URL = "/"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.UserAttributeSimilarityValidator"},
]
ACCOUNT_ADAPTER = "omaweb.accounts.adapters.AccountAdapter"
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_LOGOUT_REDIRECT_URL = LOGIN_URL
ACCOUNT_SESSION_REMEMBER = True

if not EMBEDDED:  # Every web process must count the same failed sign-ins.
    CACHES = {"default": {"BACKEND": "django.core.cache.backends.redis.RedisCache", "LOCATION": REDIS_URL}}

OIDC_ISSUER = _url("OMAWEB_OIDC_ISSUER", "https", "http").rstrip("/")
OIDC_ROLE = _choice("OMAWEB_OIDC_ROLE", ["none", "viewer", "operator", "reviewer"], "none")
SOCIALACCOUNT_ADAPTER = "omaweb.accounts.adapters.OidcAdapter"
if OIDC_ISSUER:
    if not _setting("OMAWEB_OIDC_CLIENT_ID"):
        raise ImproperlyConfigured("With OMAWEB_OIDC_ISSUER, set OMAWEB_OIDC_CLIENT_ID too.")
    INSTALLED_APPS.append("allauth.socialaccount.providers.openid_connect")
    _oidc_client = {
        "provider_id": "sso",
        "name": _setting("OMAWEB_OIDC_NAME", "single sign-on"),
        "client_id": _setting("OMAWEB_OIDC_CLIENT_ID"),
        "secret": _setting("OMAWEB_OIDC_CLIENT_SECRET"),
        "settings": {"server_url": OIDC_ISSUER, "oauth_pkce_enabled": True},
    }
    SOCIALACCOUNT_PROVIDERS = {"openid_connect": {"APPS": [_oidc_client]}}

_email_url = _url("OMAWEB_EMAIL_URL", "smtp", "smtp+tls", "smtp+ssl")
EMAIL_ENABLED = bool(_email_url)
DEFAULT_FROM_EMAIL = _setting("OMAWEB_EMAIL_FROM") or f"omaweb@{urlsplit(PUBLIC_URL).hostname or 'localhost'}"
if EMAIL_ENABLED:
    vars().update(Env.email_url_config(_email_url))

CHANNEL_LAYERS = {
    "default": {"BACKEND": "channels.layers.InMemoryChannelLayer", "CONFIG": {"capacity": 1000}}
    if EMBEDDED
    # The other Redis layer fails when idle and drops bursts.
    else {"BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer", "CONFIG": {"hosts": [REDIS_URL]}}
}

CELERY_BROKER_URL = REDIS_URL or "memory://localhost"
# Unlike redis-py by itself, kombu would wait for a silent Redis forever, and accept any certificate.
CELERY_BROKER_TRANSPORT_OPTIONS = {"polling_interval": 0.01} if EMBEDDED else {"socket_timeout": 2}
CELERY_BROKER_USE_SSL = {"ssl_cert_reqs": ssl.CERT_REQUIRED} if REDIS_URL.startswith("rediss://") else False

_log_format = _choice("OMAWEB_LOG_FORMAT", ["text", "json"], "text")
_log_level = _choice("OMAWEB_LOG_LEVEL", ["info", "warning"], "info" if _log_format == "json" else "warning").upper()
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "filters": {"run_id": {"()": "omaweb.operations.logs.RunIdFilter"}},
    "formatters": {
        "text": {"()": "omaweb.operations.logs.TextFormatter"},
        "json": {
            "()": "pythonjsonlogger.json.JsonFormatter",
            "fmt": ["levelname", "name", "message", "run_id"],
            "rename_fields": {"levelname": "level", "name": "logger"},
            "timestamp": True,
        },
    },
    "handlers": {"console": {"class": "logging.StreamHandler", "filters": ["run_id"], "formatter": _log_format}},
    # Libraries stay quiet at any level, because their detailed lines hold URLs and keys.
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        "django.request": {"level": "ERROR"},
        **{name: {"level": _log_level} for name in ("omaweb", "evals", "approvals", "runs", "teams", "common")},
    },
}
