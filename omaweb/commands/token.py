import click

from omaweb.startup import set_up


@click.command("token")
@click.argument("name")
@click.option("--role", "roles", multiple=True, type=click.Choice(["viewer", "operator", "reviewer", "admin"]))
def command(name: str, roles: tuple[str, ...]) -> None:
    """Print a new API token for the user NAME, creating the user if needed."""
    set_up()
    from omaweb.accounts.tokens import token_for_username

    click.echo(token_for_username(name, roles))
