from django.urls import path

from omaweb.operations import pages

urlpatterns = [path("settings/status", pages.status), path("runs/<run_id>/delete", pages.delete)]
