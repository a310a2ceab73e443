from pathlib import Path

import click

from omaweb.startup import set_up


@click.command("backup")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--with-secret-key", is_flag=True, help="Whoever reads the backup can then read every stored key.")
def command(file: Path, with_secret_key: bool) -> None:
    """Write the database and stored files to the zip FILE. The server may be running."""
    set_up()
    from django.conf import settings

    from omaweb.operations.backup import back_up

    manifest = back_up(file, with_secret_key)
    click.echo(f"Backed up {manifest.summary} from {settings.DATA_DIR} to {file}.")
    if not with_secret_key:
        click.echo(f"To restore it you also need the secret key in {settings.SECRET_KEY_FILE or 'OMAWEB_SECRET_KEY'}.")
