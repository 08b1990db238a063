import sys
from typing import Annotated

import typer

from printproxy.remote.qqq.admin import HostUrl, TokenFile, admin_path, as_admin
from printproxy.remote.qqq.terminal import CaFile, checked, when
from printproxy.remote.qqq.wire.identity import CreateEnrollmentRequest, EnrollmentCode
from printproxy.system.terminal import say


def command(
    name: Annotated[str, typer.Argument(metavar="NAME", help="What to call the new device.")],
    host: HostUrl,
    token_file: TokenFile,
    facility: Annotated[str, typer.Option(metavar="ID", help="Where it stands.")] = "main",
    ca_file: CaFile = None,
) -> None:
    """Issue a code that enrolls one device at a QQQ host."""
    request = checked(CreateEnrollmentRequest, facilityId=facility, deviceName=name)
    path = admin_path("enrollments")
    code = as_admin(
        host, token_file, ca_file, lambda admin: admin.call("POST", path, EnrollmentCode, request)
    )
    say(code.enrollment_code)
    print(f"The code works once, until {when(code.expires_at)}.", file=sys.stderr)
