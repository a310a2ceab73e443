import click

from omaweb.startup import set_up


@click.command("prune")
@click.option("--days", type=click.IntRange(0, 36_500), help="[default: OMAWEB_RETENTION_DAYS, else delete no run]")
@click.option("--dry-run", is_flag=True, help="Only count the runs.")
def command(days: int | None, dry_run: bool) -> None:
    """Delete the runs that ended more than --days ago, and the files that no run uses."""
    set_up()
    from omaweb.operations.retention import older_than, prune, retention

    days = retention.retention_days if days is None else days
    if dry_run:
        click.echo(f"Would delete {0 if days is None else older_than(days).count():,} runs.")
    else:
        pruned = prune(days)
        click.echo(f"Deleted {pruned.runs:,} runs and {pruned.files:,} files.")
