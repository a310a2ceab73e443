"""The `omaweb` command. Each module in `omaweb.commands` is a subcommand, imported only when it is used."""

import importlib
import os
import pkgutil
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

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except Refusal as refusal:
            raise Refused(refusal.message) from None


@click.group(cls=Commands)
@click.version_option(package_name="omaweb")
def main() -> None:
    """Plan, run, approve, replay and test teams of LLM agents."""
    os.environ["DJANGO_SETTINGS_MODULE"] = "omaweb.settings"
