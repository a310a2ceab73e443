"""This process's worker, if it has one, for the Celery task to find."""

from typing import Protocol


class Lookout(Protocol):
    def look_at(self, run_id: str) -> None: ...


worker: Lookout | None = None
