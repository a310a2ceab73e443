from django.apps import AppConfig


def hide_secret(value: str) -> str:
    """What the audit log shows for a key, so that a change is visible and the key is not."""
    return value if value in ("", "None") else "[hidden]"


class TeamsConfig(AppConfig):
    name = "teams"

    def ready(self) -> None:
        from auditlog.registry import auditlog

        auditlog.register(self.get_model("Team"), include_fields=["name", "version", "definition"])
        for model in ("Provider", "Connector"):
            auditlog.register(
                self.get_model(model),
                include_fields=["name", "config", "secret"],
                mask_fields=["secret"],
                mask_callable="teams.apps.hide_secret",
            )
