import json
from collections.abc import Callable
from typing import IO, Any
from urllib.parse import quote

import click

from approvals.hidden import revealed
from common.client import Client, with_client

STATUSES = ["pending", "approved", "rejected", "sent_back", "expired", "withdrawn", "all"]

Json = dict[str, Any]
Command = Callable[..., Any]

json_option = click.option("--json", "as_json", is_flag=True, help="Print the server's JSON.")


def about_a_version(command: Command) -> Command:
    hash_option = click.option(
        "--hash", "request_hash", required=True, help="The hash that `show` printed, so that you decide what you read."
    )
    return click.argument("approval_id", metavar="ID")(hash_option(json_option(with_client(command))))


@click.group("approvals")
def command() -> None:
    """List, show, edit and decide approval requests."""


@command.command("list")
@click.option("--status", type=click.Choice(STATUSES), default="pending", show_default=True)
@click.option("--run", metavar="ID", help="Only this run's requests.")
@click.option("--mine", is_flag=True, help="Only those on which you can still vote.")
@click.option("--limit", type=click.IntRange(1, 1000), default=100, show_default=True)
@json_option
@with_client
def list_(client: Client, status: str, run: str | None, mine: bool, limit: int, as_json: bool) -> None:
    """List requests, newest first."""
    page = client.get("/approvals", status=None if status == "all" else status, run=run, mine=mine, limit=limit)
    if as_json:
        return _echo_json(page)
    for each in page["items"]:
        _echo(f"{each['id']}  {each['status']:9}  {each['kind']:8}  {each['title']}: {each['detail'][:60]}")
    if not page["items"]:
        click.echo("No request matches.", err=True)
    if page["nextCursor"]:
        click.echo("There are older ones. Raise --limit to see them.", err=True)
    return None


@command.command()
@click.argument("approval_id", metavar="ID")
@json_option
@with_client
def show(client: Client, approval_id: str, as_json: bool) -> None:
    """Print a request's exact content, and its hash."""
    approval = client.get(_path(approval_id))
    _report(approval, as_json)
    if not as_json:
        content = approval["content"]
        _echo("\n" + (json.dumps(content, indent=2, ensure_ascii=False) if content else "Its content was altered."))


@command.command()
@click.option("--reason", help="A comment for the record.")
@about_a_version
def approve(**given: Any) -> None:
    """Approve a request."""
    _decide("approve", **given)


@command.command()
@click.option("--reason", help="Why. After a tool call, the agent reads it.")
@about_a_version
def reject(**given: Any) -> None:
    """Reject a request."""
    _decide("reject", **given)


@command.command("send-back")
@click.option("--reason", required=True, help="What the coordinator should change.")
@about_a_version
def send_back(**given: Any) -> None:
    """Send a plan back to the coordinator."""
    _decide("revise", **given)


@command.command()
@click.option("--file", type=click.File("rb"), required=True, help="JSON or YAML with `tasks` or `arguments`.")
@about_a_version
def edit(client: Client, approval_id: str, request_hash: str, file: IO[bytes], as_json: bool) -> None:
    """Replace a plan's tasks or a call's arguments. That is not a vote."""
    from common.documents import read_document  # It brings pydantic, which doubles the time to start.

    change = read_document(file.read())
    if not isinstance(change, dict):
        raise click.BadParameter("Give an object with `tasks` or `arguments`.", param_hint="--file")
    _report(client.post(f"{_path(approval_id)}/edit", {**change, "requestHash": request_hash}), as_json)


def _decide(
    decision: str, client: Client, approval_id: str, request_hash: str, reason: str | None, as_json: bool
) -> None:
    body = {"decision": decision, "requestHash": request_hash, "reason": reason}
    _report(client.post(f"{_path(approval_id)}/decision", body), as_json)


def _report(approval: Json, as_json: bool) -> None:
    if as_json:
        return _echo_json(approval)
    count = f" ({len(approval['approvedBy'])} of {approval['quorum']} approvals)" if approval["quorum"] > 1 else ""
    facts = {
        "Request": approval["title"],
        "Status": approval["status"] + count,
        "Reason": approval["reason"],
        "Run": approval["run"],
        "Expires": approval["expiresAt"],
        "Hash": approval["requestHash"],
    }
    return _echo("\n".join(f"{name + ':':9}{value}" for name, value in facts.items() if value))


def _path(approval_id: str) -> str:
    return f"/approvals/{quote(approval_id, safe='')}"


def _echo(text: str) -> None:
    click.echo(revealed(text))


def _echo_json(answer: Json) -> None:
    click.echo(json.dumps(answer, indent=2))
