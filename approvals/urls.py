from django.urls import path

from approvals.pages import editing, inbox, notifications, request

urlpatterns = [
    path("inbox", inbox.inbox),
    path("inbox/waiting", inbox.waiting),
    path("inbox/count", inbox.count),
    path("inbox/<approval_id>", request.show),
    path("inbox/<approval_id>/state", request.state),
    path("inbox/<approval_id>/decision", request.decide),
    path("inbox/<approval_id>/edit", editing.edit),
    path("settings/notifications", notifications.overview),
    path("settings/notifications/new/<medium>", notifications.add),
    path("settings/notifications/<int:pk>", notifications.change),
    path("settings/notifications/<int:pk>/test", notifications.test),
    path("settings/notifications/<int:pk>/delete", notifications.delete),
    path("settings/notifications/deliveries/<delivery_id>/retry", notifications.retry),
]
