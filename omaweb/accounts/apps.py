from django.apps import AppConfig


class AccountsConfig(AppConfig):
    name = "omaweb.accounts"

    def ready(self) -> None:
        import omaweb.celery  # noqa: F401 - makes it the app that shared tasks are sent through
        from omaweb.accounts.audit import start_auditing

        start_auditing()
