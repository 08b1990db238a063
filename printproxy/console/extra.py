"""Whether the optional packages behind the console and the monitor are installed."""

from importlib.util import find_spec

from printproxy.errors import PrintProxyError

MODULES = (
    "httpx",
    "jinja2",
    "prometheus_client",
    "pypdfium2",
    "standardwebhooks",
    "starlette",
    "uvicorn",
)
HOW_TO_INSTALL = "in printproxy's source folder, run pip install '.[console]'"


def is_installed() -> bool:
    return all(map(find_spec, MODULES))


def require() -> None:
    if not is_installed():
        raise PrintProxyError(f"this command needs the console extra: {HOW_TO_INSTALL}")
