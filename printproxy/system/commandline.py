"""What the command-line programs share: commands found by name, and errors without tracebacks."""

import importlib
import io
import os
import pkgutil
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from printproxy.system.errors import PrintProxyError
from printproxy.system.startup import load
from printproxy.system.terminal import printable

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
# Not checked here: some commands need no config, and run as users who may not read it.
_Config = Annotated[Path, typer.Option(metavar="FILE", readable=False, help="The config file.")]
_DEFAULT_CONFIG = Path("/etc/printproxy/printproxy.conf")  # `settings` is slow to import


def program_of(package: str, purpose: str, sections: Mapping[str, str]) -> typer.Typer:
    """A command for each module of `package`, imported only when it is used.

    `sections` has the headings of `--help`, each with the names of its commands.
    """

    class LazyGroup(TyperGroup):
        def list_commands(self, ctx: Any) -> list[str]:
            modules = pkgutil.iter_modules(importlib.import_module(package).__path__)
            return [module.name.replace("_", "-") for module in modules]

        def get_command(self, ctx: Any, cmd_name: str) -> Any:
            if cmd_name not in self.list_commands(ctx):
                return None
            module = load(f"{package}.{cmd_name.replace('-', '_')}")
            if isinstance(module.command, typer.Typer):  # one with commands of its own
                return typer.main.get_command(module.command)
            single = typer.Typer(add_completion=False, rich_markup_mode=None)
            single.command(cmd_name)(module.command)
            return typer.main.get_command(single)

        def format_commands(self, ctx: Any, formatter: Any) -> None:
            width = max(map(len, self.list_commands(ctx)))
            for heading, names in sections.items():
                commands = {name: self.get_command(ctx, name) for name in names.split()}
                room = formatter.width - width - 6
                with formatter.section(heading):
                    formatter.write_dl(
                        [
                            (name.ljust(width), one.get_short_help_str(room))
                            for name, one in commands.items()
                        ]
                    )

    program = typer.Typer(
        cls=LazyGroup,
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )

    @program.callback(help=purpose)
    def choose_config(ctx: typer.Context, config: _Config = _DEFAULT_CONFIG) -> None:
        ctx.obj = config

    return program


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
