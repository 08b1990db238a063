"""What an application calls to print: as an admin on the legacy base, or as an operator."""

from collections.abc import Callable
from sqlite3 import Connection, Row
from typing import TypeVar

from printproxy.remote.jobs.job import Format
from printproxy.remote.qqq.host import devices, intake, jobs, printers
from printproxy.remote.qqq.host.accounts import Principal
from printproxy.remote.qqq.host.calls import Call
from printproxy.remote.qqq.host.documents import Document
from printproxy.remote.qqq.host.upload import OTHER_FIELDS_BYTES, Upload
from printproxy.remote.qqq.wire.administration import Role
from printproxy.remote.qqq.wire.conventions import RefusedError, Wire
from printproxy.remote.qqq.wire.jobs import (
    OperatorSubmitJobRequest,
    PrintOptions,
    Submission,
    SubmitJobRequest,
)

S = TypeVar("S", bound=Submission)


async def admin_submit(call: Call) -> Wire:
    admin = await call.transact(call.admin)

    def accept(db: Connection, request: SubmitJobRequest, document: Document) -> Row:
        device = devices.visible(db, admin, request.device_id)
        key = ("admin", request.idempotency_key)
        return intake.accept(db, device, _order(key, request.printer_id, request, document))

    return await _submit(call, admin, SubmitJobRequest, accept)


async def operator_submit(call: Call) -> Wire:
    def accept(db: Connection, request: OperatorSubmitJobRequest, document: Document) -> Row:
        user = call.user(db, Role.OPERATOR)
        device, printer_id = printers.by_row_id(db, user, request.printer_row_id)
        key = ("operator", user.name, request.request_id)
        return intake.accept(db, device, _order(key, printer_id, request, document, request.title))

    user = await call.transact(lambda db: call.user(db, Role.OPERATOR))
    return await _submit(call, user, OperatorSubmitJobRequest, accept)


async def operator_printers(call: Call) -> Wire:
    def work(db: Connection) -> Wire:
        user = call.user(db, Role.OPERATOR)
        return printers.catalog(db, user, call.page("catalog", "after", 50))

    return await call.transact(work)


async def operator_request(call: Call) -> Wire:
    def work(db: Connection) -> Wire:
        user = call.user(db, Role.OPERATOR)
        job = intake.by_key(db, user.tenant, ("operator", user.name, call.path["request"]))
        if not job:
            raise RefusedError(404, "no job came of that request")
        devices.visible(db, user, job["device_id"])
        return jobs.described(job)

    return await call.transact(work)


async def _submit(
    call: Call, who: Principal, kind: type[S], accept: Callable[[Connection, S, Document], Row]
) -> Wire:
    settings = await call.transact(lambda db: devices.settings(db, who.tenant))
    largest = max(map(settings.largest, Format))
    upload = Upload()

    def checked(db: Connection, document: Document) -> Row:
        request = upload.request(kind)
        if not document.length:
            raise RefusedError(400, "the document is empty")
        # Judged after `accept`, so that a key reused for anything else is a conflict first.
        job = accept(db, request, document)
        if request.format is Format.PDF and not call.host.documents.is_pdf(document):
            raise RefusedError(400, "the document does not start with %PDF-")
        return job

    # An encoder that escapes "/" and "+" adds up to a sixth to the base64 of compressed data.
    body = call.chunks(largest * 5 // 3 + OTHER_FIELDS_BYTES)
    return await call.host.queue(upload.document(body), checked)


def _order(
    key: tuple[str, ...], printer_id: str, request: Submission, document: Document, *compared: str
) -> intake.Order:
    options = request.options or PrintOptions()
    return intake.Order(
        key,
        printer_id,
        request.title,
        request.format,
        options,
        document,
        (document.sha256, *compared),
    )
