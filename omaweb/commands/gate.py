import json
import signal
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from time import monotonic
from typing import Any, NoReturn

import click
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from common.client import Client, printable, with_client
from common.documents import read_document
from common.errors import Refusal
from evals.formats.report_files import REPORT_FILES
from evals.formats.set_files import FILE_ENDINGS
from omaweb.run_client.arguments import read_file, read_object, read_pairs

GATE_FAILED, REFUSED, BROKEN, INTERRUPTED = 1, 2, 3, 130
POLL_S = 1
LOG_INTERVAL_S = 10
REPORTS: dict[str, str] = {name: file.filename for name, file in REPORT_FILES.items()}


class GateCommand(click.Command):
    """Python and click both exit 1 for a crash or Ctrl-C, which CI would take for a gate that failed."""

    def invoke(self, ctx: click.Context) -> Any:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            passed = super().invoke(ctx)
        except KeyboardInterrupt:
            _exit(ctx, INTERRUPTED, "Interrupted.")
        except Refusal as refusal:
            _exit(ctx, BROKEN if refusal.status >= 500 else REFUSED, refusal.message)
        except TimeoutError as error:
            _exit(ctx, BROKEN, str(error))
        except OSError as error:
            _exit(ctx, REFUSED, f"{error.filename}: {error.strerror}.")
        except Exception as error:
            _exit(ctx, BROKEN, f"{type(error).__name__}: {error}")
        ctx.exit(0 if passed is True else GATE_FAILED)


@click.command("gate", cls=GateCommand)
@click.option("--set", "eval_set", required=True, metavar="NAME[@VERSION] | FILE", help="A file is imported first.")
@click.option("--team", required=True, metavar="NAME | FILE", help="A file is judged without being saved.")
@click.option("--policy", "--gate", required=True, metavar="NAME | FILE", help="What the eval must reach.")
@click.option("--scorers", multiple=True, metavar="TYPE | FILE", help="A scorer's type, or a list in a file. Repeats.")
@click.option("--baseline", metavar="ID | FILE | none", help="A gate or a JSON report, in place of the pinned one.")
@click.option("--agent", metavar="NAME", help="Give each case to this agent alone.")
@click.option("--plan", metavar="NAME | FILE", help="Run each case through this plan.")
@click.option("--tags", multiple=True, metavar="A,B", help="Only the cases that have any of these tags. Repeats.")
@click.option("--repeats", type=int, help="Runs of each case.")
@click.option("--concurrency", type=int, help="Cases at once.")
@click.option("--max-tokens", type=int, help="A budget for the whole eval.")
@click.option("--max-cost", type=float, help="A budget in dollars for the whole eval.")
@click.option("--auto-approve", is_flag=True, help="Approve plans, tasks and rounds, and reject tool calls.")
@click.option("--meta", multiple=True, metavar="KEY=VALUE", help="Label the eval and its runs. Repeats.")
@click.option("--timeout", type=click.FloatRange(0, min_open=True), metavar="SECONDS", help="Then cancel, and exit 3.")
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), default="eval-results", show_default=True)
@click.option("--report", "reports", multiple=True, type=click.Choice(list(REPORTS)), help="Only these. Repeats.")
@with_client
def command(client: Client, timeout: float | None, out: Path, reports: Sequence[str], **asked: Any) -> bool:
    """Run an eval set on a server, write its reports into a folder under --out, and print the verdict as JSON.

    The exit code is 0 if the gate passed, 1 if it failed, and 2 or more for any error. Ctrl-C cancels the eval.
    """
    out.mkdir(parents=True, exist_ok=True)
    gate_id = client.post("/gates", _request(client, **asked))["id"]
    url = f"{client.url}/evals/gates/{gate_id}"
    _say(url)
    try:
        gate = _wait(client, gate_id, timeout)
    except (KeyboardInterrupt, TimeoutError):
        with suppress(Refusal):
            client.post(f"/gates/{gate_id}/cancel")
        raise
    files = _write(client, gate, out / gate["report"]["evalRunId"], reports or list(REPORTS))
    verdict = gate["verdict"]
    for failure in verdict["failures"]:
        _say(f"Failed: {failure['message']}")
    for warning in verdict["warnings"]:
        _say(f"Warning: {warning}")
    _say(f"The gate {'passed' if verdict['pass'] else 'failed'}.")
    summary = {"id": gate_id, "url": url, "averages": gate["averages"], "reports": files, "verdict": verdict}
    click.echo(json.dumps(summary, indent=2))
    return verdict["pass"] is True


