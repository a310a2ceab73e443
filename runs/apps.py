from django.apps import AppConfig


class RunsConfig(AppConfig):
    name = "runs"

    def ready(self) -> None:
        from runs import otel, search_models  # noqa: F401 - the search tables are models of this app

        otel.register()
