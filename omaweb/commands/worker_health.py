import socket

import click

from omaweb.startup import connect


@click.command("worker-health")
def command() -> None:
    """Fail unless a worker on this host holds a lease. For container health checks."""
    connect()
    from omaweb.operations.health import live_workers

    if not live_workers().filter(name__startswith=f"{socket.gethostname()}:").exists():
        raise click.ClickException("No worker on this host holds a lease.")
