"""`printproxy-remote`: each command is a module in `printproxy.remote.commands`."""

from printproxy.system import commandline, extras

app = commandline.program_of(
    "printproxy.remote.commands",
    "Print jobs from a server elsewhere, over a connection that this site opens.\n\n"
    "Only the commands that run at the site need the config file.",
    {
        "Print for a QQQ host": "qqq-enroll qqq-connector qqq-status qqq-test-print qqq-sign-in "
        "qqq-queued qqq-retry qqq-cancel",
        "Run a QQQ host": "qqq-host qqq-host-code qqq-host-approve qqq-host-printers "
        "qqq-host-submit qqq-host-jobs qqq-host-control qqq-host-settings qqq-host-user",
        "Print for a gRPC controller": "control-agent",
        "Run a gRPC controller": "control-controller control-add-agent control-remove-agent "
        "control-printers control-print control-result",
    },
)


def main() -> None:
    commandline.run(_run_if_installed)


def _run_if_installed() -> None:
    extras.require("remote")
    app()
