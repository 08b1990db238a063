"""`printproxy-remote`, killed at one step: before|after MODULE:CLASS.METHOD ARGUMENTS..."""

import os
import pkgutil
import signal
import sys

from printproxy.remote import cli


def kill_at(moment, place):
    owner_name, _, name = f"printproxy.remote.{place}".rpartition(".")
    owner = pkgutil.resolve_name(owner_name)
    step = getattr(owner, name)

    async def last_step(*arguments, **options):
        if moment == "after":
            await step(*arguments, **options)
        os.kill(os.getpid(), signal.SIGKILL)

    setattr(owner, name, last_step)


if __name__ == "__main__":
    kill_at(sys.argv.pop(1), sys.argv.pop(1))
    cli.main()
