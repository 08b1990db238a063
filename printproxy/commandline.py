"""What the command-line programs share: commands found by name, and errors without tracebacks."""

import importlib
import io
import os
import pkgutil
import sys
from collections.abc import Callable
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from printproxy.errors import PrintProxyError
from printproxy.terminal import printable

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def commands_in(package: str) -> type[TyperGroup]:
    """A group with a command for each module of `package`, imported only when it is used."""

    class LazyGroup(TyperGroup):
        def list_commands(self, ctx: Any) -> list[str]:
            modules = pkgutil.iter_modules(importlib.import_module(package).__path__)
            return [module.name.replace("_", "-") for module in modules]

        def get_command(self, ctx: Any, cmd_name: str) -> Any:
            if cmd_name not in self.list_commands(ctx):
                return None
            module = importlib.import_module(f"{package}.{cmd_name.replace('-', '_')}")
            single = typer.Typer(add_completion=False, rich_markup_mode=None)
            single.command(cmd_name)(module.command)
            return typer.main.get_command(single)

    return LazyGroup


def run(program: Callable[[], object]) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # the locale may lack a receipt's letters
    try:
        program()
    except (PrintProxyError, OSError) as error:
        hint = ""
        if isinstance(error, PermissionError) and os.geteuid():
            hint = ". Try again with sudo."
        print(f"Error: {printable(str(error))}{hint}", file=sys.stderr)
        sys.exit(error.exit_code if isinstance(error, PrintProxyError) else 1)
