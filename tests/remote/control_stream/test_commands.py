"""The commands, as the manual strings them together."""

import json
import sys

import pytest

from printproxy.archive.ledger.layout import CLEAN_TEXT
from printproxy.remote import cli
from tests.programs import need
from tests.remote.certificates import Authority
from tests.remote.pdfs import pdf
from tests.rig import eventually, free_port


@pytest.fixture
def remote(monkeypatch, capsys):
    """Run a short command in this process. Returns its exit status and all that it said."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["printproxy-remote", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            cli.main()
        return ending.value.code, "".join(capsys.readouterr())

    return run


def test_from_nothing_to_a_receipt_in_the_archive(
    remote, launch_remote, make_proxy, printer, tmp_path
):
    need("tesseract")
    address, state = f"127.0.0.1:{free_port()}", ("--state", tmp_path / "c")
    authority = Authority(tmp_path)
    certificate, key = authority.issue("controller", "127.0.0.1")
    _, token = remote("control-add-agent", "shop", *state)
    (token_file := tmp_path / "token").write_text(f"\ufeff{token}\r\n")
    (document := tmp_path / "order.pdf").write_bytes(pdf("TABLE 12 MARGHERITA"))
    tls = ("--tls-cert", certificate, "--tls-key", key)
    controller = launch_remote("control-controller", *state, "--listen", address, *tls)
    proxy = make_proxy(
        printer,
        PRINTER_NAME="Kitchen",
        REMOTE_PRINTERS="proxy-001",
        CONTROL_ADDRESS=address,
        CONTROL_CLIENT_ID="shop",
        CONTROL_TOKEN_FILE=token_file,
        CONTROL_CA_FILE=authority.certificate,
    )
    agent = launch_remote("--config", proxy.config, "control-agent")
    eventually(lambda: "Kitchen" in remote("control-printers", *state)[1])
    (listed,) = json.loads(remote("control-printers", *state, "--json")[1])
    assert listed["ping_ms"] > 0 and listed["printers"][0]["id"] == "proxy-001"

    for _ in range(2):
        status, said = remote("control-print", "shop", document, *state, "--request-id", "order-1")
        assert status == 0 and said.startswith("OK on proxy-001")
    status, refusal = remote("control-print", "shop", token_file, *state)
    assert status == 1 and refusal.startswith("FAILED: the document is not a PDF")

    for process in (agent, controller):
        process.terminate()
        assert process.wait(30) == 0
    assert remote("control-result", "order-1", *state) == (0, said)
    (entry,) = proxy.rendered(1)
    assert (entry.job.remote_id, [entry.raw()]) == (f"control/{address}/order-1", printer.jobs)
    assert "TABLE 12 MARGHERITA" in entry.path(CLEAN_TEXT).read_text()
    assert proxy.findings() == []


@pytest.mark.parametrize(
    ("command", "status", "reason"),
    [
        ("control-agent", 2, "CONTROL_ADDRESS"),
        ("control-agent https://localhost:1", 2, "not HOST:PORT"),
        ("control-agent localhost:1 --plaintext --ca-file junk", 2, "one or the other"),
        ("control-agent localhost:1 --ca-file junk", 1, "no PEM certificate"),
        ("control-agent localhost:1 --cert-file junk", 2, "together"),
        ("control-agent localhost:1 --cert-file junk --key-file junk", 1, "plain PEM"),
        ("control-agent localhost:1 --token-file junk", 1, "token alone"),
        ("control-agent localhost:1 --token-file absent", 1, "cannot read absent"),
        ("control-controller --state c", 2, "--plaintext"),
        ("control-controller --state c --plaintext --anonymous --listen 0.0.0.0:1", 2, "loopback"),
        ("control-printers --state c", 1, "cannot reach a controller"),
        ("control-print shop absent --state c", 1, "cannot read absent"),
        ("control-result x --state c", 1, "not a controller's folder"),
    ],
)
def test_mistakes(remote, make_proxy, printer, tmp_path, monkeypatch, command, status, reason):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "junk").write_text("two words")
    code, said = remote("--config", make_proxy(printer, start=False).config, *command.split())
    assert code == status and reason in said


def test_a_missing_extra_is_named(remote, monkeypatch):
    monkeypatch.setitem(sys.modules, "grpc", None)
    status, said = remote("--help")
    assert status == 1 and ".[remote]" in said
