"""The configuration file: its keys, their checks, and the routes that they describe."""

from printproxy.settings.loading import DEFAULT_CONFIG, load_settings
from printproxy.settings.model import Settings
from printproxy.settings.routes import Endpoint, ProxyConfig

__all__ = ["DEFAULT_CONFIG", "Endpoint", "ProxyConfig", "Settings", "load_settings"]
