"""Workers stream only the runs that a browser says it is watching."""

from common.live import publish

WORKERS_GROUP = "workers"
WATCH_INTERVAL_S = 5


def run_group(run_id: str) -> str:
    """Receives `run.changed` with the last committed `seq`, and `run.delta` with parts of replies."""
    return f"run.{run_id}"


def watch(run_id: str) -> None:
    """Repeat it every WATCH_INTERVAL_S. Each time, the replies in flight are sent again from their start."""
    publish(WORKERS_GROUP, {"type": "run.watched", "run": run_id})
