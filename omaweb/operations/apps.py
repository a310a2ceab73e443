from django.apps import AppConfig


class OperationsConfig(AppConfig):
    name = "omaweb.operations"

    def ready(self) -> None:
        from omaweb.operations.retention import prune_when_due
        from omaweb.operations.run_log import log_runs
        from runs import hooks

        hooks.sweep(prune_when_due)
        log_runs()
