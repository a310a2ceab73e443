from django.apps import AppConfig


class ApprovalsConfig(AppConfig):
    name = "approvals"

    def ready(self) -> None:
        from auditlog.registry import auditlog

        from approvals import ledger, projectors
        from approvals.models import Destination, Edit, Vote
        from approvals.notifications import outbox
        from runs import hooks
        from runs.engine.events import ApprovalRequested, ApprovalWithdrawn, RunFinished

        hooks.project(ApprovalRequested, projectors.open_request)
        hooks.project(ApprovalWithdrawn, projectors.withdraw_request)
        hooks.project(RunFinished, projectors.finish_run)
        hooks.sweep(ledger.expire_overdue)
        hooks.sweep(outbox.hint_at_due)

        entry = ["approval", "version", "request_hash", "reviewer"]
        auditlog.register(Vote, include_fields=[*entry, "decision", "reason"])
        auditlog.register(Edit, include_fields=entry)
        auditlog.register(Destination, exclude_fields=["id", "url", "secret", "deliveries"])
