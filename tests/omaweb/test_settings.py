import ast
import json
import re
import subprocess
import sys

import pytest

from tests.omaweb.helpers import omaweb
from tests.support.programs import ROOT
from tests.support.server import environment

PACKAGES = ("omaweb", "evals", "approvals", "runs", "teams", "common")
NAME = r"OMAWEB_[A-Z][A-Z_]*[A-Z]\b"


def settings_in(source):
    """The names that a module spells out, and the fields of its EnvironmentSettings classes."""
    yield from re.findall(NAME, source)
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ClassDef) and "EnvironmentSettings" in map(ast.unparse, node.bases):
            yield from (f"OMAWEB_{line.target.id.upper()}" for line in node.body if isinstance(line, ast.AnnAssign))


def test_the_docs_list_exactly_the_settings_that_the_code_reads():
    sources = (path.read_text() for package in PACKAGES for path in (ROOT / package).rglob("*.py"))
    documented = re.findall(rf"^\| `({NAME})`", (ROOT / "docs/settings.md").read_text(), re.MULTILINE)
    assert sorted(documented) == sorted({name for source in sources for name in settings_in(source)})


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("OMAWEB_DATA_DIR", f"{__file__}/data"),
        ("OMAWEB_PUBLIC_URL", "omaweb.example.com"),
        ("OMAWEB_PUBLIC_URL", "https://example.com/omaweb"),
        ("OMAWEB_DATABASE_URL", "mysql://127.0.0.1/omaweb"),
        ("OMAWEB_EMAIL_URL", "mail.example.com"),
        ("OMAWEB_OIDC_ISSUER", "https://id.example.com"),
        ("OMAWEB_OIDC_ROLE", "admin"),
        ("OMAWEB_LOG_FORMAT", "xml"),
        ("OMAWEB_REDIS_URL", "redis://127.0.0.1"),
        ("OMAWEB_RETENTION_DAYS", "0"),
    ],
)
def test_a_bad_setting_is_named_without_a_traceback(tmp_path, name, value):
    result = omaweb(environment(tmp_path, **{name: value}), "token", "ada")
    assert (result.returncode, name in result.stderr, "Traceback" in result.stderr) == (2, True, False), result.stderr


def test_the_public_address_and_the_mail_server_become_djangos_settings(tmp_path):
    expected = {
        "ALLOWED_HOSTS": ["localhost", "127.0.0.1", "[::1]", "omaweb.example.com", "web", "10.0.0.5"],
        "CSRF_TRUSTED_ORIGINS": ["https://omaweb.example.com"],
        "DEFAULT_FROM_EMAIL": "omaweb@omaweb.example.com",
        "EMAIL_HOST_PASSWORD": "p@ss",
        "EMAIL_USE_TLS": True,
    }
    env = environment(
        tmp_path,
        OMAWEB_PUBLIC_URL="https://Omaweb.Example.com:443/",
        OMAWEB_ALLOWED_HOSTS="web:8000, 10.0.0.5",
        OMAWEB_EMAIL_URL="smtp+tls://me:p%40ss@mail.example.com:587",
    )
    script = (
        f"import json, omaweb.settings as s; print(json.dumps({{name: getattr(s, name) for name in {list(expected)}}}))"
    )
    assert json.loads(subprocess.check_output([sys.executable, "-c", script], env=env)) == expected
