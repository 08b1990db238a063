"""Discovery, sign-in and enrollment."""

import base64
from sqlite3 import Connection

from starlette.responses import Response

from printproxy.remote.qqq.host import accounts, devices
from printproxy.remote.qqq.host.calls import ACCEPTED, SMALL_BODY, Call, answer
from printproxy.remote.qqq.wire.administration import Role
from printproxy.remote.qqq.wire.conventions import (
    EXTENSION_PREFIX,
    SESSION_COOKIES,
    Empty,
    RefusedError,
    Wire,
)
from printproxy.remote.qqq.wire.identity import (
    CONTROLS_CAPABILITY,
    Authentication,
    CoreVersion,
    EnrollRequest,
    PrintingRealtimeExtensionDiscovery,
    PrintingSessionIdentity,
    ProtocolVersionResponse,
    Session,
)

# Upstream's Windows connector will not start without all of these, though it uses few.
_FEATURES = ["version", "metaData", "processes", "processCancel", "extensions", "widgets"]


async def legacy_version(call: Call) -> Wire:
    return ProtocolVersionResponse(protocol_version=1, capabilities=[CONTROLS_CAPABILITY])


async def core_version(call: Call) -> Wire:
    printing = PrintingRealtimeExtensionDiscovery(
        name="printing", version="2.4.0", path_prefix=EXTENSION_PREFIX
    )
    return CoreVersion(
        api_version="1.8.0", features=_FEATURES, client_channels=["api"], extensions=[printing]
    )


async def authentication(call: Call) -> Wire:
    return Authentication(name="printproxy", type="TABLE_BASED")


async def manage_session(call: Call) -> Response:
    token = call.session_token
    await call.body(Empty)
    if basic := call.credential("basic"):
        token = await _sign_in(call, basic)
    else:
        await call.transact(lambda db: accounts.renew_session(db, token))
    life = int(accounts.SESSION_LIFE.total_seconds())
    return _with_cookies(call, Session(uuid=token), token, life)


async def logout(call: Call) -> Response:
    token = call.session_token
    await call.transact(lambda db: accounts.close_session(db, token))
    call.host.notify()
    return _with_cookies(call, Empty(), "", 0)


async def identity(call: Call) -> Wire:
    def work(db: Connection) -> Wire:
        user = accounts.session_user(db, call.session_token)
        device_id = call.device(db)["id"] if any(call.proof) else None
        return PrintingSessionIdentity(
            principal_id=user.name, tenant_id=user.tenant, device_id=device_id
        )

    return await call.transact(work)


async def enroll(call: Call) -> Wire:
    user = None
    if call.native:
        user = await call.transact(lambda db: call.user(db, Role.DEVICE))
    elif not call.host.legacy_enrollment:
        raise RefusedError(403, "this host enrolls devices on the native transport only")
    request = await call.body(EnrollRequest, SMALL_BODY)
    return await call.transact(lambda db: devices.enroll(db, request, user))


async def bind(call: Call) -> Wire:
    await call.body(Empty)
    await call.transact(
        lambda db: devices.by_proof(db, call.user(db, Role.DEVICE), *call.proof, binding=True)
    )
    return ACCEPTED


async def _sign_in(call: Call, basic: str) -> str:
    try:
        name, _, password = base64.b64decode(basic, validate=True).decode().partition(":")
    except ValueError:
        raise RefusedError(401, "the Basic credentials are not base64 of UTF-8") from None
    stored = await call.transact(lambda db: accounts.password_hash_of(db, name))
    client = call.request.client
    await call.host.sign_ins.check(client.host if client else "", password, stored)
    return await call.transact(lambda db: accounts.open_session(db, name, stored))


def _with_cookies(call: Call, body: Wire, token: str, life: int) -> Response:
    response = answer(body)
    for name in SESSION_COOKIES:
        response.set_cookie(name, token, life, secure=call.secure, httponly=True, samesite="strict")
    return response
