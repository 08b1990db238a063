"""Outside programs and rights that tests need. Without one a test skips, but fails in CI."""

import os
import shutil
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
SCRIPTS = Path(sys.executable).parent
SEARCH_PATH = os.pathsep.join(
    [str(SCRIPTS), str(ROOT / ".tools/bin"), os.environ["PATH"], "/usr/sbin", "/sbin"]
)


def lacking(what):
    if os.environ.get("CI") == "true":
        pytest.fail(f"needs {what}")
    pytest.skip(f"needs {what}")


def need(program):
    """The program's full path."""
    return shutil.which(program, path=SEARCH_PATH) or lacking(program)


def need_root():
    if os.geteuid():
        lacking("root")
