"""Tell a plan artifact from a tasks file. `omaweb run` uses this too, so it imports no Django."""

from typing import Any

from common.documents import read_document
from common.errors import Refusal


def read_plan_file(source: bytes) -> dict[str, Any]:
    """The fields of a run request that the file gives. A bare list is taken for the tasks."""
    document = read_document(source)
    if isinstance(document, list):
        return {"tasks": document}
    if not (isinstance(document, dict) and document.keys() & {"tasks", "plan"}):
        raise Refusal("This is neither a plan nor a tasks file: it has no `tasks`.", code="INVALID_FILE")
    return {"plan": document} if "version" in document else document
