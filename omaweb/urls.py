from django.urls import include, path

from omaweb.api import api

PAGES = [
    "omaweb.accounts.urls",
    "omaweb.operations.urls",
    "teams.pages.providers",
    "teams.pages.connectors",
    "teams.pages.teams",
    "runs.pages.home",
    "runs.pages.run_list",
    "runs.pages.plans",
    "runs.pages.files",
    "runs.viewer.urls",
    "approvals.urls",
    "evals.urls",
]

urlpatterns = [path("api/v1/", api.urls), *(path("", include(module)) for module in PAGES)]

handler400 = "omaweb.errors.bad_request"
handler404 = "omaweb.errors.not_found"
handler500 = "omaweb.errors.server_error"
