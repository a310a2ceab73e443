"""The sizes past which input is refused. Each is an `OMAWEB_` environment variable."""

from pydantic import ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from common.errors import Issue, Refusal


class EnvironmentSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="OMAWEB_", env_ignore_empty=True)

    def __init__(self) -> None:
        try:
            super().__init__()
        except ValidationError as error:
            issues = [Issue(each["msg"], f"OMAWEB_{each['loc'][0]}".upper()) for each in error.errors()]
            raise Refusal(issues=issues) from None


class Limits(EnvironmentSettings):
    max_tasks: int = 5_000
    max_agents: int = 100
    max_goal_chars: int = 100_000
    max_body_bytes: int = 10 * 2**20
    max_upload_bytes: int = 50 * 2**20
    max_nesting: int = 64
    max_cases: int = 50_000


limits = Limits()


def enforce_limit(name: str, actual: int, what: str, refusal: type[Refusal] = Refusal) -> None:
    """Refuse `actual` of `what` if the limit called `name` is lower."""
    limit = getattr(limits, name)
    if actual > limit:
        raise refusal(f"Too many {what}: the limit is {limit:,} (OMAWEB_{name.upper()}).", code="LIMIT_EXCEEDED")
