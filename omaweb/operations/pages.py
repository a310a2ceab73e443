from django.conf import settings
from django.contrib import messages
from django.db import connection
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from common.access import user_of
from omaweb.operations.retention import delete_run, retention
from omaweb.operations.status import current_status


def status(request: HttpRequest) -> HttpResponse:
    context = {
        "state": current_status(),
        "embedded": settings.EMBEDDED,
        "database": connection.display_name,
        "retention_days": retention.retention_days,
    }
    return render(request, "operations/status.html", context)


@require_POST
def delete(request: HttpRequest, run_id: str) -> HttpResponse:
    delete_run(run_id, user_of(request))
    messages.success(request, "Deleted the run.")
    return redirect("/runs")
