import asyncio
from contextlib import AbstractContextManager, nullcontext

import click
import uvloop
from django.conf import settings
from django.urls import get_resolver
from filelock import FileLock, Timeout

from common.errors import Refusal
from common.loop import adopt
from omaweb.startup import set_up


@click.command("serve")
@click.option("--host", default="127.0.0.1", show_default=True)
@click.option("--port", default=8000, show_default=True, type=click.IntRange(0, 65535))
def command(host: str, port: int) -> None:
    """Migrate and serve. Without OMAWEB_REDIS_URL, this one process also runs the runs."""
    # Daphne makes its event loop when it is imported.
    asyncio.set_event_loop_policy(uvloop.EventLoopPolicy())
    from omaweb.server import web

    adopt(web.loop)
    set_up()
    with _the_data_directory():
        listener = web.listen_on(host, port)
        url = settings.PUBLIC_URL = settings.PUBLIC_URL or _local_url(host, listener.getsockname()[1])

        from omaweb import asgi
        from omaweb.accounts.first_admin import setup_path
        from omaweb.server import process
        from teams.starters import install_starter_team

        install_starter_team()
        first_admin = setup_path()
        get_resolver().url_patterns  # noqa: B018 - imports every view now, not during the first request
        process.tune()
        worker = process.new_worker() if settings.EMBEDDED else None

        def on_ready() -> None:
            asgi.http.start()
            process.run_until_signalled(worker)
            click.echo(f"omaweb is serving {url}, with its data in {settings.DATA_DIR}")
            if first_admin:
                click.echo(f"Create the first admin with this one-time link: {url}{first_admin}")

        web.ListeningServer(asgi.application, listener, on_ready).run()


def _the_data_directory() -> AbstractContextManager[object]:
    """An embedded server takes over every unfinished run at its start, so there may be only one."""
    if not settings.EMBEDDED:
        return nullcontext()
    try:
        return FileLock(settings.DATA_DIR / "serve.lock").acquire(timeout=3)
    except Timeout:
        raise Refusal(f"Another omaweb is serving {settings.DATA_DIR}. Stop it, or set OMAWEB_DATA_DIR.") from None


def _local_url(host: str, port: int) -> str:
    name = "127.0.0.1" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    return f"http://{name}:{port}"
