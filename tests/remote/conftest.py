import subprocess
import sys

import pytest

from tests.programs import ROOT, SCRIPTS
from tests.remote.cupsd import cupsd

__all__ = ["cupsd"]


@pytest.fixture
def launch_remote(cleanup):
    """Start `printproxy-remote`, to be killed afterwards, or at the step that `dying` names."""

    def launch(*arguments, dying=None):
        program = [SCRIPTS / "printproxy-remote"]
        if dying:
            program = [sys.executable, "-P", ROOT / "tests/remote/dying.py", *dying.split()]
        process = cleanup.enter_context(subprocess.Popen([*program, *map(str, arguments)]))
        cleanup.callback(process.kill)
        return process

    return launch
