from printproxy.remote.control_stream.terminal import StateFolder, show, with_records
from printproxy.system.commandline import AsJson
from printproxy.system.errors import PrintProxyError


def command(request_id: str, state: StateFolder, as_json: AsJson = False) -> None:
    """Show what became of a request. Exits 1 unless it is OK."""
    request = with_records(state, lambda records: records.request(request_id))
    if not request:
        raise PrintProxyError(f"no request {request_id!r} was ever sent")
    show(request, as_json)
