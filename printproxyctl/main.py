"""`printproxyctl`: each command is a module in `printproxyctl.commands`."""

from printproxy import commandline

app = commandline.program_of(
    "printproxyctl.commands",
    "Inspect and verify printproxy's archive, and test its printers.\n\n"
    "Exits 0 when all is well, 1 when it found a problem or failed, 2 on bad usage.",
)


def main() -> None:
    commandline.run(app)