def _request(client: Client, eval_set: str, scorers: Sequence[str], meta: Sequence[str], **rest: Any) -> Any:
    return {
        **{name: _file_or_name(rest[name]) for name in ("team", "policy", "baseline", "plan")},
        **{name: rest[name] for name in ("agent", "repeats", "concurrency")},
        "scorers": [scorer for given in scorers for scorer in _scorers(given)],
        "tags": [tag.strip() for tag in ",".join(rest["tags"]).split(",") if tag.strip()],
        "budget": {"maxTokens": rest["max_tokens"], "maxCost": rest["max_cost"]},
        "autoApprove": rest["auto_approve"],
        "metadata": read_pairs("--meta", meta),
        "evalSet": _imported(client, Path(eval_set)) if _is_file(eval_set) else eval_set,
    }


def _is_file(given: str) -> bool:
    return given.lower().endswith(FILE_ENDINGS) or "/" in given


def _file_or_name(given: str | None) -> Any:
    return read_file(Path(given), read_object) if given and _is_file(given) else given


def _scorers(given: str) -> Any:
    if not _is_file(given):
        return [{"type": given}]
    found = read_file(Path(given), read_document)
    listed = found.get("scorers", found) if isinstance(found, dict) else found
    return listed if isinstance(listed, list) else [listed]


def _imported(client: Client, path: Path) -> str:
    saved = client.post("/evalset-files", files={"file": (path.name, read_file(path, bytes))})
    return f"{saved['name']}@{saved['version']}"


def _wait(client: Client, gate_id: str, timeout: float | None) -> Any:
    """A bar on a terminal. In a log, a line now and then."""
    console, began = Console(stderr=True), monotonic()
    columns = BarColumn(), MofNCompleteColumn(), TextColumn("{task.description}"), TimeElapsedColumn()
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        samples, logged = bar.add_task(""), began
        while True:
            gate = client.patiently(lambda: client.get(f"/gates/{gate_id}", wait=POLL_S, records=False))
            counts, ended = gate["progress"], gate["verdict"] is not None
            tally = f"{counts['passed']:,} passed, {counts['failed']:,} failed, {counts['error']:,} with errors"
            bar.update(samples, completed=counts["done"], total=counts["total"], description=tally)
            if ended or (bar.disable and monotonic() - logged >= LOG_INTERVAL_S):
                logged = monotonic()
                _say(f"{counts['done']:,} of {counts['total']:,} samples: {tally}")
            if ended:
                return gate
            if timeout and monotonic() - began > timeout:
                raise TimeoutError(f"The eval did not end within {timeout:g} s, and was cancelled.")


def _write(client: Client, gate: Any, folder: Path, formats: Sequence[str]) -> dict[str, str]:
    folder.mkdir(exist_ok=True)
    (folder / "verdict.json").write_text(json.dumps(gate["verdict"], indent=2) + "\n")
    for each in formats:
        download = partial(client.request, "GET", f"/gates/{gate['id']}/report", params={"format": each})
        (folder / REPORTS[each]).write_bytes(client.patiently(download).content)
    return {each: str(folder / REPORTS[each]) for each in formats}


def _say(line: str) -> None:
    # On one line, so that a model's words never start one: CI systems read such lines as commands.
    click.echo(" ".join(printable(line).split()), err=True)


def _exit(ctx: click.Context, code: int, message: str) -> NoReturn:
    click.echo(f"Error: {printable(message)}", err=True)
    ctx.exit(code)
