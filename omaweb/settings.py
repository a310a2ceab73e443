"""Both profiles. Setting OMAWEB_REDIS_URL turns the embedded one into the scaled-out one."""

import secrets
from pathlib import Path
from typing import Any

import environ
from django.core.exceptions import ImproperlyConfigured
from filelock import FileLock

from common.limits import limits

env = environ.Env()

BASE_DIR = Path(__file__).resolve().parent.parent
DATA_DIR = Path(env.str("OMAWEB_DATA_DIR", "") or "~/.omaweb").expanduser().resolve()
DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
REDIS_URL: str = env.str("OMAWEB_REDIS_URL", "")
EMBEDDED = not REDIS_URL
PUBLIC_URL: str = env.str("OMAWEB_PUBLIC_URL", "").rstrip("/")


def _stored_secret_key() -> str:
    if not EMBEDDED:
        raise ImproperlyConfigured("With OMAWEB_REDIS_URL, set the same OMAWEB_SECRET_KEY in every process.")
    path = DATA_DIR / "secret-key"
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
SECRET_KEY = env.str("OMAWEB_SECRET_KEY", "") or _stored_secret_key()
ALLOWED_HOSTS = env.list("OMAWEB_ALLOWED_HOSTS", default=["localhost", "127.0.0.1", "[::1]"])
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
USE_I18N = False
TIME_ZONE = "UTC"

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
    "auditlog",
    "ninja",
    "omaweb.accounts",
    "teams",
    "runs",
    "approvals",
    "evals",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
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
