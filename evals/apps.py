from django.apps import AppConfig


class EvalsConfig(AppConfig):
    name = "evals"

    def ready(self) -> None:
        from auditlog.registry import auditlog

        from evals import batches, progress
        from evals.models import EvalSet, Gate, SavedPolicy, SetVersion
        from runs import hooks
        from runs.engine.events import RunFinished

        hooks.after_commit(RunFinished, batches.on_run_finished)
        hooks.sweep(progress.sweep)

        auditlog.register(EvalSet, include_fields=["name", "baseline"])
        auditlog.register(SetVersion, include_fields=["version", "description", "defaults", "case_count", "updated_at"])
        auditlog.register(SavedPolicy, include_fields=["name", "source"])
        auditlog.register(Gate, include_fields=["target", "status", "stop_reason"])
