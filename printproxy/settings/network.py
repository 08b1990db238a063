"""Keys for virtual addresses and the firewall."""

from pydantic import Field

from printproxy.settings.fields import Keys


class NetworkKeys(Keys):
    manage_virtual_ips: bool = Field(
        True, description="Once installed, give this machine each LISTEN_IP that it lacks."
    )
    enable_firewall: bool = Field(
        False, description="Once installed, also enforce the allow-list with an nftables table."
    )
