"""Signed exports. The monitor makes and signs them, and the console only passes the bytes on."""

from datetime import date, datetime, timedelta

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from printproxy.archive.printers import identified
from printproxy.console.feed import archives_of, printers
from printproxy.console.pages import page
from printproxy.monitor.client import current_view, request_export, request_public_key
from printproxy.receipts.export.writer import export_name
from printproxy.system.errors import PrintProxyError, UsageError
from printproxy.system.period import Period


def export_page(request: Request, status: int = 200, mistake: str | None = None) -> Response:
    settings, today = identified(request.app.state.settings), datetime.now().astimezone().date()
    usual = _usual_periods(today)
    asked = {"since": today.replace(day=1), "until": today, "printer": "", **request.query_params}
    return page(
        "export",
        status,
        usual=usual,
        asked=asked,
        printers=printers(settings),
        view=current_view(settings),
        mistake=mistake,
    )


def export_file(request: Request) -> Response:
    asked = request.query_params
    try:
        period = Period.parse(asked.get("since"), asked.get("until"))
        settings = identified(request.app.state.settings)
        chunks = request_export(settings, period, archives_of(settings, asked.get("printer", "")))
    except PrintProxyError as error:
        return export_page(request, 400 if isinstance(error, UsageError) else 409, str(error))
    return StreamingResponse(chunks, 200, _saved_as(export_name(period)), "application/zip")


def public_key(request: Request) -> Response:
    pem = request_public_key(request.app.state.settings)
    return Response(pem, 200, _saved_as("site.pem"), "application/x-pem-file")


def _saved_as(name: str) -> dict[str, str]:
    return {"content-disposition": f'attachment; filename="{name}"'}


def _usual_periods(today: date) -> dict[str, tuple[date, date]]:
    yesterday, month_end = today - timedelta(days=1), today.replace(day=1) - timedelta(days=1)
    return {
        "Today": (today, today),
        "Yesterday": (yesterday, yesterday),
        "This month": (today.replace(day=1), today),
        "Last month": (month_end.replace(day=1), month_end),
    }
