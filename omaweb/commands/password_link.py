import click

from common.client import DEFAULT_URL
from common.errors import NotFound
from omaweb.startup import set_up


@click.command("password-link")
@click.argument("name")
def command(name: str) -> None:
    """Print a one-time link with which the user NAME chooses a new password."""
    set_up()
    from django.conf import settings

    from omaweb.accounts.links import password_path
    from omaweb.accounts.people import admins, named

    if (user := named(name)) is None:
        known = ", ".join(admins().values_list("username", flat=True)) or "none"
        raise NotFound(f"There is nobody called {name}. Admins: {known}.")
    click.echo((settings.PUBLIC_URL or DEFAULT_URL) + password_path(user))
