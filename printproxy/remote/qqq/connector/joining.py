"""What a person does once: enroll the site, or sign it in again."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass

from printproxy.remote.jobs.journal import Journal
from printproxy.remote.qqq.client import UnreachableError
from printproxy.remote.qqq.connector.device import AGENT_VERSION, DeviceClient
from printproxy.remote.qqq.connector.enrollment import Enrollment, EnrollmentFile
from printproxy.remote.qqq.connector.session import SessionClient
from printproxy.remote.qqq.origin import HostAddress
from printproxy.remote.qqq.wire.conventions import LEGACY_BASE, NATIVE_BASE, Empty
from printproxy.remote.qqq.wire.identity import EnrollRequest, EnrollResponse
from printproxy.system.errors import PrintProxyError

# Asked for only once the host is known to take a password.
Login = Callable[[], tuple[str, str]]


@dataclass(frozen=True)
class Application:
    origin: HostAddress
    code: str
    device_name: str
    login: Login | None  # for the native transport


async def enroll(file: EnrollmentFile, application: Application) -> Enrollment:
    request = EnrollRequest(
        enrollment_code=application.code,
        device_name=application.device_name,
        agent_version=AGENT_VERSION,
    )
    async with SessionClient(application.origin) as client:
        path, user = f"{LEGACY_BASE}/enroll", None
        if application.login:
            await _sign_in(client, application.login)
            path, user = f"{NATIVE_BASE}/devices/enroll", await client.identity()
        try:
            granted = await client.call("POST", path, EnrollResponse, request)
        except UnreachableError as error:
            raise PrintProxyError(f"{error}. If the code is now refused, get a new one") from None
    enrollment = Enrollment(
        url=application.origin.url,
        authority_pem=application.origin.authority_pem,
        transport="native" if user else "legacy",
        scope=f"qqq/{secrets.token_hex(6)}",
        device_id=granted.device_id,
        device_token=granted.device_token,
        poll_interval_seconds=granted.poll_interval_seconds,
        user=user.model_copy(update={"device_id": granted.device_id}) if user else None,
        session_token=client.token,
    )
    file.save(enrollment)
    return enrollment


async def check_replaceable(file: EnrollmentFile) -> None:
    """An earlier enrollment must not be dropped by accident while it has work in hand."""
    if not file.path.exists():
        return
    earlier = file.load()
    try:
        with Journal(file.folder, earlier.scope) as journal:
            if not (await journal.unfinished() or await journal.outbox.pending()):
                return
        reason = "it has jobs or reports to finish"
    except PrintProxyError:
        reason = "its connector is running"
    raise PrintProxyError(
        f"this site is enrolled at {earlier.url}, and {reason}: add --replace to go ahead"
    )


async def sign_in_again(file: EnrollmentFile, login: Login) -> None:
    """Store a new session. A legacy device is bound to the user, and is native from then on."""
    enrollment = file.load()
    async with SessionClient(enrollment.origin) as client:
        await _sign_in(client, login)
        user = (await client.identity()).model_copy(update={"device_id": enrollment.device_id})
    if enrollment.user not in (None, user):
        raise PrintProxyError("this device belongs to another user or tenant")
    changes = {"transport": "native", "user": user, "session_token": client.token}
    async with DeviceClient(file, enrollment.model_copy(update=changes)) as device:
        if enrollment.transport == "legacy":
            await device.tell("POST", device.path("bind"), Empty())
        else:
            await device.confirm_identity()
    file.save(device.enrollment)


async def _sign_in(client: SessionClient, login: Login) -> None:
    await client.discover()
    await client.require_password_sign_in()
    await client.sign_in(*login())
