"""The start of a stream at the controller: who is this, and may it use that client id?"""

import asyncio

import grpc
import structlog

from printproxy.remote.control_stream import control_pb2 as pb
from printproxy.remote.control_stream.records import Records
from printproxy.remote.control_stream.session import Context, Session

log = structlog.get_logger()

_HELLO_SECONDS = 10


async def greet(context: Context, records: Records, anonymous: bool, silence: float) -> Session:
    """Ends the stream unless its token, or else its certificate, is for the id in its Hello."""
    # Read before refusing: a client whose write fails is never told the reason.
    try:
        async with asyncio.timeout(_HELLO_SECONDS):
            first = await context.read()
    except TimeoutError:
        first = None
    if token := _bearer_token(context):
        owner = await records.token_owner(token)
        names = {owner} if owner else set()
    else:
        certificate = context.auth_context()
        fields = ("x509_common_name", "x509_subject_alternative_name")
        names = {name.decode() for field in fields for name in certificate.get(field, ())}
    if not names and (token or not anonymous):
        log.warning("agent_unauthenticated", peer=context.peer())
        await context.abort(grpc.StatusCode.UNAUTHENTICATED, "no valid token or certificate")
    if not isinstance(first, pb.ClientMessage) or not first.hello.client_id:
        await context.abort(grpc.StatusCode.INVALID_ARGUMENT, "start with a Hello and its id")
    if names and first.hello.client_id not in names:
        reason = f"these credentials are for client id {' or '.join(sorted(names))}"
        await context.abort(grpc.StatusCode.PERMISSION_DENIED, reason)
    return Session(first.hello, context, token, silence)


def _bearer_token(context: Context) -> str | None:
    for key, value in context.invocation_metadata() or ():
        scheme, _, token = str(value).partition(" ")
        if (key, scheme.lower()) == ("authorization", "bearer"):
            return token
    return None
