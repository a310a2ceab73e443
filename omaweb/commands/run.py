import json
import secrets
from pathlib import Path
from typing import Any, NoReturn

import click

from common.client import Client, printable, with_client
from common.errors import Refusal
from omaweb.run_client.follow import cancelling_on_interrupt, follow, start
from omaweb.run_client.order import Order
from omaweb.run_client.progress import Progress
from omaweb.run_client.results import Results

RUN_FAILED, REFUSED, BROKEN = 1, 2, 3

FILE = click.Path(dir_okay=False, path_type=Path, readable=False)


class RunCommand(click.Command):
    """Gives every failure open-multi-agent's exit code and, under --json, its shape."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        as_json = "--json" in args  # Parsing empties the list.
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            if as_json:
                _print({"error": {"kind": "usage", "message": error.format_message()}})
            raise

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except Refusal as refusal:
            if refusal.status >= 500:
                _fail(ctx, BROKEN, "runtime", refusal.message)
            _fail(ctx, REFUSED, {"USAGE": "usage", "IO": "io"}.get(refusal.code, "validation"), refusal.message)
        except (click.exceptions.Exit, BrokenPipeError):
            raise
        except Exception as error:
            _fail(ctx, BROKEN, "internal", f"{type(error).__name__}: {error}")


@click.command("run", cls=RunCommand)
@click.argument("what", metavar="[GOAL | FILE]", required=False)
@click.option("--goal", help="The goal, whatever it looks like. - reads it from standard input.")
@click.option("--file", "-f", type=FILE, help="A tasks file or a plan, whatever it is called.")
@click.option("--plan", "saved_plan", metavar="NAME", help="A saved plan.")
@click.option("--team", "-t", metavar="NAME | FILE", help="A saved team or a team file. Replaces a file's or plan's.")
@click.option("--agent", metavar="NAME", help="Give the goal to this agent alone.")
@click.option("--attach", type=FILE, multiple=True, help="Put a file in the run's workspace. Repeats.")
@click.option("--plan-only", is_flag=True, help="Print the plan, and run no task.")
@click.option("--mode", type=click.Choice(["single", "team"]), help="Overrule the router.")
@click.option("--orchestrator", type=FILE, help="A file of orchestrator settings, laid over the team's.")
@click.option("--coordinator", type=FILE, help="A file of coordinator settings, laid over the team's.")
@click.option("--set", "options", metavar="KEY=VALUE", multiple=True, help="An option, such as maxConcurrency=2.")
@click.option("--meta", metavar="KEY=VALUE", multiple=True, help="Label the run. Repeats.")
@click.option("--idempotency-key", metavar="KEY", help="The same command with the same key follows the same run.")
@click.option("--detach", is_flag=True, help="Print the run's id and do not wait.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document in place of the answer.")
@click.option("--quiet", "-q", is_flag=True, help="Show only approvals and errors on standard error.")
@with_client
def command(
    client: Client, idempotency_key: str | None, detach: bool, as_json: bool, quiet: bool, **arguments: Any
) -> None:
    """Run a goal, a tasks file or a plan on a server, and print the answer.

    Ctrl-C cancels the run. The exit code is 0 if it succeeded, 1 if it did not, 2 if it was refused, and 3 otherwise.
    """
    order = Order(**arguments)
    body = order.request_body(client)
    results = Results()
    with cancelling_on_interrupt() as interrupted:
        run = start(client, body, idempotency_key or secrets.token_hex(16))
        if detach and not interrupted.is_set():
            brief = {"runId": run["id"], "status": run["status"], "url": f"{client.url}/runs/{run['id']}"}
            _print(brief if as_json else run["id"])
            return
        with Progress(client, run["id"], quiet=quiet) as progress:
            run = follow(client, run["id"], interrupted, [progress.see, results.see])
            progress.conclude(run)
    if as_json:
        _print(results.document(body, run, f"{client.url}/runs/{run['id']}"))
    elif run["status"] == "ok" and any((task["error"] or {}).get("code") == "PLAN_ONLY" for task in run["tasks"]):
        _print(client.patiently(lambda: client.get(f"/runs/{run['id']}/plan")))
    elif run["output"]:
        _print(run["output"])
    if run["status"] != "ok":
        raise click.exceptions.Exit(RUN_FAILED)


def _print(value: str | dict[str, Any]) -> None:
    if isinstance(value, str):
        click.echo(printable(value))
    else:
        # What `printable` would replace is escaped instead, so that JSON loses nothing.
        text = json.dumps(value, indent=2, ensure_ascii=False)
        click.echo(text if printable(text) == text else json.dumps(value, indent=2))


def _fail(ctx: click.Context, exit_code: int, kind: str, message: str) -> NoReturn:
    click.echo(f"Error: {printable(message)}", err=True)
    if ctx.params["as_json"]:
        _print({"error": {"kind": kind, "message": message}})
    ctx.exit(exit_code)
