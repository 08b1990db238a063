"""Runs the system's administration programs."""

import shlex
import shutil
import subprocess

from printproxy.system.errors import PrintProxyError

SYSTEM_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"


class ProgramError(PrintProxyError):
    """A program is missing or failed; the message has its own words."""


def run(program: str, *arguments: str, feed: str = "") -> str:
    if not (found := shutil.which(program, path=SYSTEM_PATH)):
        raise ProgramError(f"{program} is not installed")
    # In its own session, so that Ctrl-C or a dropped login cannot cut a change in half.
    done = subprocess.run(
        [found, *arguments],
        input=feed,
        capture_output=True,
        text=True,
        errors="replace",
        start_new_session=True,
    )
    if done.returncode:
        said = (done.stderr or done.stdout).strip()
        raise ProgramError(f"`{shlex.join([program, *arguments])}` failed: {said}")
    return done.stdout
