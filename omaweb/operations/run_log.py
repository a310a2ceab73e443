"""A log line for each turn in a run's life. Goals, prompts and answers stay out of the log."""

import logging

from runs import hooks
from runs.engine.events import ApprovalRequested, RunFinished, RunStarted

logger = logging.getLogger(__name__)


def log_runs() -> None:
    # Each hook costs a run a hand-over to a thread, so none is registered for lines that nobody sees.
    if logger.isEnabledFor(logging.INFO):
        hooks.after_commit(RunStarted, _started)
        hooks.after_commit(ApprovalRequested, _asked)
        hooks.after_commit(RunFinished, _finished)


def _started(run_id: str, event: RunStarted) -> None:
    logger.info("Run started", extra={"run_id": run_id})


def _asked(run_id: str, event: ApprovalRequested) -> None:
    logger.info("Run asks for %s approval", event.kind, extra={"run_id": run_id})


def _finished(run_id: str, event: RunFinished) -> None:
    code = event.error and event.error.code
    outcome = f"{event.status} ({code})" if code else event.status
    logger.info("Run ended: %s", outcome, extra={"run_id": run_id, "status": event.status, "code": code})
