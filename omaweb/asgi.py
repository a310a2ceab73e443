"""Sockets and long polls live on the event loop. Views run in a fixed pool of threads.

Django's own ASGI handler starts a thread and a database connection for every request, with no bound on either.
"""

import os
from typing import Any, cast

from channels.routing import ProtocolTypeRouter, URLRouter
from django.core.wsgi import get_wsgi_application
from django.urls import path, re_path

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "omaweb.settings")
views = get_wsgi_application()

from omaweb.server.long_poll import LongPolls  # noqa: E402
from omaweb.server.sockets import ReadersOnly, TopicsConsumer, no_such_socket  # noqa: E402
from omaweb.server.view_threads import ViewThreads  # noqa: E402
from runs.viewer.sockets import websocket_urlpatterns  # noqa: E402

VIEW_THREADS = 12

sockets: list[Any] = [
    path("ws/live", cast(Any, TopicsConsumer.as_asgi())),
    *websocket_urlpatterns,
    re_path("", cast(Any, no_such_socket)),
]
http = LongPolls(ViewThreads(views, VIEW_THREADS))
application = ProtocolTypeRouter({"http": http, "websocket": ReadersOnly(cast(Any, URLRouter(sockets)))})
