from typing import Any

from django.conf import settings
from django.db import models

from common.db import rows_of
from teams.spec import TeamSpec


class AdminResource(models.Model):
    """Something only an admin may define. `config` is safe to show; `secret` is encrypted."""

    name = models.CharField(max_length=100, unique=True)
    config = models.JSONField()
    secret = models.TextField(blank=True)
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return self.name

    @classmethod
    def stored(cls) -> list[tuple[Any, ...]]:
        """Each one's name, config and secret, as text that a cache can be keyed by."""
        return rows_of(f"SELECT name, CAST(config AS text), secret FROM {cls._meta.db_table} ORDER BY name")


class Provider(AdminResource):
    pass


class Connector(AdminResource):
    pass


class Team(models.Model):
    """`definition` is that of the latest version."""

    name = models.CharField(max_length=100, unique=True)
    version = models.PositiveIntegerField(default=1)
    definition = models.TextField()
    updated_at = models.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        return self.name

    @property
    def spec(self) -> TeamSpec:
        return TeamSpec.model_validate_json(self.definition)


class TeamVersion(models.Model):
    team = models.ForeignKey(Team, models.CASCADE, related_name="versions")
    number = models.PositiveIntegerField()
    definition = models.TextField()
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["team", "number"], name="one_team_version_per_number")]

    @property
    def spec(self) -> TeamSpec:
        return TeamSpec.model_validate_json(self.definition)
