from pathlib import Path

import click

from omaweb.startup import connect


@click.command("restore")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--new-secret-key", is_flag=True, help="The old key is lost. Stored keys must be entered again.")
def command(file: Path, new_secret_key: bool) -> None:
    """Load the backup FILE into an empty installation, on SQLite or PostgreSQL."""
    connect()  # Without migrating, because the backup says which migrations to apply.
    from omaweb.operations.restore import restore

    manifest = restore(file, new_secret_key)
    click.echo(f"Restored {manifest.summary}, as of {manifest.made_at:%Y-%m-%d %H:%M} UTC.")
