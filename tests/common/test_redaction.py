import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from common.redaction import is_credential_name, redact, redact_json

PEM = "-----BEGIN RSA PRIVATE KEY-----\nFAKE\nFAKE\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("log in with password=fake today", "log in with password=[redacted] today"),
        ("DB_PASSWORD=two words\nDB_HOST=db", "DB_PASSWORD=[redacted]\nDB_HOST=db"),
        ("password=a,b&c user=ada", "password=[redacted] user=ada"),
        ("export STRIPE_KEY='not real' && go", "export STRIPE_KEY='[redacted]' && go"),
        ("connect(host=db, password=fake)", "connect(host=db, password=[redacted])"),
        ("deploy --api-key fake --force", "deploy --api-key [redacted] --force"),
        ('curl -H "X-Api-Key: fake" -v', 'curl -H "X-Api-Key: [redacted]" -v'),
        ("curl -u ada:fake https://example.com", "curl -u [redacted] https://example.com"),
        ("curl -sSu 'ada:not real' -v", "curl -sSu '[redacted]' -v"),
        ("curl -v \\\n  --user ada:'not real' \\\n  -Ubob:fake", "curl -v \\\n  --user [redacted] \\\n  -U[redacted]"),
        (
            r'{"run": "curl --proxy-user \"a:b c\" -u key: x"}',
            r'{"run": "curl --proxy-user \"[redacted]\" -u [redacted] x"}',
        ),
        ("Cookie: a=1; b=2\nAccept: */*", "Cookie: [redacted]\nAccept: */*"),
        ("Authorization: Basic ZmFrZQ==", "Authorization: [redacted]"),
        ("sent Bearer fake.fake.fake to it", "sent Bearer [redacted] to it"),
        ('{"token":123,"n":1}', '{"token":[redacted],"n":1}'),
        ('{"secrets": ["a", "b"], "n": 1}', '{"secrets": [redacted], "n": 1}'),
        (r'{"password": "a\"b", "n": 1}', '{"password": "[redacted]", "n": 1}'),
        (r'"{\"secret\": \"a b\"}"', r'"{\"secret\": \"[redacted]\"}"'),
        ("note: password: fake", "note: password: [redacted]"),
        ("postgres://ada:p@ss@db.example/app", "postgres://[redacted]@db.example/app"),
        ("https://ghp_" + "F" * 24 + ":fake@example.com", "https://[redacted]@example.com"),
        ("redis://:fake@cache.example:6379", "redis://[redacted]@cache.example:6379"),
        ("https://example.com/?key=fake&page=2", "https://example.com/?key=[redacted]&page=2"),
        (f"a\n{PEM}-----END RSA PRIVATE KEY-----\nb", "a\n[redacted]\nb"),
        (f"cut off {PEM}", "cut off [redacted]"),
        ("AKIA" + "F" * 16 + " xoxb-" + "0" * 12 + " oma_" + "f" * 43, "[redacted] [redacted] [redacted]"),
        ("密钥sk-" + "F" * 20 + "已过期", "密钥[redacted]已过期"),
    ],
)
def test_a_credential_goes_and_what_is_around_it_stays(text, expected):
    assert redact(text) == expected
    assert redact(expected) == expected


@pytest.mark.parametrize(
    "text",
    [
        "maxTokens: 100, tokenizer=bpe",
        "a risk-assessment-for-the-whole-quarter",
        "the bearer certificate, and bearer bonds.",
        "ssh://git@example.com/repo and http://example.com:8000/a@b",
        "if token == expected: go()",
        "Forgot your password? Reset it.",
        "PWD=/workspace",
        "curl -u ada https://example.com --user-agent a:b",
        "curl example.com && docker run -u 1000:1000 app",
        "curl example.com\ndate -u +%H:%M",
        "password=",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert redact(text) == text


@pytest.mark.parametrize(
    "name",
    ["apiKey", "APIKey", "x-api-key", "OPENAI_KEY", "PGPASSWORD", "client_secret", "accessToken", "sessionId", "pwd"],
)
def test_names_of_credentials_are_recognised(name):
    assert is_credential_name(name)


@pytest.mark.parametrize("name", ["key", "sortKey", "keyword", "token_count", "inputTokens", "secretary", "author", ""])
def test_names_that_only_look_alike_are_not(name):
    assert not is_credential_name(name)


def test_json_is_redacted_by_name_and_by_shape_without_changing_the_original():
    value = {"headers": {"Authorization": ["x"]}, "notes": ["password=x", 1], "hasSecret": True, "token": None}
    assert redact_json(value) == {
        **value,
        "headers": {"Authorization": "[redacted]"},
        "notes": ["password=[redacted]", 1],
    }
    assert value["notes"][0] == "password=x"


PIECES = ["password", "token", "name", "=", ": ", " ", '"', "'", ";", ", ", "\n", "x", "Bearer ", "a1b2c3", "?", "--"]


@settings(derandomize=True, max_examples=500, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_redacting_twice_changes_nothing_more(text):
    assert redact(redact(text)) == redact(text)


def test_a_signing_secret_a_pass_variable_and_an_xml_password_are_redacted():
    text = f"whsec_{'made+up/' * 5}= DB_PASS=hunter2 first_pass=done <password>hunter2</password>"
    assert redact(text) == "[redacted] DB_PASS=[redacted] first_pass=done <password>[redacted]</password>"
