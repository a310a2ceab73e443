import hashlib

from django.conf import settings
from django.db import models
from django.utils import timezone


def hash_of(secret: str) -> str:
    """Tokens and links are long and random, so a fast hash protects them."""
    return hashlib.sha256(secret.encode()).hexdigest()


class ApiToken(models.Model):
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="api_tokens")
    name = models.CharField(max_length=100)
    hash = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)
    expires_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"{self.name} ({self.user})"

    @property
    def expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= timezone.now()


class OneTimeLink(models.Model):
    """Lets its holder choose `user`'s password or, without a user, create the first admin."""

    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, null=True, related_name="link")
    hash = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()
