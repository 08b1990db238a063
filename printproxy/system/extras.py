"""Whether the optional packages behind a command are installed."""

from importlib.util import find_spec

from printproxy.system.errors import PrintProxyError

_WEB = ("httpx", "starlette", "uvicorn")
MODULES = {
    "console": (*_WEB, "apprise", "babel", "prometheus_client", "standardwebhooks"),
    "fleet": (*_WEB, "babel", "boto3", "duckdb"),
    "offsite": ("boto3",),
    "remote": (*_WEB, "grpc", "ippx", "pypdfium2", "websockets"),
}


def is_installed(extra: str) -> bool:
    return all(map(find_spec, MODULES[extra]))


def how_to_install(extra: str) -> str:
    return f"in printproxy's source folder, run pip install -c constraints.txt '.[{extra}]'"


def require(extra: str) -> None:
    if not is_installed(extra):
        raise PrintProxyError(f"this command needs the {extra} extra: {how_to_install(extra)}")
