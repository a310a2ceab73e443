"""The `omaweb` command. Each module in `omaweb.commands` is a subcommand, imported only when it is used."""

import ast
import importlib
import os
import pkgutil
from pathlib import Path
from typing import Any, cast

import click

from common.errors import Refusal
from omaweb import commands


class Refused(click.ClickException):
    exit_code = 2


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name.replace("_", "-") for module in pkgutil.iter_modules(commands.__path__)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        module = importlib.import_module(f"{commands.__name__}.{cmd_name.replace('-', '_')}")
        return cast(click.Command, module.command)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, _summary(name)) for name in self.list_commands(ctx)])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except Refusal as refusal:
            raise Refused(refusal.message) from None


def _summary(name: str) -> str:
    """Read from the source, because importing every command takes ten times as long."""
    source = Path(commands.__file__).with_name(f"{name.replace('-', '_')}.py").read_bytes()
    functions = {each.name: each for each in ast.parse(source).body if isinstance(each, ast.FunctionDef)}
    return click.Command(name, help=ast.get_docstring(functions["command"])).get_short_help_str(limit=200)


@click.group(cls=Commands)
@click.version_option(package_name="omaweb")
def main() -> None:
    """Plan, run, approve, replay and test teams of LLM agents."""
    os.environ["DJANGO_SETTINGS_MODULE"] = "omaweb.settings"
