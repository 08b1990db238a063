import re
import subprocess

import pytest

from printproxy.install.units import NETWORK_UNIT, PROXY_UNIT, fitted_units, is_called_for
from printproxy.settings import Settings
from tests.programs import ROOT, need


def settings(**keys):
    addresses = {"listen_ip": "127.0.0.1", "printer_ip": "127.0.0.2"}
    return Settings(**addresses, allowed_networks="127.0.0.0/8", **keys)


def units(**keys):
    return fitted_units(ROOT / "systemd", settings(**keys))


def test_the_proxys_exposure_is_at_most_1_5(tmp_path):
    (unit := tmp_path / PROXY_UNIT).write_text(units()[PROXY_UNIT])
    command = [need("systemd-analyze"), "security", "--offline=true", "--threshold=15", unit]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0 and "Overall exposure level" in done.stdout, done.stdout[-200:]


def test_units_follow_the_configured_paths():
    paths = {"data_dir": "/srv/jobs", "spool_dir": "/srv/spool", "hmac_key_file": "/srv/key"}
    fitted = units(**paths, log_dir="/var/log/printproxy", shutdown_grace_seconds=100)
    assert {
        "ReadWritePaths=/srv/jobs /srv/spool /var/log/printproxy",
        "RequiresMountsFor=/srv/jobs /srv/spool",
        "LoadCredential=integrity.key:/srv/key",
        "TimeoutStopSec=130",
    } <= set(fitted[PROXY_UNIT].splitlines())


def test_units_are_enabled_by_their_settings(tmp_path):
    fitted = units()
    for text in fitted.values():
        keys = " ".join(re.findall(r"(?m)^EnableWhen=(.*)", text)).lower().split()
        assert set(keys) <= Settings.model_fields.keys()
    assert is_called_for(fitted[PROXY_UNIT], settings())
    assert not is_called_for(fitted[NETWORK_UNIT], settings(manage_virtual_ips=False))
    assert is_called_for(fitted[NETWORK_UNIT], settings(manage_virtual_ips=0, enable_firewall=1))
    assert not is_called_for("[Service]\n", settings())
    conditional = f"[Install]\n[X-PrintProxy]\nEnableWhenExists={tmp_path}/token\n"
    assert not is_called_for(conditional, settings())
    (tmp_path / "token").touch()
    assert is_called_for(conditional, settings())


def test_shell_scripts_are_clean():
    subprocess.run(
        [need("shellcheck"), ROOT / "install.sh", *ROOT.glob("scripts/*.sh")], check=True
    )


@pytest.mark.parametrize(
    ("option", "code", "said"),
    [("--help", 0, "--uninstall"), ("--force", 2, "unknown option"), ("--listen", 2, "a value")],
)
def test_install_sh_reads_its_options_before_it_does_anything(option, code, said):
    done = subprocess.run([ROOT / "install.sh", option], capture_output=True, text=True)
    assert done.returncode == code and said in done.stdout + done.stderr


def test_nothing_that_starts_at_boot_waits_for_the_whole_network():
    for name, text in units().items():
        if "WantedBy=multi-user.target" in text:
            assert not re.search(r"(?m)^\w+=.*network-online", text), name
