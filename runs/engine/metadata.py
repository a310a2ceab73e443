from typing import Any


def checked_task_metadata(metadata: dict[str, Any]) -> dict[str, Any]:
    return metadata


def checked_run_metadata(metadata: dict[str, Any]) -> dict[str, Any]:
    return metadata
