"""Every key in one object."""

from functools import cached_property
from ipaddress import IPv4Address
from typing import Self

from pydantic import model_validator
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict

from printproxy.errors import UsageError
from printproxy.settings.console import ConsoleKeys
from printproxy.settings.network import NetworkKeys
from printproxy.settings.offsite import OffsiteKeys
from printproxy.settings.proxy import ProxyKeys
from printproxy.settings.remote import RemoteKeys
from printproxy.settings.routes import ProxyConfig, build_routes


class Settings(BaseSettings, RemoteKeys, OffsiteKeys, ConsoleKeys, NetworkKeys, ProxyKeys):
    model_config = SettingsConfigDict(frozen=True, env_ignore_empty=True)

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return env_settings, init_settings

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        build_routes(self)
        if not (self.allowed_networks or self.allowed_clients):
            raise ValueError(
                "ALLOWED_NETWORKS and ALLOWED_CLIENTS are both empty, so nobody could print: "
                "set one, such as ALLOWED_NETWORKS=192.0.2.0/24"
            )
        data = self.data_dir.resolve()
        for key in ("spool_dir", "log_dir", "hmac_key_file"):
            if (path := getattr(self, key)) and path.resolve().is_relative_to(data):
                raise ValueError(
                    f"{key.upper()}={path} is inside DATA_DIR, which holds the archive alone: "
                    "choose a place beside it"
                )
        if data.is_relative_to(self.spool_dir.resolve()):
            raise ValueError(f"DATA_DIR={data} is inside SPOOL_DIR: choose a place beside it")
        return self

    @cached_property
    def proxy_configs(self) -> tuple[ProxyConfig, ...]:
        return build_routes(self)

    def allows(self, ip: str) -> bool:
        address = IPv4Address(ip)
        return address in self.allowed_clients or any(
            address in network for network in self.allowed_networks
        )

    def route(self, wanted: str) -> ProxyConfig:
        """The route with this id, name or printer address."""
        found = [
            route
            for route in self.proxy_configs
            if wanted.casefold()
            in (route.id, route.name.casefold(), route.archive_name, *_addresses(route))
        ]
        if len(found) != 1:
            known = ", ".join(f"{route.id} ({route.name})" for route in self.proxy_configs)
            trouble = "fits several printers" if found else "is not a configured printer"
            raise UsageError(f"{wanted!r} {trouble}. Choose from: {known}")
        return found[0]

    def printer_label(self, archive_name: str) -> str:
        """What people call the printer behind an archive folder."""
        names = {route.archive_name: route.name for route in self.proxy_configs}
        return names.get(archive_name, archive_name)


def _addresses(route: ProxyConfig) -> tuple[str, str]:
    return route.printer.ip, str(route.printer)
