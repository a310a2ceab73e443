from django.urls import include, path

from runs.viewer import actions, compare, forking, pages

_below_a_run = [
    path("summary", pages.summary),
    path("spans/<slug:span_id>", pages.inspector),
    path("panels/<slug:name>", pages.panel),
    path("events/<int:seq>", pages.event),
    path("answer.md", pages.answer_file),
    path("plan.json", pages.plan_file),
    path("receipt.json", pages.receipt_file),
    path("viewer.html", pages.offline_file),
    path("cancel", actions.cancel),
    path("retry", actions.retry),
    path("replay", actions.replay),
    path("follow-up", actions.follow_up),
    path("fork", forking.fork_page),
    path("compare", compare.choose),
    path("compare/<slug:other_id>", compare.compare),
    path("compare/<slug:other_id>/part", compare.compare_part),
]

urlpatterns = [path("runs/<slug:run_id>", pages.run_page), path("runs/<slug:run_id>/", include(_below_a_run))]
