"""`printproxy-remote`: each command is a module in `printproxy.remote.commands`."""

from printproxy import commandline, extras

app = commandline.program_of(
    "printproxy.remote.commands",
    "Print jobs from a server elsewhere, over a connection that this site opens.\n\n"
    "Only the commands that run at the site need the config file.",
)


def main() -> None:
    commandline.run(_run_if_installed)


def _run_if_installed() -> None:
    extras.require("remote")
    app()
