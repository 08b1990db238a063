import subprocess

import pytest

from printproxy.settings.loading import settings_from
from printproxy.setup.install.units import is_called_for
from printproxy.system.errors import ConfigError
from tests.programs import ROOT, need

PROXY = {"listen_ip": "127.0.0.1", "printer_ip": "127.0.0.2", "allowed_networks": "127.0.0.0/8"}
OFFSITE = {
    "offsite_url": "https://s3.example/receipts/",
    "offsite_site": "Milano-Duomo",
    "offsite_access_key": "id",
    "offsite_secret_key": "hunter2",
}


@pytest.mark.parametrize(
    ("keys", "cure"),
    [
        ({"offsite_url": "https://s3.example"}, "then the bucket"),
        ({"offsite_url": "s3://receipts/shops"}, "then the bucket"),
        ({"offsite_url": "https://id:hunter2@s3.example/b"}, "put the credentials in"),
        ({"offsite_url": "http://s3.example/b"}, "unencrypted"),
        ({"offsite_site": None}, "add OFFSITE_SITE"),
        ({"offsite_site": "../roma"}, "letters, digits and dashes"),
        ({"offsite_access_key": ""}, "needs OFFSITE_ACCESS_KEY"),
    ],
)
def test_a_mistake_is_named_without_the_secret(keys, cure):
    with pytest.raises(ConfigError, match=cure) as refusal:
        settings_from(PROXY | OFFSITE | keys, "test")
    assert "hunter2" not in str(refusal.value)


def test_the_timer_runs_once_a_store_is_configured():
    timer = (ROOT / "systemd/printproxy-replicate.timer").read_text()
    assert is_called_for(timer, settings_from(PROXY | OFFSITE, "test"))
    assert not is_called_for(timer, settings_from(PROXY, "test"))
    service = ROOT / "systemd/printproxy-replicate.service"
    exposure = ["security", "--offline=true", "--threshold=15", service]
    subprocess.run([need("systemd-analyze"), *exposure], check=True, capture_output=True)
