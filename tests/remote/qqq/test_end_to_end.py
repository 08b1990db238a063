"""The commands as a person types them, down to the emulated printers and a real cupsd."""

import re
import subprocess
from pathlib import Path

import pytest
from typer.testing import CliRunner

from printproxy.remote.cli import app
from printproxy.system.errors import PrintProxyError, UsageError
from tests.programs import SCRIPTS, need
from tests.remote.certificates import Authority
from tests.remote.pdfs import large_pdf, pdf
from tests.remote.qqq.peers import LABEL, PASSWORD
from tests.rig import eventually, free_port


def run(*arguments, stdin="", exits=0):
    """In this process, which spares half a second a command."""
    result = CliRunner().invoke(app, list(map(str, arguments)), stdin, catch_exceptions=False)
    assert result.exit_code == exits, result.output
    return result.stdout


def peak_megabytes(process):
    return (
        int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[0]) >> 10
    )


def write(path, content):
    path.write_bytes(content)
    return path


@pytest.fixture
def own_host(tmp_path, launch_remote, monkeypatch):
    """`qqq-host` with TLS, and the environment that the admin's commands read."""
    authority, address = Authority(tmp_path), f"127.0.0.1:{free_port()}"
    certificate, key = authority.issue("host", "127.0.0.1")
    process = launch_remote(
        *("qqq-host", "--listen", address, "--state", tmp_path / "state"),
        *("--admin-token-file", tmp_path / "token", "--tls-cert", certificate, "--tls-key", key),
    )
    process.url = f"https://{address}"
    monkeypatch.setenv("QQQ_HOST", process.url)
    monkeypatch.setenv("QQQ_ADMIN_TOKEN_FILE", str(tmp_path / "token"))
    monkeypatch.setenv("QQQ_CA_FILE", str(authority.certificate))
    return process


def answers():
    try:
        return run("qqq-host-printers")
    except (PrintProxyError, OSError):
        return None


def test_from_nothing_to_paper(
    own_host, cupsd, make_printer, make_proxy, launch_remote, tmp_path, monkeypatch, capfd
):
    need("tesseract")
    till, zebra, office = make_printer(), make_printer(), cupsd.add_queue("Office")
    cupsd.add_queue("Stopped", stopped=True)
    proxy = make_proxy(
        *(till, zebra),
        PRINTER_PROFILE=["", "zpl"],
        REMOTE_PRINTERS=["proxy-001", "proxy-002", "cups:Office", "cups:Stopped"],
        CUPS_SERVER=cupsd.address,
        MAX_JOB_BYTES=128 << 20,
    )
    site = ("--config", proxy.config)
    assert eventually(answers) == "No device is enrolled.\n"
    assert (tmp_path / "token").stat().st_mode & 0o777 == 0o600
    run("qqq-host-user", "shop", stdin=PASSWORD)
    code = run("qqq-host-code", "Front desk")
    with monkeypatch.context() as without, pytest.raises(PrintProxyError, match="CERTIFICATE"):
        without.delenv("QQQ_CA_FILE")
        run(*site, "qqq-enroll", own_host.url, "--transport", "legacy", stdin=code)
    run(*site, "qqq-enroll", own_host.url, "--transport", "legacy", stdin=code)
    connector = launch_remote(*site, "qqq-connector")
    eventually(lambda: "cups.Office" in run("qqq-host-printers"))
    for printer in ("proxy-001", "proxy-002", "Office", "Stopped"):
        run("qqq-host-approve", printer)
    connector.terminate()
    assert connector.wait() == 0
    assert "not running" in run(*site, "qqq-status", exits=1)

    def submit_three(transport, *options):
        page = write(tmp_path / "order.pdf", pdf(f"ORDER FOR {transport}"))
        run("qqq-host-submit", "proxy-001", page, *options)
        run(
            "qqq-host-submit",
            "proxy-002",
            write(tmp_path / "a.ZPL", LABEL),
            "--copies",
            2,
            *options,
        )
        run("qqq-host-submit", "cups.Office", page, *options)
        return page.read_bytes()

    pages = [submit_three("LEGACY")]
    unwanted = run(*site, "qqq-test-print", "cups:Office", "--profile", "a4").split()[1]
    assert unwanted in run(*site, "qqq-queued").splitlines()[4]
    run(*site, "qqq-cancel", unwanted)
    connector = launch_remote(*site, "qqq-connector")
    eventually(lambda: run("qqq-host-jobs").count("SPOOLED") == 3)

    run(*site, "qqq-sign-in", "--bind", stdin=f"shop\r\n{PASSWORD}\r\n")
    pages.append(submit_three("NATIVE", "--wait", 60))
    assert re.search(r"cups.Stopped +Stopped +PAUSED +yes", run(*site, "qqq-status"))
    eventually(lambda: office.jobs == pages)
    assert zebra.jobs == [LABEL * 2] * 2
    archived = proxy.rendered(2)
    assert [entry.raw() for entry in archived] == till.jobs
    for entry, transport in zip(archived, ("LEGACY", "NATIVE"), strict=True):
        assert f"ORDER FOR {transport}" in entry.path(".PULITO.txt").read_text()
        assert entry.job.remote_id.rpartition("/")[2] in run("qqq-host-jobs")
    assert "QUEUED" in run(*site, "qqq-retry", unwanted)

    before = peak_megabytes(connector), peak_megabytes(own_host)
    large = write(tmp_path / "large.pdf", large_pdf(100 << 20))
    job = run("qqq-host-submit", "Stopped", large, "--wait", 120).split()[1]
    assert peak_megabytes(connector) - before[0] < 30 and peak_megabytes(own_host) - before[1] < 30
    assert "CANCEL_REQUESTED" in run("qqq-host-control", "Front desk", "cancel_spool", "--job", job)
    assert "maxCopies=3\n" in run("qqq-host-settings", "maxCopies=3")
    assert proxy.findings() == []

    own_host.terminate()
    assert own_host.wait() == 0
    logs, stored = capfd.readouterr().err, (proxy.settings.spool_dir / "remote/qqq-enrollment.json")
    secrets = re.findall(r'Token":"(.*?)"', stored.read_text())
    assert "job ended" in logs and "Traceback" not in logs and len(secrets) == 2
    assert not any(secret in logs for secret in [*secrets, code.strip(), PASSWORD])


def test_enrolling_reads_standard_input(admin, printer, make_proxy):
    site = ("--config", make_proxy(printer, start=False).config)
    with pytest.raises(PrintProxyError, match="qqq-enroll"):
        run(*site, "qqq-status")
    with pytest.raises(UsageError, match="HTTPS"):
        run(*site, "qqq-enroll", admin.url, "--transport", "native")
    enroll, code = (*site, "qqq-enroll", admin.url, "--plaintext"), admin.code()
    with pytest.raises(UsageError, match="password is missing"):
        run(*enroll, "--user", "shop", stdin=code)
    stdin = f"\ufeff {code} \r\n{admin.add_user()}\r\n{PASSWORD}\r\n".encode()
    command = [SCRIPTS / "printproxy-remote", *enroll, "--transport", "native"]
    assert b"Enrolled" in subprocess.run(command, input=stdin, capture_output=True).stdout


def test_the_host_serves_plain_http_on_loopback_only(tmp_path):
    options = ("--state", tmp_path / "state", "--admin-token-file", tmp_path / "token")
    with pytest.raises(UsageError, match="--tls-cert"):
        run("qqq-host", "--listen", "print.invalid:8631", *options)
