"""Both profiles. Setting OMAWEB_REDIS_URL turns the embedded one into the scaled-out one."""

import re
import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured
from django.http.request import split_domain_port
from filelock import FileLock

from common.limits import limits

env = environ.Env()

BASE_DIR = Path(__file__).resolve().parent.parent
DATA_DIR = Path(env.str("OMAWEB_DATA_DIR", "") or "~/.omaweb").expanduser().resolve()
DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
REDIS_URL: str = env.str("OMAWEB_REDIS_URL", "")
EMBEDDED = not REDIS_URL


def _public_url() -> str:
    url: str = env.str("OMAWEB_PUBLIC_URL", "").rstrip("/").lower()
    if url and not re.fullmatch(r"https?://([a-z0-9.-]+|\[[0-9a-f:]+\])(:\d+)?", url):
        raise ImproperlyConfigured("OMAWEB_PUBLIC_URL must look like https://omaweb.example.com, with no path.")
    # Browsers leave a default port out of the Origin header.
    return url.removesuffix(":443" if url.startswith("https") else ":80")


def _allowed_hosts() -> list[str]:
    public = [split_domain_port(urlsplit(PUBLIC_URL).netloc)[0]] if PUBLIC_URL else []
    listed = [host.strip() for host in env.list("OMAWEB_ALLOWED_HOSTS", default=[])]
    return ["localhost", "127.0.0.1", "[::1]", *public, *listed]


def _choice(name: str, choices: Sequence[str], default: str) -> str:
    value: str = env.str(name, "").lower() or default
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
    url = env.str("OMAWEB_DATABASE_URL", "")
    sqlite = {"ENGINE": "django.db.backends.sqlite3", "NAME": DATA_DIR / "omaweb.sqlite3"}
    database: dict[str, Any] = {**(env.db_url_config(url) if url else sqlite), "CONN_MAX_AGE": None}
    if database["ENGINE"] != sqlite["ENGINE"]:
        return {**database, "CONN_HEALTH_CHECKS": True}
    if not EMBEDDED:
        raise ImproperlyConfigured("With OMAWEB_REDIS_URL, set OMAWEB_DATABASE_URL to a PostgreSQL database.")
    pragmas = "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL"
    return {**database, "OPTIONS": {"transaction_mode": "IMMEDIATE", "timeout": 30, "init_command": pragmas}}


DATABASES = {"default": _database()}
SECRET_KEY_FILE = None if env.str("OMAWEB_SECRET_KEY", "") else DATA_DIR / "secret-key"
SECRET_KEY = _stored_secret_key(SECRET_KEY_FILE) if SECRET_KEY_FILE else env.str("OMAWEB_SECRET_KEY")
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

OIDC_ISSUER: str = env.str("OMAWEB_OIDC_ISSUER", "").rstrip("/")
OIDC_ROLE = _choice("OMAWEB_OIDC_ROLE", ["none", "viewer", "operator", "reviewer"], "none")
SOCIALACCOUNT_ADAPTER = "omaweb.accounts.adapters.OidcAdapter"
if OIDC_ISSUER:
    INSTALLED_APPS.append("allauth.socialaccount.providers.openid_connect")
    _oidc_client = {
        "provider_id": "sso",
        "name": env.str("OMAWEB_OIDC_NAME", "") or "single sign-on",
        "client_id": env.str("OMAWEB_OIDC_CLIENT_ID"),
        "secret": env.str("OMAWEB_OIDC_CLIENT_SECRET", ""),
        "settings": {"server_url": OIDC_ISSUER, "oauth_pkce_enabled": True},
    }
    SOCIALACCOUNT_PROVIDERS = {"openid_connect": {"APPS": [_oidc_client]}}

_email_url: str = env.str("OMAWEB_EMAIL_URL", "")
EMAIL_ENABLED = bool(_email_url)
EMAIL_TIMEOUT = 10
DEFAULT_FROM_EMAIL = env.str("OMAWEB_EMAIL_FROM", "") or f"omaweb@{urlsplit(PUBLIC_URL).hostname or 'localhost'}"
if EMAIL_ENABLED:
    vars().update(env.email_url_config(_email_url))

CHANNEL_LAYERS = {
    "default": {"BACKEND": "channels.layers.InMemoryChannelLayer", "CONFIG": {"capacity": 1000}}
    if EMBEDDED
    # The other Redis layer fails when idle and drops bursts.
    else {"BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer", "CONFIG": {"hosts": [REDIS_URL]}}
}

CELERY_BROKER_URL = REDIS_URL or "memory://"
CELERY_BROKER_TRANSPORT_OPTIONS = {"polling_interval": 0.01} if EMBEDDED else {}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"console": {"class": "logging.StreamHandler"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {"django.request": {"level": "ERROR"}},
}
