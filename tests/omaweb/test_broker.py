"""How the scaled-out profile's settings make Celery talk to Redis."""

import runpy
import socket
import ssl

import pytest
from celery import Celery
from django.core.exceptions import ImproperlyConfigured
from kombu.exceptions import OperationalError

from omaweb.celery import app
from tests.support.programs import ROOT


@pytest.fixture
def celery_for(monkeypatch):
    def build(url):
        monkeypatch.setenv("OMAWEB_REDIS_URL", url)
        monkeypatch.setenv("OMAWEB_DATABASE_URL", "postgresql://unused.invalid/omaweb")
        monkeypatch.setenv("OMAWEB_SECRET_KEY", "made up")
        settings = runpy.run_path(str(ROOT / "omaweb/settings.py"))
        celery = Celery(set_as_current=False, fixups=[])
        celery.config_from_object(settings, namespace="CELERY")
        return celery

    return build


def test_a_hint_to_a_redis_that_never_answers_is_given_up(celery_for):
    with (
        socket.create_server(("127.0.0.1", 0)) as silent,
        celery_for(f"redis://127.0.0.1:{silent.getsockname()[1]}") as celery,
        pytest.raises(OperationalError, match="Timeout"),
    ):
        celery.send_task("hint", ignore_result=True, retry_policy=app.conf.task_publish_retry_policy)


@pytest.mark.parametrize(
    ("url", "tls"),
    [
        ("redis://unused.invalid", False),
        ("rediss://unused.invalid", {"ssl_cert_reqs": ssl.CERT_REQUIRED}),
        ("rediss://unused.invalid?ssl_ca_certs=/own.pem", {"ssl_ca_certs": "/own.pem"}),
    ],
)
def test_the_certificate_of_a_redis_behind_tls_is_checked(celery_for, url, tls):
    assert celery_for(url).connection_for_write().ssl == tls


def test_an_address_that_celery_would_take_for_another_broker_is_refused(celery_for):
    with pytest.raises(ImproperlyConfigured, match="OMAWEB_REDIS_URL must start with redis://"):
        celery_for("unused.invalid:6379")
