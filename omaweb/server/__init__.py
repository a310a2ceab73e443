"""The processes: Daphne for pages, sockets and the API, and Celery for runs."""
