"""Keys for what is served beside RAW on the proxy's addresses."""

from pydantic import Field

from printproxy.settings.fields import Keys


class GatewayKeys(Keys):
    enable_epos: bool = Field(False, description="Serve ePOS-Print on each LISTEN_IP.")
    enable_discovery: bool = Field(False, description="Relay Epson's and Star's searches.")
    relay_status: bool = Field(True, description="Relay read-only SNMP and Star's port 9101.")
