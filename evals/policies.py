"""Saved gate policies."""

from django.contrib.auth.models import User

from common.access import OPERATE, require
from common.db import write_transaction
from common.documents import read_document, write_yaml
from common.errors import NotFound
from common.schema import Spec
from common.text import clean, excerpt
from evals.formats.policy import Policy
from evals.models import SavedPolicy
from teams.policies import Name


class PolicyName(Spec):
    name: Name


def read_policy(source: str) -> Policy:
    return Policy.parse(read_document(source))


def policy_text(policy: Policy) -> str:
    """YAML, or nothing for a policy that only errors can fail."""
    settings = policy.to_json()
    return write_yaml(settings) if settings else ""


def get_policy(name: str) -> SavedPolicy:
    if saved := SavedPolicy.objects.filter(name=clean(name)).first():
        return saved
    raise NotFound(f"There is no policy called {excerpt(name, 100)}. GET /api/v1/policies lists them.")


def resolve_policy(policy: Policy | str) -> tuple[Policy, str | None]:
    """The policy, and its name if it is a saved one. Text is a name, or else a policy in YAML."""
    if isinstance(policy, Policy):
        return policy, None
    if ":" in policy and not SavedPolicy.objects.filter(name=policy).exists():
        return read_policy(policy), None
    return read_policy(get_policy(policy).source), policy


def save_policy(name: str, source: str, user: User) -> SavedPolicy:
    require(user, OPERATE, "change policies")
    name = PolicyName.parse({"name": name}).name
    read_policy(source)
    with write_transaction():
        return SavedPolicy.objects.update_or_create(name=name, defaults={"source": clean(source)})[0]


def delete_policy(name: str, user: User) -> None:
    require(user, OPERATE, "delete policies")
    with write_transaction():
        get_policy(name).delete()
