from django.urls import path

from approvals.pages import inbox, notifications

urlpatterns = [
    path("inbox", inbox.inbox),
    path("inbox/waiting", inbox.waiting),
    path("inbox/count", inbox.count),
    path("settings/notifications", notifications.overview),
    path("settings/notifications/new/<medium>", notifications.add),
    path("settings/notifications/<int:pk>", notifications.change),
    path("settings/notifications/<int:pk>/test", notifications.test),
    path("settings/notifications/<int:pk>/delete", notifications.delete),
    path("settings/notifications/deliveries/<delivery_id>/retry", notifications.retry),
]
