import click
import uvloop
from django.conf import settings

from common.errors import Refusal
from common.loop import adopt
from omaweb.startup import set_up


@click.command("worker")
def command() -> None:
    """Run runs, evals and notifications for the scaled-out profile."""
    adopt(loop := uvloop.new_event_loop())
    set_up()
    if settings.EMBEDDED:
        raise Refusal("A worker needs OMAWEB_REDIS_URL. Without it, `omaweb serve` runs the runs itself.")
    from omaweb.server import process

    process.tune()
    loop.call_soon(process.run_until_signalled, process.new_worker())
    loop.call_soon(click.echo, "The omaweb worker is ready.")
    loop.run_forever()
